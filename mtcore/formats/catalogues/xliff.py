"""XLIFF 1.2 and 2.0, and the dialects of Trados and memoQ. For training it is read as a stream."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby

from mtcore.formats import xml
from mtcore.formats.catalogues.xliff_marks import Target, edits_1, edits_2
from mtcore.formats.catalogues.xliff_segments import Segment, Worth, protecting, segments, unit_tag
from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.entries import EMPTY, FUZZY, LOCKED, Broken, Entry
from mtcore.formats.inline import Numbers, Part, Tagged, text_only
from mtcore.formats.languages import Languages
from mtcore.formats.xml_places import Sections, Xml, escaped, merged
from mtcore.syntaxes.checking import keeps
from mtcore.text.message import Answer, Message, State

_LEFT_OUT = {"locked": LOCKED, "empty": EMPTY, "stand-in": FUZZY, "draft": FUZZY}
_STATES: dict[Worth, State] = {"locked": "locked", "empty": "missing", "approved": "approved"}


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    events = xml.events(pieces, name, controls=True)
    _, root = next(events)
    if xml.local_name(root) != "xliff":
        raise Broken.at(name, root.sourceline, f"has <{xml.local_name(root)}> in place of <xliff>")
    tag = unit_tag(root)
    for event, element in events:
        if event == "end" and xml.local_name(element) == tag:
            yield from map(_entry, segments(element, name))
            xml.forget(element)


def _entry(segment: Segment) -> Entry:
    if reason := _LEFT_OUT.get(segment.worth):
        return Entry(segment.languages, (), left_out=reason)
    texts = [segment.parts, _translation(segment)]
    return Entry(segment.languages, texts, True, None, xml.with_controls(texts), *segment.names)


def _translation(segment: Segment) -> list[Part]:
    return [] if segment.target is None else protecting(xml.content(segment.target), [])


def read(file: File, languages: Languages, target: File | None) -> Document:
    own = Xml(file, "xliff", "XLIFF")
    if target:
        own = Xml(_merged(own, target, _outdated), "xliff", "XLIFF")
    elements = own.root.iter(f"{{*}}{unit_tag(own.root)}")
    found = [segment for element in elements for segment in segments(element, own.name)]
    for named in dict.fromkeys(segment.languages for segment in found):
        (target or file).check_languages(named, languages)
    read_units = [_unit(segment) for segment in found]
    units = [unit for unit, _ in read_units]

    def edits(answers: Answers) -> Iterator[Edit]:
        unnamed = {}
        for _, group in groupby(range(len(found)), lambda at: found[at].unit):
            places = list(group)
            targets = [
                Target(
                    found[at], answers[at], _spelled(own, read_units[at][1].parts(answers[at].text))
                )
                for at in places
                if at in answers
            ]
            if not targets:
                continue
            first = targets[0].segment
            if not first.languages[1]:
                unnamed[first.scope] = first
            others = [found[at] for at in places if at not in answers]
            yield from (
                edits_2(own, targets) if first.is_version_2 else edits_1(own, targets, others)
            )
        for scope, first in unnamed.items():
            # Version 2.0 needs a target language wherever there is a target.
            language = languages[1] or ("und" if first.is_version_2 else None)
            yield own.marked(scope, {first.language_attributes[1]: language})

    def render(answers: Answers) -> bytes:
        return own.encoded(edited(own.text, edits(answers)))

    return Document(file.name, units, render, found[0].languages if found else (None, None), True)


def _merged(source: Xml, target: File, outdated: Callable[..., str | None]) -> File:
    sections = Sections("file", _file_name, partial(_units, unit_tag(source.root)), outdated)
    return merged(source, Xml(target, "xliff", "XLIFF"), sections)


def with_new_units(source: File, target: File) -> File:
    """The target with the source's units, but every unit that has a person's work stays whole."""

    def outdated(new: xml.Element, old: xml.Element) -> str | None:
        is_theirs = any(each.worth in ("approved", "draft") for each in segments(old, target.name))
        return None if is_theirs or _outdated(new, old) is None else ""

    return _merged(Xml(source, "xliff", "XLIFF"), target, outdated)


def _answer(segment: Segment) -> Answer | None:
    """What the file says of a draft that mtflows wrote."""
    for remark in segment.remarks() if segment.worth == "stand-in" else ():
        quality = remark.get("match-quality") or remark.get("matchQuality") or ""
        if segment.is_version_2 or remark.get("mid", "") == segment.mid:
            flags = remark.get("extradata") or remark.get("subType", "").partition(":")[2]
            confidence = int(quality) if quality.isdecimal() and len(quality) < 4 else 0
            origin = remark.get("origin").partition(":")[2]
            return Answer("", origin, confidence, tuple(flags.replace(",", " ").split()))
    return None


def _unit(segment: Segment) -> tuple[Unit, Tagged]:
    numbers: Numbers = {}
    source, worth = Tagged(segment.parts, numbers), segment.worth
    translation = "" if worth == "empty" else Tagged(_translation(segment), numbers).text
    state, line = _STATES.get(worth, "draft"), segment.source.sourceline
    message = Message(source.text, *segment.names, (), translation, state, line)
    is_copied = not text_only(segment.parts).strip()
    kept, accepts = source.spans(source.text), partial(_accepts, source)
    unit = Unit(message, kept, accepts, is_copied, is_reserved=worth == "draft")
    return unit._replace(answer=_answer(segment)), source


def _accepts(source: Tagged, translation: str) -> bool:
    """A plural in ICU's syntax repeats its codes in the forms that it gains."""
    if ", plural," in source.text and "<g" not in source.text:
        return keeps(source.text, translation)
    return source.is_kept_by(translation) and _chains(source, translation) == _chains(
        source, source.text
    )


def _chains(source: Tagged, text: str) -> set[tuple[str, str]]:
    """Each code with canReorder="no", and the code before it, which it must follow."""
    tags = [text[start:stop] for start, stop in source.spans(text) if text[start + 1] != "/"]
    chained = set()
    for before, tag in zip(["", *tags], tags, strict=False):
        markup = source.codes[tag].markup
        if isinstance(markup, tuple) and markup[0].get("canReorder") == "no":
            chained.add((before, tag))
    return chained


def _spelled(file: Xml, parts: Sequence[Part]) -> str:
    def spelled(part: Part) -> str:
        if isinstance(part, str):
            return file.with_own_newlines(escaped(part))
        return _spelled(file, part.markup) if isinstance(part.markup, list) else file.spelled(part)

    return "".join(map(spelled, parts))


def _file_name(file: xml.Element) -> str:
    """The only <file> of a document is the same whatever its name."""
    is_alone = len(file.getparent().findall("{*}file")) == 1
    return "" if is_alone else file.get("id") or file.get("original", "")


def _units(tag: str, file: xml.Element) -> dict[Hashable, xml.Element]:
    return {unit.get("id"): unit for unit in file.iter(f"{{*}}{tag}")}


def _outdated(new: xml.Element, old: xml.Element) -> str | None:
    """A unit whose source has changed is replaced. Its old translation stays, in a comment.

    So is one that only the source file has a translation for.
    """

    def text(unit: xml.Element, side: str) -> str:
        sides = [*unit.iterfind(f"{{*}}{side}"), *unit.iterfind(f"{{*}}segment/{{*}}{side}")]
        return " ".join(" ".join("".join(each.itertext()) for each in sides).split())

    if text(new, "source") == text(old, "source"):
        return "" if text(new, "target") and not text(old, "target") else None
    translation = text(old, "target").replace("--", "- - ")
    return f"<!-- Translation of the earlier source: {translation} -->" * bool(translation)
