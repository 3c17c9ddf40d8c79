"""MediaWiki's messages: {{PLURAL:}} and {{GENDER:}}, templates, links and quotes for emphasis."""

import re

from mtcore.syntaxes.syntax import Choice, Mark, Part, Syntax, reader

_DEEPEST = 20
_SIGN = re.compile(r"\{\{|\}\}|\[\[|\]\]|\|")
_HEAD = re.compile(r"\{\{(PLURAL|GENDER):([^{}|]*)", re.IGNORECASE)
_EXACT = re.compile(r"(\d+)=")

_read_links = reader(
    r"""\[\[(?!(?i:file|image|category):)[^\[\]|]{1,300}\|(?P<text>[^\[\]]{1,500})\]\]
    | \[\[[^\[\]]{1,500}\]\]
    | \[(?:https?://|//|\$\d)[^\s\[\]]{0,2000}\ (?P<text>[^\[\]]{1,500})\](?!\()
    | (?P<quotes>'{5}|'{2,3})(?P<text>[^'\s](?:[^'\n]|'(?!')){0,500})(?P=quotes)
    | <nowiki>.{0,500}?</nowiki> | __[A-Z]{3,20}__ | ~{3,5}"""
)


def _read(text: str, count: str = "", depth: int = 0) -> list[Part]:
    """Templates are read first, and hidden from the links that may hold them."""
    templates: list[Part] = []
    hidden, done = list[str](), 0
    for start, fields, stop in _templates(text) if depth < _DEEPEST else ():
        templates.append(_template(text[start:stop], fields, depth))
        hidden += text[done:start], "\0"
        done = stop
    remaining = iter(templates)
    parts: list[Part] = []
    for part in _read_links("".join([*hidden, text[done:]])):
        if isinstance(part, Mark):
            written = re.sub("\0", lambda _: _as_written(next(remaining, "\0")), part.written)
            parts.append(part._replace(written=written))
            continue
        for piece in re.split(rf"(\0|{re.escape(count)}(?!\d))" if count else "(\0)", str(part)):
            if piece == "\0":
                parts.append(next(remaining, piece))
            elif piece:
                parts.append(Mark("count", piece) if piece == count else piece)
    return parts


def _as_written(part: Part) -> str:
    if isinstance(part, Choice):
        return part.write([(label, "".join(map(_as_written, own))) for label, own in part.branches])
    return part if isinstance(part, str) else part.written


def _templates(text: str) -> list[tuple[int, list[str], int]]:
    """The outermost ones, each with its fields."""
    found, cuts, depth = [], [0], 0
    for sign in _SIGN.finditer(text):
        if not depth:
            depth, cuts = int(sign[0] == "{{"), [sign.start() - 1]
        elif sign[0] == "|":
            cuts += [sign.start()] * (depth == 1)
        elif not (depth := depth + (1 if sign[0] in ("{{", "[[") else -1)):
            fields = zip(cuts, [*cuts[1:], sign.start()], strict=True)
            found.append((cuts[0] + 1, [text[a + 1 : b] for a, b in fields], sign.end()))
    return found


def _template(written: str, fields: list[str], depth: int) -> Part:
    if not (head := _HEAD.fullmatch(fields[0])) or len(fields) < 2:
        return Mark("word", written)
    is_plural = head[1].upper() == "PLURAL"
    exact = [_EXACT.match(field) if is_plural else None for field in fields[1:]]
    # The forms follow CLDR's order, and the last serves for all that remain.
    forms = exact.count(None)
    labels = ["one", *["two", "few", "many"][max(5 - forms, 0) :], "other"][-forms:]
    if not is_plural or forms != len(labels):
        is_plural, exact, labels = False, [None] * len(exact), list(map(str, range(len(exact))))
    remaining, count = iter(labels), head[2].strip() * is_plural
    branches = [
        (
            f"={number[1]}" if number else next(remaining),
            _read(field[number.end() if number else 0 :], count, depth + 1),
        )
        for number, field in zip(exact, fields[1:], strict=True)
    ]

    def write(own: list[tuple[str, str]]) -> str:
        texts = (f"{label[1:]}={each}" if label[0] == "=" else each for label, each in own)
        return "|".join([head[0], *texts]) + "}}"

    return Choice("plural" if is_plural else "select", head[2], branches, write)


MEDIAWIKI = Syntax(
    _read,
    r"\{\{(?:(?i:plural|gender|grammar|int|ns|#if\w{0,9})):|\[\[[\w$:{][^\[\]\n]{0,300}\]\]"
    r"|\[(?:https?://|\$\d)[^\s\[\]]{0,2000} \w|'(?<![\w']')''?\w[^'\n]{0,300}''(?!\w)",
    reserved="{}[]|",
)
