"""HTML pages and fragments: their text, and the attributes that a reader sees or hears."""

import codecs
import html
import re
from collections.abc import Iterator

from mtcore.formats.html_scope import Collector, Event, Scope, events
from mtcore.formats.inline import Part
from mtcore.formats.languages import tag_of
from mtcore.formats.runs import Run, translate_runs
from mtcore.formats.units import Edit, Job, Unit, edited
from mtcore.text.languages import same_language

_CHARSET = re.compile(rb"<meta\s[^>]*charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_CHARSET_BYTES = 1024
_ATTRIBUTE = re.compile(r"""([^\s/>"'=]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
_READ_OUT = {"alt", "title", "placeholder", "aria-label"}
_DESCRIPTIONS = re.compile(r"description|keywords|(og|twitter):(title|description)")


def translate(data: bytes, job: Job) -> bytes:
    encoding = _encoding(data, job)
    page = job.decode(data, encoding)
    page = edited(page, _translate_attributes(page, job))
    collector = Collector(page)
    collector.add_html(int(page.startswith("\ufeff")), len(page))
    edits = translate_runs(page, [Run(pieces, write) for pieces in collector.take()], job)
    return edited(page, edits).encode(encoding, "xmlcharrefreplace")


def write(parts: list[Part]) -> str:
    return "".join(html.escape(p, quote=False) if isinstance(p, str) else p.markup for p in parts)


def _encoding(data: bytes, job: Job) -> str:
    """A page's own <meta> counts, unless a byte-order mark or the user says otherwise."""
    declared = _CHARSET.search(data, 0, _CHARSET_BYTES)
    if not declared or job.encoding != "utf-8" or data.startswith(codecs.BOM_UTF8):
        return job.encoding
    try:
        # A <meta> that could be read as ASCII is not in UTF-16, whatever it says.
        name = declared[1].decode()
        return name if " ".encode(name) == b" " else job.encoding
    except LookupError:
        return job.encoding


def _translate_attributes(page: str, job: Job) -> list[Edit]:
    scope, edits, wanted = Scope(), [], []
    for event in events(page, 0, len(page)):
        names = _text_attributes(event) if event.attributes and scope.allows(event) else set()
        for name, start, stop in _values(page, event) if event.attributes else ():
            value = event.attributes.get(name, "")
            if event.tag == "html" and name in ("lang", "xml:lang"):
                edits += [Edit(start, stop, _quoted(tag)) for tag in _new_language(value, job)]
            elif name in names and any(map(str.isalpha, value)):
                wanted.append(Edit(start, stop, value))
        scope.follow(event)
    translations = job.translate([Unit(edit.text) for edit in wanted])
    return edits + [
        edit._replace(text=_quoted(translation))
        for edit, translation in zip(wanted, translations, strict=True)
        if translation != edit.text
    ]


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


def _new_language(written: str, job: Job) -> list[str]:
    """The page's new language, if it needs one."""
    language, target = tag_of(written), job.languages[1]
    job.check_languages((language, None))
    return [target] if language and target and not same_language(language, target) else []


def _quoted(value: str) -> str:
    return f'"{html.escape(value)}"'
