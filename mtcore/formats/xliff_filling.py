"""XLIFF 1.2 and 2.0. Segments with no translation get a target, in a state that asks for review."""

import copy
from collections.abc import Sequence

from lxml import etree

from mtcore.formats import xml
from mtcore.formats.inline import Part, Tagged
from mtcore.formats.units import Job, Unit
from mtcore.formats.xliff import MACHINE_SUBSTATE, Segment, segments
from mtcore.inputs.lines import READ_BYTES

_DECLARATION = b'<?xml version="1.0" encoding="UTF-8"?>\n'


def translate(data: bytes, job: Job) -> bytes:
    pieces = (data[at : at + READ_BYTES] for at in range(0, len(data), READ_BYTES))
    found = list(segments(xml.events(pieces, job.name), job.name))
    for languages in dict.fromkeys(segment.languages for segment in found):
        job.check_languages(languages)
    wanted = [each for each in found if not each.is_locked and (each.is_empty or each.is_draft)]
    job.finished += len(found) - len(wanted)
    if not wanted:
        return data
    sources = [Tagged(xml.content(_source(segment))) for segment in wanted]
    units = [Unit(source.text, source.spans(source.text), source.is_kept_by) for source in sources]
    for segment, source, translation in zip(wanted, sources, job.translate(units), strict=True):
        target = _empty_target(segment)
        _fill(target, source.parts(translation))
        _mark(segment, target, job.languages[1])
    written = (
        _DECLARATION + etree.tostring(found[0].element.getroottree(), encoding="utf-8") + b"\n"
    )
    return written.replace(b"\n", b"\r\n") if b"\r\n" in data else written


def _source(segment: Segment) -> xml.Element:
    """Where version 1.2 marks the sentences of a unit, its target must mark them too."""
    marked = segment.child("seg-source")
    return segment.child("source") if marked is None else marked


def _empty_target(segment: Segment) -> xml.Element:
    target, source = segment.child("target"), _source(segment)
    if target is None:
        target = etree.SubElement(
            segment.element, etree.QName(etree.QName(source).namespace, "target")
        )
        source.addnext(target)
        target.tail, source.tail = source.tail, segment.element.text
    target.text, target[:] = None, []
    return target


def _fill(target: xml.Element, parts: Sequence[Part]) -> None:
    parent = target
    for part in parts:
        if isinstance(part, str):
            if len(parent):
                parent[-1].tail = part
            else:
                parent.text = part
            continue
        element, wraps_text = part.markup
        if not wraps_text:
            parent.append(copy.deepcopy(element))
            parent[-1].tail = None
        elif part.role == "open":
            parent = etree.SubElement(parent, element.tag, element.attrib)
        else:
            parent = parent.getparent()


def _mark(segment: Segment, target: xml.Element, language: str | None) -> None:
    if segment.is_version_2:
        segment.element.attrib.update({"state": "translated", "subState": MACHINE_SUBSTATE})
        # This version needs a target language wherever there is a target.
        language = language or "und"
    else:
        target.set("state", "needs-review-translation")
        target.set("state-qualifier", "mt-suggestion")
        if segment.element.get("approved") == "yes":
            segment.element.set("approved", "no")
    if language and not segment.languages[1]:
        segment.scope.set(segment.language_attributes[1], language)
