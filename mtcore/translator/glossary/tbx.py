"""The terms of a TBX file (ISO 30042), in the element names of 2008 or those of 2019."""

from collections.abc import Iterable, Iterator

from mtcore.formats import xml
from mtcore.formats.entries import Broken
from mtcore.formats.languages import Languages
from mtcore.text.languages import best_match
from mtcore.translator.glossary.terms import Term
from storage.errors import InputError

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_STATUS = ("administrativeStatus", "normativeAuthorization", "usageStatus")
_REJECTED = ("deprecated", "superseded", "notrecommended", "obsolete", "forbidden")

# A concept's terms by language. Each has its text, its line and its status.
Concept = dict[str, list[tuple[str, int, str]]]


def terms(pieces: Iterable[bytes], url: str, languages: Languages) -> Iterator[Term]:
    """Each source term of a concept gets its preferred target, or the first that is allowed."""
    concepts, own = _concepts(pieces, url)
    offered = list(dict.fromkeys(tag for concept in concepts for tag in concept))
    if not offered:
        return
    source, target = _direction(url, offered, (languages[0] or own or offered[0], languages[1]))
    for concept in concepts:
        sources, targets = (concept.get(best_match(tag, concept) or "") for tag in (source, target))
        if targets is sources:
            targets = None
        allowed = [each for each in targets or () if not each[2].startswith(_REJECTED)]
        # A concept that has only other languages' terms does not say to leave this one as it is.
        if allowed or len(concept) == 1 or targets == []:
            best = min(allowed, key=lambda each: "preferred" not in each[2], default=[""])[0]
            yield from (Term(text, str(best), f"line {line:,}") for text, line, _ in sources or ())


def _direction(url: str, offered: list[str], wanted: tuple[str, str | None]) -> tuple[str, str]:
    source = best_match(wanted[0], offered)
    others = [tag for tag in offered if tag != source]
    if source and not others:
        return wanted[0], wanted[0]
    if source and wanted[1] and best_match(wanted[1], others):
        return wanted[0], wanted[1]
    if source and not wanted[1] and len(others) == 1:
        return wanted[0], others[0]
    raise other_languages(url, offered, wanted)


def other_languages(place: str, offered: Iterable[str], wanted: Languages) -> InputError:
    system = " to ".join(tag or "a language that training was not told" for tag in wanted)
    return InputError(
        f"{place} has terms in {', '.join(offered)}, but the system translates {system}. "
        "Give a glossary of just the system's languages."
    )


def _concepts(pieces: Iterable[bytes], url: str) -> tuple[list[Concept], str | None]:
    """And the language of the file itself."""
    events = xml.events(pieces, url)
    _, root = next(events)
    if xml.local_name(root) not in ("martif", "tbx"):
        raise Broken.at(url, root.sourceline, f"starts with <{xml.local_name(root)}>, not as TBX")
    concepts = []
    for event, element in events:
        if event == "end" and xml.local_name(element) in ("termEntry", "conceptEntry"):
            concept: Concept = {}
            for section in element.iterchildren("{*}langSet", "{*}langSec"):
                found = [_term(term) for term in section.iter("{*}term")]
                tag = section.get(_LANGUAGE) or section.get("lang") or ""
                concept.setdefault(tag, []).extend(each for each in found if each[0])
            concepts.append(concept)
            xml.forget(element)
    return concepts, root.get(_LANGUAGE)


def _term(term: xml.Element) -> tuple[str, int, str]:
    notes = (
        note.text or ""
        for note in term.getparent().iter("{*}*")
        if note.get("type", xml.local_name(note)) in _STATUS
    )
    return "".join(term.itertext()).strip(), term.sourceline, next(notes, "").strip().lower()
