"""The directives of format strings, such as %s and {name}, which a translation must keep.

The rules are those of `msgfmt --check` or stricter.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

# The arguments that a string uses, each with how it is printed.
Arguments = set[tuple[int | str, str]]

_PRINTF = (
    r"%(?:(\d+)\$)?([-+ #0'I]*)(\*(?:\d+\$)?|\d*)(?:\.(\*(?:\d+\$)?|\d*))?"
    r"((?:hh|ll|[hlLqjzt])?(?:<PRI\w+>|[a-zA-Z@%]))|%"
)
_BRACES = r"\{(?:[^{}]|\{[^{}]*\})*\}|[{}]"
_LITERALS = ("%%", "{{", "}}", "''", "~~")
_SAME_TYPES = str.maketrans("ixXoeEgGF", "duuufffff")


def _printf_arguments(directives: Iterable[re.Match[str]]) -> Arguments:
    """A string numbers all its arguments or none. A width of * is an argument too."""
    arguments: Arguments = set()
    unnumbered = numbered = 0
    for directive in directives:
        number, flags, *sizes, conversion = (group or "" for group in directive.groups())
        if conversion in ("", "m", "%"):
            arguments.add(("%m" if conversion == "m" else directive[0], ""))
            continue
        taken = [(size.strip("*$"), "*") for size in sizes if size.startswith("*")]
        # "50% of" is a directive too, so a space tells it from one that was meant.
        kind = " " * (" " in flags) + conversion[:-1] + conversion[-1].translate(_SAME_TYPES)
        for own, how in [*taken, (number, kind)]:
            unnumbered, numbered = unnumbered + (not own), numbered + bool(own)
            arguments.add((int(own or unnumbered), how))
    return arguments | {("mixed", "")} if numbered and unnumbered else arguments


def _named_by(pattern: str) -> Callable[[Iterable[re.Match[str]]], Arguments]:
    """Directives that start with `pattern` may move. The others keep their order."""

    def arguments(directives: Iterable[re.Match[str]]) -> Arguments:
        texts = [directive[0] for directive in directives]
        named = {text for text in texts if re.match(pattern, text)}
        ordered = enumerate((text for text in texts if text not in named), 1)
        return {*((text, "") for text in named), *ordered}

    return arguments


class Syntax(NamedTuple):
    """`special` characters are doubled to stand for themselves.

    With `is_lenient`, the form for a count of one may leave the count out.
    """

    pattern: str
    read: Callable[[Iterable[re.Match[str]]], Arguments]
    special: str = ""
    is_lenient: bool = False

    def arguments(self, text: str) -> Arguments:
        found = re.finditer(self.pattern, text)
        return self.read(directive for directive in found if directive[0] not in _LITERALS)


_C = Syntax(_PRINTF, _printf_arguments, "%", is_lenient=True)
_DOUBLED_BRACES = Syntax(r"\{\{|\}\}|" + _BRACES, _named_by(r"\{\w"), "{}")
_QT = Syntax(r"%L?(?:\d+|n)", _named_by("%"))
_SYNTAXES = {
    **dict.fromkeys(("c", "objc", "php", "awk", "tcl", "perl", "javascript", "java-printf"), _C),
    **dict.fromkeys(("csharp", "c++", "rust"), _DOUBLED_BRACES),
    **dict.fromkeys(("qt", "qt-plural", "kde-kuit"), _QT),
    "python": Syntax(r"%(?:\([^)]*\))?[-+ #*.\d]*[hlL]?.?", _named_by(r"%\("), "%", True),
    "python-brace": _DOUBLED_BRACES._replace(is_lenient=True),
    "perl-brace": Syntax(r"\{\w+\}", _named_by(r"\{")),
    "java": Syntax(r"''?|" + _BRACES, _named_by(r"\{\d"), "'"),
    "kde": _QT._replace(is_lenient=True),
    "sh": Syntax(r"\$(?:\{[^}]*\}|\w+|)", _named_by(r"\$[{\w]")),
    **dict.fromkeys(("lisp", "scheme"), Syntax(r"~[-+#,:@\d]*.?", _named_by("(?!)"), "~")),
}
_OTHER = Syntax(r"%(?:[{<]\w+[}>]|[-+ #*.$\d\[\]]*[hlq]*.?)", _named_by("%[{<]"), "%")

# Message files do not say which library reads them, so this has the placeholders of several.
MESSAGES = Syntax(
    r"\{\{[^{}]*\}\}|[%$]?\{[^{}]*\}|[{}]|\$t\([^)]*\)|\$\w+\$|@:[\w.]*\w"
    r"|%(?:\d+\$|\(\w+\))?[\d.]*[sdif@]",
    _named_by(r"\{\{?\s*\w|[%$]\{|\$|@|%\d+\$|%\("),
)


def syntaxes_of(flags: Iterable[str]) -> list[Syntax]:
    """The syntaxes that a PO entry's flags name, such as c-format."""
    names = (re.fullmatch(r"(?!no-)(?:possible-)?(.+)-format", flag) for flag in flags)
    return [_SYNTAXES.get(name[1], _OTHER) for name in names if name]


def keeps(text: str, syntaxes: Sequence[Syntax], translation: str) -> bool:
    return all(syntax.arguments(translation) == syntax.arguments(text) for syntax in syntaxes)


def may_stand_for(singular: str, plural: str, syntaxes: Sequence[Syntax], is_rare: bool) -> bool:
    """Every form is checked against the plural. One that few counts take may omit the count."""
    for syntax in syntaxes:
        own, needed = syntax.arguments(singular), syntax.arguments(plural)
        if own == needed:
            continue
        if not (is_rare and syntax.is_lenient and own < needed and len(needed - own) == 1):
            return False
        ((omitted, _),) = needed - own
        # C ignores a last argument that is not used. Python refuses one, unless it has a name.
        if isinstance(omitted, int) and not (syntax is _C and omitted > len(own)):
            return False
    return True
