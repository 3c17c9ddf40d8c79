"""HTML pages and fragments: their text, and the attributes that a reader sees or hears."""

import html
import re
from collections.abc import Iterator

from w3lib.encoding import html_body_declared_encoding, read_bom, to_unicode

from mtcore.formats.document import Answers, Document, File
from mtcore.formats.edits import Edit, edited
from mtcore.formats.languages import Languages, tag_of
from mtcore.formats.pages import front_matter
from mtcore.formats.pages.html_scope import Collector, Event, events, masked, values
from mtcore.formats.pages.runs import MOST_TEXTS, Page, check_size, within
from mtcore.text.languages import is_right_to_left, same_language

_SPACE = re.compile(r"[ \t\r\n\f]+")


def read(file: File, languages: Languages) -> Document:
    text, encoding = _decoded(file)
    check_size(file.name, text.count("<"), "tags", 2 * MOST_TEXTS)
    page = Page(text)
    collector, start = Collector(page), front_matter.add_values(page, file.name)
    marks: list[Edit] = []
    # With no `value`, an option sends its text, so a translated one needs the old text there.
    options: list[tuple[Edit, int]] = []
    option = None
    shown = masked(text)
    for event in events(shown[start:]):
        first, last = start + event.start, start + event.stop
        collector.add_event(event, shown[first:last], first)
        if option is not None and event.kind == "text":
            options.append((_own_value(option, text[first:last]), last))
        is_bare = (
            event.tag == "option" and event.kind == "start" and "value" not in event.attributes
        )
        option = last - 1 if is_bare else option if event.kind == "other" else None
        if event.tag == "html":
            marks += _language_marks(event, shown[first:last], first, file, languages)
    collector.cut()

    def render(answers: Answers) -> bytes:
        edits = page.edits(answers)
        edits += [value for value, stop in options if within(edits, value.start, stop)] + marks
        return edited(text, edits).encode(encoding, "xmlcharrefreplace") if edits else file.data

    return Document(file.name, page.units(), render)


def _decoded(file: File) -> tuple[str, str]:
    """A page's own label counts, unless a byte-order mark or the user says otherwise."""
    if marked := read_bom(file.data)[0]:
        return file.text(marked), marked
    label = file.encoding == "utf-8" and html_body_declared_encoding(file.data)
    if label and "\ufffd" not in (text := to_unicode(file.data, label)):
        return text, label
    # This names the line of a byte that a browser could not read either.
    return file.text(label or None), label or file.encoding


def _own_value(at: int, text: str) -> Edit:
    value = _SPACE.sub(" ", text).strip(" ").replace('"', "&quot;")
    return Edit(at, at, f' value="{value}"')


def _language_marks(
    event: Event, tag: str, start: int, file: File, languages: Languages
) -> Iterator[Edit]:
    """The root's new language and direction, if it needs them."""
    target, own = languages[1], event.attributes
    language = tag_of(own.get("lang") or own.get("xml:lang"))
    if "{" in (language or ""):
        return
    file.check_languages((language, None), languages)
    if not language or not target or same_language(language, target):
        return
    direction = "rtl" if is_right_to_left(target) else "ltr"
    new = {"lang": target, "xml:lang": target, "dir": direction}
    for name, first, last, is_quoted in values(tag, start):
        if name in new:
            value = html.escape(new[name])
            yield Edit(first, last, value if is_quoted else f'"{value}"')
    if direction == "rtl" and "dir" not in own:
        yield Edit(start + len(tag) - 1, start + len(tag) - 1, ' dir="rtl"')
