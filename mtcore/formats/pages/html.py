"""HTML pages and fragments: their text, and the attributes that a reader sees or hears."""

import codecs
import html
import re
from collections.abc import Iterator

from mtcore.formats.document import Answers, Document, File, Unit
from mtcore.formats.edits import Edit, edited
from mtcore.formats.inline import Part
from mtcore.formats.languages import Languages, tag_of
from mtcore.formats.pages.html_scope import Collector, Event, Scope, events
from mtcore.formats.pages.runs import Run, Runs, changes
from mtcore.text.languages import same_language
from mtcore.text.message import Message

_CHARSET = re.compile(rb"<meta\s[^>]*charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_CHARSET_BYTES = 1024
_ATTRIBUTE = re.compile(r"""([^\s/>"'=]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
_READ_OUT = {"alt", "title", "placeholder", "aria-label"}
_DESCRIPTIONS = re.compile(r"description|keywords|(og|twitter):(title|description)")


def read(file: File, languages: Languages) -> Document:
    encoding = _encoding(file)
    page = file.text(encoding)
    marks, attributes = _attributes(page, file, languages)

    def render(answers: Answers) -> bytes:
        # A tag within a run is written with the run, so its attributes are translated first.
        new = edited(page, marks + changes(attributes, answers, _quoted))
        edits = _runs(new).edits(answers, len(attributes))
        return edited(new, edits).encode(encoding, "xmlcharrefreplace")

    units = [*(Unit(Message(each.text)) for each in attributes), *_runs(page).units]
    return Document(file.name, units, render)


def _runs(page: str) -> Runs:
    collector = Collector(page)
    collector.add_html(int(page.startswith("\ufeff")), len(page))
    return Runs(page, [Run(pieces, write) for pieces in collector.take()])


def write(parts: list[Part]) -> str:
    return "".join(html.escape(p, quote=False) if isinstance(p, str) else p.markup for p in parts)


def _encoding(file: File) -> str:
    """A page's own <meta> counts, unless a byte-order mark or the user says otherwise."""
    declared = _CHARSET.search(file.data, 0, _CHARSET_BYTES)
    if not declared or file.encoding != "utf-8" or file.data.startswith(codecs.BOM_UTF8):
        return file.encoding
    try:
        # A <meta> that could be read as ASCII is not in UTF-16, whatever it says.
        name = declared[1].decode()
        return name if " ".encode(name) == b" " else file.encoding
    except LookupError:
        return file.encoding


def _attributes(page: str, file: File, languages: Languages) -> tuple[list[Edit], list[Edit]]:
    """The edits that name the new language, and the values to translate."""
    scope, edits, wanted = Scope(), [], []
    for event in events(page, 0, len(page)):
        names = _text_attributes(event) if event.attributes and scope.allows(event) else set()
        for name, start, stop in _values(page, event) if event.attributes else ():
            value = event.attributes.get(name, "")
            if event.tag == "html" and name in ("lang", "xml:lang"):
                edits += [
                    Edit(start, stop, _quoted(tag)) for tag in _new_language(value, file, languages)
                ]
            elif name in names and any(map(str.isalpha, value)):
                wanted.append(Edit(start, stop, value))
        scope.follow(event)
    return edits, wanted


def _text_attributes(event: Event) -> set[str]:
    own = event.attributes
    if event.tag == "meta":
        name = own.get("name") or own.get("property", "")
        return {"content"} if _DESCRIPTIONS.fullmatch(name.lower()) else set()
    # A button with a name sends its value to the server.
    is_label = own.get("type") in ("button", "reset", "submit") and "name" not in own
    return _READ_OUT | {"value"} if event.tag == "input" and is_label else _READ_OUT


def _values(page: str, event: Event) -> Iterator[tuple[str, int, int]]:
    for match in _ATTRIBUTE.finditer(page, event.start, event.stop):
        yield match[1].lower(), *match.span(2)


def _new_language(written: str, file: File, languages: Languages) -> list[str]:
    """The page's new language, if it needs one."""
    language, target = tag_of(written), languages[1]
    file.check_languages((language, None), languages)
    return [target] if language and target and not same_language(language, target) else []


def _quoted(value: str) -> str:
    return f'"{html.escape(value)}"'
