"""JSON as a tree of entries with their places."""

import json
import re
from collections.abc import Sequence

from mtcore.formats.entries import Broken
from mtcore.formats.inline import Part, text_only
from mtcore.formats.keyed.nodes import MAX_DEPTH, Node
from mtcore.formats.layout import Text

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{}]|[^\s,\[\]{}\ufeff]+')
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//.*|/\*(?s:.*?)(?:\*/|\Z))')


def parse(file: Text) -> Node:
    """The file's value. An item of a list has its number for a key.

    Browser extensions and editors allow comments, so those count as white space.
    """
    text = file.text
    if "//" in text or "/*" in text:
        text = _STRING_OR_COMMENT.sub(lambda m: re.sub(".", " ", m[1]) if m[1] else m[0], text)
    try:
        json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        raise Broken.at(file.name, error.lineno, f"is not valid JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise Broken(f"{file.name} is nested too deeply, or has too long a number.") from None
    opened, key = [Node("branch", "", 0, 0)], None
    for token in _TOKEN.finditer(text):
        if token[2]:
            key = token
            continue
        if token[0] in "]}":
            opened.pop().stop = token.end()
            continue
        siblings = opened[-1].children
        name = _string(key[1]) if key else str(len(siblings))
        node = Node("fixed", name, (key or token).start(), token.end(), token.span())
        node.label, key = key.span(1) if key else (0, 0), None
        siblings.append(node)
        if token[1]:
            node.kind, node.parts, node.spell = "text", [_string(token[1])], _spell
        elif token[0] == "null":
            node.kind = "branch"
        elif token[0] in "[{":
            node.kind, node.separator = "branch", ","
            node.is_positional = node.is_whole = token[0] == "["
            opened.append(node)
            if len(opened) > MAX_DEPTH:
                raise file.broken(node.start, f"is nested more than {MAX_DEPTH} levels deep")
    return opened[0].children[0]


def _string(written: str) -> str:
    return json.loads(written) if "\\" in written else written[1:-1]


def _spell(parts: Sequence[Part], indent: str) -> str:
    return json.dumps(text_only(parts), ensure_ascii=False)


def child(branch: Node | None, key: str) -> Node | None:
    return next((each for each in branch.children if each.key == key), None) if branch else None


def string(branch: Node | None, key: str) -> str:
    found = child(branch, key)
    return text_only(found.parts) if found else ""
