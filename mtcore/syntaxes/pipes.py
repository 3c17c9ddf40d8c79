"""Plural forms with bars between them, as vue-i18n, Laravel, Symfony and Polyglot have them.

Each program has its own rule for choosing among them, so their number stays as it is.
"""

from mtcore.syntaxes.syntax import Syntax, reader

_RANGE = r"(?:\{\d[\d, ]{0,30}\}|[\[\]]-?(?:\d{1,9}|Inf|\*), ?\+?(?:\d{1,9}|Inf|\*)[\[\]])"
_VERBOSE_RANGE = _RANGE.replace(" ", r"\ ")
_COUNT = r"(?:\{(?:count|n|smart_count)\}|:count\b|%count%)"

PIPES = Syntax(
    reader(
        rf"""\{{\{{[^{{}}]{{0,200}}\}}\}} | \{{'\|'\}} | (?P<count>(?<!\w):count\b)
        | (?P<break>\|++(?:\ ?{_VERBOSE_RANGE})? | ^{_VERBOSE_RANGE}(?=.*\|\ ?{_VERBOSE_RANGE}))"""
    ),
    rf"\|(?: ?{_RANGE}|[^|\n]{{0,200}}{_COUNT})",
    is_guess=True,
    reserved="|",
)
