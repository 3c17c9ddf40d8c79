"""Format strings: printf and its relatives. The rules are those of `msgfmt --check` or stricter."""

import re
from collections.abc import Callable, Iterable, Sequence

from mtcore.syntaxes.syntax import Arguments, Mark, Part, Syntax

Directives = Iterable[re.Match[str]]

_SIZES = r"(\*(?:\d+\$)?|\d*)(?:\.(\*(?:\d+\$)?|\d*))?"
_LENGTH = r"(?:hh|ll|[hlLqjzt])?"
_PRINTF = rf"%(?:(\d+)\$)?([-+ #0'I]*){_SIZES}(#@\w+@|{_LENGTH}(?:<PRI\w+>|[a-zA-Z@%]))|%"
_BRACES = r"\{(?:[^{}]|\{[^{}]*\})*\}|[{}]"
_LITERALS = ("%%", "{{", "}}", "~~")
_SAME_TYPES = str.maketrans("ixXoeEgGF", "duuufffff")
# Where no syntax is named, "50% of" and "50%off" are ordinary text.
_PLAIN_PRINTF = (
    rf"%%|(?:(?<!\d)|(?=%[sd]\b))%(?:(\d+)\$)?([-+#0']*){_SIZES}(?<!\.)"
    rf"({_LENGTH}(?:<PRI\w+>|[diouxXeEfgGsc@]))"
)
_PLAIN_NAMED = (
    r"\{\{\{?[^{}\n]{1,200}\}\}\}?|[%$#]?\{ ?[$-]?[\w.]{0,100}(?:![rsa])?(?::[^{}\n]{0,60})? ?\}"
    r"|%\([\w. -]{1,60}\)[-+#\d.]*[a-zA-Z]|%L?\d\d?(?![\w$.,])|%[A-Za-z_]\w{2,60}%|\$\w+\$(?!\w)"
    r"|\[X\d{1,6}X\]"
)


def _printf_arguments(directives: Directives) -> Arguments:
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
            arguments.add((int(own[:9] or unnumbered), how))
    return arguments | {("mixed", "")} if numbered and unnumbered else arguments


def _named_by(pattern: str) -> Callable[[Directives], Arguments]:
    """Directives that start with `pattern` may move. The others keep their order."""

    def arguments(directives: Directives) -> Arguments:
        texts = [directive[0] for directive in directives]
        named = {text for text in texts if re.match(pattern, text)}
        ordered = enumerate((text for text in texts if text not in named), 1)
        return {*((text, "") for text in named), *ordered}

    return arguments


def _brace_arguments(directives: Directives) -> Arguments:
    """The first {} is {0}. A string numbers all its fields or none."""
    texts = [directive[0].replace(" ", "") for directive in directives]
    unnumbered = [text for text in texts if re.match(r"\{[}:!]", text)]
    named = {text for text in texts if not re.match(r"\{[}:!]", text)}
    if unnumbered and any(re.match(r"\{\d", text) for text in named):
        named.add("mixed")
    numbered = (f"{{{number}{text[1:]}" for number, text in enumerate(unnumbered))
    return {(text, "") for text in (*named, *numbered)}


def _syntax(pattern: str, named: Callable[[Directives], Arguments], doubled: str = "") -> Syntax:
    def read(text: str) -> list[Part]:
        parts: list[Part] = []
        done = 0
        for directive in re.finditer(pattern, text):
            parts += text[done : directive.start()], Mark("word", directive[0], DIRECTIVE)
            done = directive.end()
        return [part for part in [*parts, text[done:]] if part]

    def arguments(text: str) -> Arguments:
        return named(found for found in re.finditer(pattern, text) if found[0] not in _LITERALS)

    return Syntax(read, doubled=doubled, arguments=arguments)


# The name of every directive's mark. Directives are told apart by `Syntax.arguments`.
DIRECTIVE = "directive"

C = _syntax(_PRINTF, _printf_arguments, "%")
PYTHON = _syntax(r"%(?:\([^)]{0,200}\))?[-+ #*.\d]*[hlL]?.?", _named_by(r"%\("), "%")
BRACES = _syntax(r"\{\{|\}\}|" + _BRACES, _brace_arguments, "{}")
PYTHON_BRACES = _syntax(r"\{\{|\}\}|" + _BRACES, _brace_arguments, "{}")
PERL_BRACES = _syntax(r"\{\w+\}", _named_by(r"\{"))
QT = _syntax(r"%L?(?:\d+|n)", _named_by("%"))
KDE = _syntax(r"%L?(?:\d+|n)", _named_by("%"))
SHELL = _syntax(r"\$(?:\{[^}]{0,200}\}|\w+|)", _named_by(r"\$[{\w]"))
LISP = _syntax(r"~[-+#,:@\d]*.?", _named_by("(?!)"), "~")
RUBY = _syntax(
    r"%%|%\{\w+\}|%<\w+>(?:[-+#\d.]*[a-zA-Z])?|(?<!\d)%[-+#*.$\d]*[a-zA-Z]", _named_by("%[{<]")
)
# Lua, Go, GCC and any other whose directives start with a percent sign.
OTHER = _syntax(r"%(?:[{<]\w+[}>]|[-+ #*.$\d\[\]]*[hlq]*.?)", _named_by("%[{<]"), "%")
# What is taken for a placeholder in any text. The text steps copy all of these.
PLAIN = (_syntax(_PLAIN_NAMED, _brace_arguments), _syntax(_PLAIN_PRINTF, _printf_arguments))

_MAY_OMIT_COUNT = (C, PYTHON, PYTHON_BRACES, KDE, RUBY, *PLAIN)


def omits_only_count(syntax: Syntax, own: Arguments, needed: Arguments) -> bool:
    """Whether a plural form with the arguments `own` can run with those that are `needed`."""
    if syntax not in _MAY_OMIT_COUNT or not own < needed or len(needed - own) != 1:
        return False
    ((omitted, _),) = needed - own
    # C ignores a last argument that is not used. Python refuses one, unless it has a name.
    return isinstance(omitted, str) or (syntax not in (PYTHON, RUBY) and omitted > len(own))


def arguments_of(text: str, syntaxes: Sequence[Syntax]) -> list[Arguments]:
    return [syntax.arguments(text) if syntax.arguments else set() for syntax in syntaxes]
