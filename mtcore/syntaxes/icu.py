"""ICU's MessageFormat, as Java, FormatJS, Flutter, Symfony and Angular read it.

An apostrophe before a sign of the syntax starts a quotation, and two stand for one.
"""

import functools
import re

from mtcore.syntaxes.syntax import Choice, Flat, Mark, Part, Syntax, beside, reader

_DEEPEST = 20
_SIGN = re.compile(r"''|'[{}#|<](?:[^']|''){0,500}'|[{}#|]")
_CHOICE = re.compile(
    r"\{\s*([\w.-]+)\s*,\s*(plural|selectordinal|select|choice)\s*,(?:\s*offset:\s*\d+)?"
)
_LABEL = re.compile(r"(\s*)([^\s{}]+(?: [^\s{}]+){0,9})(\s*)\{")
_LIMIT = re.compile(r"\s*-?(?:[\d.]+|∞)[#<≤]")
_END = re.compile(r"\s*\}")
_ARGUMENT = re.compile(r"\{\s*([\w.$-]+)\s*(,(?:[^{}]|\{[^{}]*\})*)?\}")


class _Invalid(Exception):
    pass


def _read(text: str) -> list[Part]:
    try:
        parts, stop = _message(text, 0, "", 0)
    except _Invalid:
        return [text]
    return parts if stop == len(text) else [text]


def _message(text: str, at: int, count: str, depth: int, ends: str = "}") -> tuple[list[Part], int]:
    """The parts up to one of the signs of `ends`. A # stands for the argument `count`, if any."""
    if depth > _DEEPEST:
        raise _Invalid
    parts: list[Part] = []
    words = ""
    while (sign := _SIGN.search(text, at)) and sign[0] not in ends:
        words, at = words + text[at : sign.start()], sign.end()
        part: Part
        if sign[0] in ("''", "|") or (sign[0] == "#" and not count):
            words += sign[0][0]
            continue
        if sign[0] == "{":
            part, at = _argument(text, sign.start(), count, depth)
        elif sign[0] == "#":
            part = Mark("count", "#", f"{{{count}}}")
        else:
            part = Mark("word", sign[0])
        parts += words, part
        words = ""
    stop = sign.start() if sign else len(text)
    return [part for part in [*parts, words + text[at:stop]] if part], stop


def _argument(text: str, start: int, count: str, depth: int) -> tuple[Part, int]:
    if head := _CHOICE.match(text, start):
        return (_ranges if head[2] == "choice" else _choice)(text, head, count, depth + 1)
    if not (argument := _ARGUMENT.match(text, start)):
        raise _Invalid
    is_count = argument[1] == count or (argument[2] or "").lstrip(", ").startswith("number")
    return Mark("count" if is_count else "word", argument[0], f"{{{argument[1]}}}"), argument.end()


def _choice(text: str, head: re.Match[str], count: str, depth: int) -> tuple[Choice, int]:
    branches, spaces, at = [], {}, head.end()
    while label := _LABEL.match(text, at):
        parts, at = _message(text, label.end(), count if head[2] == "select" else head[1], depth)
        branches.append((label[2], parts))
        spaces[label[2]], at = (label[1], label[3]), at + 1
    if not branches or not (end := _END.match(text, at)):
        raise _Invalid

    def write(own: list[tuple[str, str]]) -> str:
        usual = spaces[branches[-1][0]]
        return (
            head[0]
            + "".join(f"{name.join(spaces.get(name, usual))}{{{each}}}" for name, each in own)
            + end[0]
        )

    if head[2] == "select":
        return Choice("select", head[1], branches, write), end.end()
    return Choice(
        "plural" if head[2] == "plural" else "ordinal", head[1], branches, write
    ), end.end()


def _ranges(text: str, head: re.Match[str], _: str, depth: int) -> tuple[Choice, int]:
    """Java's {0,choice,0#none|1#one|1<{0} files}. It reads a branch twice, so ' can't be safe."""
    branches, at = [], head.end()
    while text[at - 1] != "}":
        if not (limit := _LIMIT.match(text, at)):
            raise _Invalid
        parts, at = _message(text, limit.end(), "", depth, "|}")
        branches.append((limit[0], parts))
        if (at := at + 1) > len(text):
            raise _Invalid

    def write(own: list[tuple[str, str]]) -> str:
        texts = (label + re.sub("''?", "’", each) for label, each in own)
        return head[0] + "|".join(texts) + "}"

    return Choice("select", head[1], branches, write), at


def _write(parts: Flat, source: str, always_double: bool = False) -> Flat:
    """Angular shows both of two apostrophes, so they are doubled only as the source does it."""
    if "''" in source or (always_double and re.search(r"\{\d", source)):
        return [part.replace("'", "''") if isinstance(part, str) else part for part in parts]
    return _curled(parts, source, ends_branch=bool(_CHOICE.search(source)))


def _curled(parts: Flat, source: str, ends_branch: bool = False) -> Flat:
    """An apostrophe that would quote a placeholder becomes a typographic one."""
    if "'{" in source and not ends_branch:
        return parts
    curled: Flat = []
    for before, part, after in beside(parts):
        if isinstance(part, str):
            end = r"|'$" if ends_branch and not after else ""
            text = f"{before}{part}{after}"
            text = re.sub(r"(?<!\w)'(?=[{#])", "‘", text)
            text = re.sub(rf"'(?=[{{#])|(?<=[}}#])'{end}", "’", text)
            part = text[len(before) : len(text) - len(after)]
        curled.append(part)
    return curled


def _java_fault(text: str) -> str:
    """In Java any lone apostrophe starts a quotation, in a text that has arguments."""
    is_quoted = re.search(r"\{\d", text) and "'" in _SIGN.sub("", text)
    return "an apostrophe is not doubled" if is_quoted else ""


ICU = Syntax(
    _read,
    r"\{\s*[\w.-]{1,100}\s*,\s*(?:plural|select|selectordinal|choice)\s*,",
    write=_write,
    reserved="{}#",
)
JAVA = ICU._replace(clue="", write=functools.partial(_write, always_double=True), fault=_java_fault)
# A message with no choice shows its syntax only by how it uses apostrophes.
DOUBLED_APOSTROPHES = ICU._replace(
    clue=r"'(?<=[^\W\d_]')'[^\W\d_]|''\{[\w, ]{1,100}\}''", is_guess=True
)
# Where it may be ICU, what is safe in ICU and harmless in any other syntax.
QUOTED_SIGNS = Syntax(reader(r"'(?:</?\w{1,30}/?>|[{}])'"), r"'(?:</?\w{1,30}/?>|[{}])'", True)
QUOTED_ARGUMENTS = Syntax(reader(r"(?<!')'(?:</?\w{1,30}/?>|\{\w{0,100}\}|[{}])'"), write=_curled)
ARGUMENTS = Syntax(lambda text: [text], r"\{(?<!\{\{)(?!x\d)\w{1,100}[,}]", True, _curled)
