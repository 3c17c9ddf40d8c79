"""The one table of syntaxes, and the reading of a text by those that apply to it."""

import functools
import re
from collections.abc import Sequence

from mtcore.syntaxes import (
    asciidoc,
    bbcode,
    directives,
    fluent,
    i18next,
    icu,
    manuals,
    mediawiki,
    pipes,
    rst,
    signs,
    templates,
    vue,
)
from mtcore.syntaxes.syntax import Choice, Part, Syntax

# Each syntax with the names that files give it, in the order in which they read a text. A later one
# reads only what the earlier ones took for words. "json" is for a file of a web app's messages,
# which does not say what library reads it.
_TABLE: list[tuple[Syntax, str]] = [
    (fluent.FLUENT, "fluent"),
    (icu.JAVA, "java"),
    (icu.ICU, "icu icu-message"),
    (mediawiki.MEDIAWIKI, "mediawiki"),
    (icu.DOUBLED_APOSTROPHES, ""),
    (templates.TEMPLATES, "automattic-components"),
    (i18next.I18NEXT, "i18next i18next-interpolation"),
    (vue.VUE, "vue"),
    (icu.QUOTED_ARGUMENTS, "json"),
    (icu.QUOTED_SIGNS, ""),
    (rst.RST, "rst rst-text"),
    (asciidoc.ASCIIDOC, "asciidoc asciidoc-text"),
    (bbcode.BBCODE, "bbcode bbcode-text"),
    (bbcode.RICH_TEXT, ""),
    (manuals.POD, "pod"),
    (manuals.ROFF, "roff"),
    (manuals.TEXINFO, "texinfo"),
    (manuals.LATEX, "latex"),
    (pipes.PIPES, "json vue laravel"),
    (templates.MERGE_TAGS, ""),
    (templates.VARIABLES, "laravel drupal"),
    (signs.APPLE, ""),
    (signs.WEBLATE, ""),
    (signs.AMPERSANDS, ""),
    (icu.ARGUMENTS, ""),
    (directives.C, "c objc php awk tcl perl javascript java-printf"),
    (directives.PYTHON, "python"),
    (directives.PYTHON_BRACES, "python-brace"),
    (directives.BRACES, "csharp c-sharp c++ rust"),
    (directives.PERL_BRACES, "perl-brace"),
    (directives.QT, "qt qt-plural kde-kuit"),
    (directives.KDE, "kde"),
    (directives.SHELL, "sh"),
    (directives.LISP, "lisp scheme"),
    (directives.RUBY, "ruby"),
    (directives.OTHER, "lua go boost elisp librep object-pascal smalltalk ycp d modula2 ocaml"),
    (directives.OTHER, "gcc-internal gfc-internal"),
]
_ICU = (icu.JAVA, icu.ICU, icu.DOUBLED_APOSTROPHES)


@functools.cache
def _clues() -> tuple[re.Pattern[str], dict[Syntax, re.Pattern[str]]]:
    own = {syntax: re.compile(syntax.clue) for syntax, _ in _TABLE if syntax.clue}
    return re.compile("|".join(syntax.clue for syntax in own)), own


@functools.lru_cache(256)
def _named(names: tuple[str, ...]) -> list[Syntax]:
    return [syntax for syntax, own in _TABLE if not set(names).isdisjoint(own.split())]


def syntaxes_of(text: str, names: Sequence[str] = ()) -> list[Syntax]:
    """Those that a file names for a text, and those that the text itself shows."""
    named = _named(tuple(names)) if names else []
    any_clue, clues = _clues()
    if not any_clue.search(text):
        return named
    may_guess = not named or "json" in names
    found = [
        syntax
        for syntax, _ in _TABLE
        if syntax in named
        or (syntax.clue and (may_guess or not syntax.is_guess) and clues[syntax].search(text))
    ]
    if rivals := [syntax for syntax in found if syntax in (fluent.FLUENT, *_ICU)]:
        # Apostrophes are read and written once, and a bar within a branch is text.
        left_out = (*rivals[1:], icu.QUOTED_ARGUMENTS, icu.QUOTED_SIGNS, icu.ARGUMENTS, pipes.PIPES)
        return [syntax for syntax in found if syntax not in left_out]
    return found


def read(text: str, syntaxes: Sequence[Syntax]) -> list[Part]:
    parts: list[Part] = [text]
    for syntax in syntaxes:
        parts = _refined(parts, syntax)
    return parts


def _refined(parts: Sequence[Part], syntax: Syntax) -> list[Part]:
    refined: list[Part] = []
    for part in parts:
        if isinstance(part, Choice):
            branches = [(label, _refined(own, syntax)) for label, own in part.branches]
            part = part._replace(branches=branches)
        refined += syntax.read(part) if isinstance(part, str) else [part]
    return refined
