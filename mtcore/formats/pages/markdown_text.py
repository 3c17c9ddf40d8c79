"""Writes a translation as Markdown, so that its words stay words."""

import re

from mtcore.formats.inline import Code, Part

_SPECIAL = re.compile(
    r"(?P<harmless>\[(?:[^\W_]|[ ,.-])+\](?![(\[:]))"
    r"|[\\`*\[\]]|~(?=~)|(?<=~)~|<(?! )|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<![^ ])#(?=#*$)"
)
# Python-Markdown shows a backslash before these.
_REFERENCES = {"<": "&lt;", "&": "&amp;", "~": "&#126;"}
_BLOCK_START = re.compile(r"^(?=[#>=%]|[-+](?:[-+ ]|$)|:[: ]|!!!|\?\?\?)|^\d+(?=[.)](?: |$))")
_EMPHASIS = ("*", "**", "_", "__", "~~")


def write(parts: list[Part], in_table: bool, is_mdx: bool) -> str:
    """Text is escaped only where it could be read as markup, so that it stays easy to edit."""
    texts = [_escaped(p, in_table, is_mdx) if isinstance(p, str) else _one_line(p) for p in parts]
    if isinstance(parts[0], str):
        texts[0] = _BLOCK_START.sub(r"\g<0>\\", texts[0])
    for at, code in enumerate(parts):
        if isinstance(code, str):
            continue
        if code.name == "link" and code.role == "open" and at and texts[at - 1].endswith("!"):
            texts[at - 1] = texts[at - 1][:-1] + "\\!"
        elif code.name in _EMPHASIS and 0 < at < len(parts) - 1:
            _set_apart(texts, at, code, parts)
    return "".join(texts)


def _escaped(text: str, in_table: bool, is_mdx: bool) -> str:
    text = _SPECIAL.sub(
        lambda match: match["harmless"] or _REFERENCES.get(match[0], f"\\{match[0]}"), text
    )
    if is_mdx:
        text = re.sub(r"[{}]|<(?= )", r"\\\g<0>", text)
    return text.replace("|", "\\|") if in_table else text


def _one_line(code: Code) -> str:
    return re.sub(r"[ \t]*[\r\n][\s>]*", " ", code.markup)


def _set_apart(texts: list[str], at: int, code: Code, parts: list[Part]) -> None:
    """Emphasis cannot start or end between a letter outside and punctuation inside, as in Japanese
    it often must. A character reference in the letter's place lets it.
    """
    opens = code.role == "open"
    beside = at - 1 if opens else at + 1
    outer = texts[beside][-1:] if opens else texts[beside][:1]
    inner = texts[at + 1][:1] if opens else texts[at - 1][-1:]
    if (
        isinstance(parts[beside], str)
        and outer.isalnum()
        and ("_" in code.name or not inner.isalnum())
    ):
        reference = f"&#{ord(outer)};"
        texts[beside] = texts[beside][:-1] + reference if opens else reference + texts[beside][1:]
