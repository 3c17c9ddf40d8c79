"""reStructuredText's inline markup, with Sphinx's roles as both it and MyST write them."""

import re
import unicodedata

from mtcore.syntaxes.syntax import Flat, Mark, Syntax, beside, reader

_NAME = r"[A-Za-z][\w.+-]{0,30}(?::[\w.+-]{1,30}){0,3}"
_ROLE = rf"(?::{_NAME}:|\{{(?!x\d){_NAME}\}})"
# These roles hold words for the reader, and not the name of something.
_PROSE = r"(?:guilabel|menuselection|dfn|emphasis|strong|title-reference)"
_MARKUP = re.compile(r"[:`|]|\[[\w#*]*\]_|>?`")
_MAY_PRECEDE, _MAY_FOLLOW = "-:/'\"<([{", "-.,:;!?\\/'\")]}>"
_PUNCTUATION = ("Pd", "Po", "Pi", "Pf")


def _write(parts: Flat, _: str) -> Flat:
    """Markup is seen only beside spaces and punctuation. An escaped space is not shown."""
    written: Flat = []
    for before, part, after in beside(parts):
        is_markup = isinstance(part, Mark) and _MARKUP.match(part.written)
        role = part.role if isinstance(part, Mark) and is_markup else ""
        if role in ("word", "open") and not _parts_words(before, _MAY_PRECEDE, "Ps"):
            written.append("\\ ")
        written.append(part)
        if role in ("word", "close") and not _parts_words(after, _MAY_FOLLOW, "Pe"):
            written.append("\\ ")
    return written


def _parts_words(character: str, allowed: str, bracket: str) -> bool:
    if character.isascii():
        return not character.strip() or character in allowed
    return character.isspace() or unicodedata.category(character) in (*_PUNCTUATION, bracket)


RST = Syntax(
    reader(
        rf"""``(?:[^`]|`(?!`)){{1,500}}+``
        | {_ROLE}`(?P<text>[^`<]{{0,500}}[^`<\s])\s+<[^`<>]{{1,500}}>`
        | (?::{_PROSE}:|\{{{_PROSE}\}})`(?P<text>[^`]{{1,500}})`
        | {_ROLE}`[^`]{{1,500}}`
        | `(?P<text>[^`<]{{0,500}}[^`<\s])\s+<[^`<>]{{1,2000}}>`__?
        | _?`[^`\s][^`]{{0,2000}}`(?:__?|:{_NAME}:)?
        | (?<![\w|])\|[^|\s](?:[^|\n]{{0,100}}[^|\s])?\|_{{0,2}}(?![\w|])
        | (?P<single>\ ?\[(?:\w{{1,30}}|\#[\w-]{{0,60}}|\*)\]_(?!\w))
        | (?<![\w.-])[^\W_](?:[^\W_]|[-._](?=[^\W_])){{0,100}}+__?(?!\w)"""
    ),
    r"`(?:_(?![^\W_])|(?<=[a-z][:}]`)[^`]{1,500}`)|\]_(?!\w)"
    r"|\|(?<![^\s(\"']\|)\w(?:[\w .-]{0,60}\w)?\|_{0,2}(?![\w|])",
    write=lambda parts, source: (
        parts if re.search(r"\{[a-z]+\}`", source) else _write(parts, source)
    ),
    reserved="`|",
)
