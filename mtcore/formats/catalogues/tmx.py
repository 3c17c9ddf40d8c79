"""Translation memories in TMX 1.1 to 1.4, read as a stream."""

from collections.abc import Iterable, Iterator

from mtcore.formats import xml
from mtcore.formats.entries import Broken, Entry
from mtcore.formats.inline import Part
from mtcore.formats.languages import tag_of
from mtcore.text.languages import best_match

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def entries(pieces: Iterable[bytes], name: str) -> Iterator[Entry]:
    """An entry for each unit. A variant with no <seg> has an empty text."""
    events = xml.events(pieces, name, controls=True)
    _, root = next(events)
    if xml.local_name(root) != "tmx":
        raise Broken.at(name, root.sourceline, f"has <{xml.local_name(root)}> in place of <tmx>")
    source = None
    for event, element in events:
        if event == "start":
            continue
        if (tag := xml.local_name(element)) == "header":
            source = tag_of(element.get("srclang"))
        elif tag == "tu":
            yield _entry(
                element, tag_of(element.get("srclang")) if element.get("srclang") else source
            )
            xml.forget(element)


def _entry(unit: xml.Element, source: str | None) -> Entry:
    variants: dict[str, list[Part]] = {}
    for variant in unit.iterchildren("{*}tuv"):
        language = tag_of(variant.get(_LANGUAGE) or variant.get("lang"))
        if language and not variants.get(language):
            segment = variant.find("{*}seg")
            variants[language] = [] if segment is None else xml.content(segment)
    first = best_match(source, variants) if source else None
    languages = sorted(variants, key=lambda language: language != first)
    texts = [variants[language] for language in languages]
    properties = {own.get("type"): own.text or "" for own in unit.iterchildren("{*}prop")}
    names = (properties.get(f"x-{name}", "") for name in ("key", "context", "plural"))
    return Entry(tuple(languages), texts, first is not None, None, xml.with_controls(texts), *names)
