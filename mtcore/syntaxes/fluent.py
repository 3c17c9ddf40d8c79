"""Mozilla's Fluent: { $variable }, { -term }, { FUNCTION() } and selections among variants."""

import re

from mtcore.syntaxes.syntax import Choice, Mark, Part, Syntax

_DEEPEST = 20
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_SIGN = re.compile(r"[{}]|\n[ \t]*(?=\*?\[)")
_HEAD = re.compile(rf'\{{\s*((?:[^{{}}"\n]|{_STRING}){{1,200}}?) *->')
_VARIANT = re.compile(r"(\s*)(\*?)\[\s*([\w.-]+)\s*\] *")
_PLACEABLE = re.compile(rf'\{{((?:[^{{}}"]|{_STRING}){{1,300}})\}}')
_CATEGORY = re.compile(r"zero|one|two|few|many|other|=\d+")


def _read(text: str) -> list[Part]:
    try:
        parts, stop = _pattern(text, 0, "", 0)
    except ValueError:
        return [text]
    return parts if stop == len(text) else [text]


def _pattern(text: str, at: int, count: str, depth: int) -> tuple[list[Part], int]:
    parts: list[Part] = []
    while (sign := _SIGN.search(text, at)) and sign[0] == "{":
        parts.append(text[at : sign.start()])
        if (head := _HEAD.match(text, sign.start())) and depth < _DEEPEST:
            choice, at = _selection(text, head, depth + 1)
            parts.append(choice)
        elif placeable := _PLACEABLE.match(text, sign.start()):
            name, at = placeable[1].strip(), placeable.end()
            parts.append(Mark("count" if name == count else "word", placeable[0], f"{{{name}}}"))
        else:
            raise ValueError
    stop = sign.start() if sign else len(text)
    return [part for part in [*parts, text[at:stop]] if part], stop


def _selection(text: str, head: re.Match[str], depth: int) -> tuple[Choice, int]:
    branches: list[tuple[str, list[Part]]] = []
    leads, default, at = {}, "", head.end()
    while variant := _VARIANT.match(text, at):
        label = f"={variant[3]}" if variant[3].isdecimal() else variant[3]
        parts, at = _pattern(text, variant.end(), head[1], depth)
        branches.append((label, parts))
        leads[label], default = variant[1], label if variant[2] else default
    if not default or text[at : at + 1] != "}":
        raise ValueError
    last, tail = branches[-1][1], ""
    if last and isinstance(last[-1], str):
        last[-1], tail = last[-1].rstrip(), last[-1][len(last[-1].rstrip()) :]

    def write(own: list[tuple[str, str]]) -> str:
        usual = max(leads.values(), key=len)
        starred = default if default in dict(own) else "other"
        variants = (
            f"{leads.get(label, usual)}{'*' * (label == starred)}[{label.lstrip('=')}] {each}"
            for label, each in own
        )
        return f"{head[0]}{''.join(variants)}{tail}}}"

    if "other" not in leads or not all(map(_CATEGORY.fullmatch, leads)):
        return Choice("select", head[1], branches, write), at + 1
    return Choice("ordinal" if "ordinal" in head[1] else "plural", head[1], branches, write), at + 1


FLUENT = Syntax(_read, r"\{[^{}\n]{1,200}-> *\r?\n|\{ [A-Z]{2,30}\(", reserved="{}[]*")
