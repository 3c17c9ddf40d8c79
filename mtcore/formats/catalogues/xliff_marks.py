"""Write translations into one unit of XLIFF, with the states and attributes of its dialect."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mtcore.formats import xml
from mtcore.formats.catalogues.xliff_segments import MACHINE_SUBSTATE, MEMOQ, Segment, sentences
from mtcore.formats.document import TOOL
from mtcore.formats.edits import Edit, edited
from mtcore.formats.xml_places import Xml, prefixed, with_attributes
from mtcore.text.message import Answer

Attributes = dict[str, str | None]

_MATCHES = "urn:oasis:names:tc:xliff:matches:2.0"


class Target(NamedTuple):
    """A segment's new translation. `content` is the answer's XML."""

    segment: Segment
    answer: Answer
    content: str

    @property
    def is_approved(self) -> bool:
        return self.answer.origin == "person"

    @property
    def origin(self) -> str:
        return f"{TOOL}:{self.answer.origin}"

    @property
    def confidence(self) -> str:
        return f"{self.answer.confidence:.0f}"


def _element(name: str, attributes: Attributes, content: str) -> str:
    return f"{with_attributes(f'<{name}>', attributes)}{content}</{name}>"


def edits_1(file: Xml, targets: Sequence[Target], others: Sequence[Segment]) -> Iterator[Edit]:
    """For a <trans-unit>, whose `others` segments get no new translation."""
    approved = [each for each in others if each.worth == "approved"]
    is_finished = all(each.is_approved for each in targets) and all(
        each.worth in ("approved", "locked") for each in others
    )
    unit = targets[0].segment.unit
    state: Attributes = {"state": "translated", "state-qualifier": None}
    marks: Attributes = {"approved": "yes" if is_finished else unit.get("approved") and "no"}
    if not is_finished:
        is_exact = all(each.answer.origin in ("memory", "lesson") for each in targets)
        qualifier = "leveraged-tm" if is_exact else "mt-suggestion"
        state = {"state": "needs-review-translation", "state-qualifier": qualifier}
    if prefix := next((p for p, own in unit.nsmap.items() if f"{{{own}}}" == MEMOQ), None):
        marks[f"{prefix}:status"] = "ManuallyConfirmed" if is_finished else "MachineTranslated"
        marks[f"{prefix}:percent"] = None
    mids = {each.mid for each in [*approved, *(own.segment for own in targets)]}
    for remark in targets[0].segment.remarks():
        if remark.get("mid", "") in mids:
            yield file.removed(remark)
    if all(each.segment.trados is not None for each in targets):
        state, marks = {}, {}
    yield from _content_1(file, targets, state)
    yield file.marked(unit, marks)
    for each in targets:
        if each.segment.trados is not None:
            yield file.marked(each.segment.trados, _trados_state(each))
        elif not is_finished:
            yield _alternative(file, each)
    for own in approved if state and not is_finished else ():
        yield _alternative(file, Target(own, Answer("", "person"), file.inner(own.target)))


def _content_1(file: Xml, targets: Sequence[Target], state: Attributes) -> Iterator[Edit]:
    first = targets[0].segment
    target, marked = first.unit.find("{*}target"), first.unit.find("{*}seg-source")
    content = targets[0].content
    if first.mid:
        # The target is the segmented source, with each sentence's translation or with none.
        contents = {mid: file.inner(mark) for mid, mark in sentences(target).items()}
        contents |= {each.segment.mid: each.content for each in targets}
        model = target if contents.keys() == sentences(target).keys() else marked
        marks = sentences(model).items()
        filled = [file.filled(mark, contents.get(mid, ""), {}) for mid, mark in marks]
        _, opened, closing, _ = file.places[model]
        moved = (Edit(start - opened, stop - opened, text) for start, stop, text in filled)
        content = edited(file.text[opened:closing], moved)
    if target is not None:
        yield file.filled(target, content, state)
    else:
        source = first.unit.find("{*}source") if marked is None else marked
        yield file.following(source, _element(prefixed(source, "target"), state, content))


def _trados_state(target: Target) -> Attributes:
    if target.is_approved:
        return {
            "conf": "Translated",
            "origin": "interactive",
            "origin-system": None,
            "percent": None,
        }
    system = " ".join([target.origin, *target.answer.flags])
    return {"conf": "Draft", "origin": "mt", "origin-system": system, "percent": target.confidence}


def _alternative(file: Xml, target: Target) -> Edit:
    """Version 1.2 has attributes for a translation's quality and origin only in <alt-trans>."""
    unit = target.segment.unit
    attributes = {
        "mid": target.segment.mid or None,
        "match-quality": None if target.is_approved else target.confidence,
        "origin": target.origin,
        "extradata": " ".join(target.answer.flags) or None,
    }
    content = _element(prefixed(unit, "target"), {}, target.content)
    own = ("source", "seg-source", "target")
    last = [child for child in unit if xml.local_name(child) in own][-1]
    return file.following(last, _element(prefixed(unit, "alt-trans"), attributes, content))


def edits_2(file: Xml, targets: Sequence[Target]) -> Iterator[Edit]:
    """For a <unit>. Quality and origin are attributes of the module for translation candidates."""
    unit, matches = targets[0].segment.unit, []
    for each in targets:
        segment = each.segment
        name = segment.holder.get("id") or f"{TOOL}-{segment.mid or 1}"
        state: Attributes = {"state": "reviewed", "subState": None}
        if not each.is_approved:
            state = {"id": name, "state": "translated", "subState": MACHINE_SUBSTATE}
            matches.append((name, each))
        yield file.marked(segment.holder, state)
        if segment.target is None:
            markup = _element(prefixed(unit, "target"), {}, each.content)
            yield file.following(segment.source, markup)
        else:
            yield file.filled(segment.target, each.content, {})
    renewed = {f"#{each.segment.holder.get('id')}" for each in targets}
    stale = [remark for remark in targets[0].segment.remarks() if remark.get("ref") in renewed]
    old = unit.find("{*}matches")
    kept = [] if old is None else [file.whole(match) for match in old if match not in stale]
    tag = "mtc:matches" if old is None else prefixed(old)
    content = "".join([*kept, *(_match(file, tag.removesuffix("es"), *own) for own in matches)])
    if old is not None:
        yield file.filled(old, content, {}) if content else file.removed(old)
    elif content:
        start = file.places[next(unit.iterchildren("{*}*"))].start
        gap = file.gap(start) * file.starts_line(start)
        yield Edit(start, start, _element(tag, {"xmlns:mtc": _MATCHES}, content) + gap)


def _match(file: Xml, tag: str, name: str, target: Target) -> str:
    unit, answer = target.segment.unit, target.answer
    attributes: Attributes = {
        "ref": f"#{name}",
        "type": "mt" if answer.origin == "model" else "tm",
        "subType": f"{TOOL}:{','.join(answer.flags)}" if answer.flags else None,
        "matchQuality": target.confidence,
        "origin": target.origin,
    }
    data = "".join(map(file.whole, unit.findall("{*}originalData")))
    sides = {"source": file.inner(target.segment.source), "target": target.content}
    content = "".join(_element(prefixed(unit, side), {}, own) for side, own in sides.items())
    return _element(tag, attributes, data + content)
