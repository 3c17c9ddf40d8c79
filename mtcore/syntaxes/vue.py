"""vue-i18n's links to other messages, such as @:key and @.lower:key, and literals such as {'@'}."""

import re

from mtcore.syntaxes.syntax import Flat, Mark, Syntax, beside, reader

_BARE_LINK = r"@(?:\.\w{1,30})?:[\w.-]{0,200}\w"


def _write(parts: Flat, source: str) -> Flat:
    """A link's key runs to the next space, so nothing may touch it that did not in the source."""
    written: Flat = []
    for _, part, after in beside(parts):
        written.append(part)
        is_link = isinstance(part, Mark) and re.fullmatch(_BARE_LINK, part.written)
        if is_link and after.strip() and is_link[0] + after not in source:
            written.append(" ")
    return written


VUE = Syntax(
    reader(
        rf"""@(?:\.\w{{1,30}})?:(?:\([^()\s]{{1,200}}\)|\{{[^{{}}]{{1,200}}\}}) | {_BARE_LINK}
        | \{{\s*'(?:[^'\\]|\\.){{1,200}}'\s*\}}"""
    ),
    r"@(?:\.\w{1,30})?:[\w({]|\{ ?'[^']{1,200}' ?\}",
    write=_write,
    reserved="@{}|",
)
