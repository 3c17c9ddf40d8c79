"""A Markdown file's front matter. Of YAML's, the values that a reader sees are translated."""

import json
import re

import yaml

from mtcore.formats.edits import Edit
from mtcore.formats.entries import Broken

_FRONT_MATTER = re.compile(
    r"\ufeff?(?:---[ \t]*\r?\n(?P<yaml>(?:#.*\n|\s*\n)*[\w\"'$-][^:\n]*:(?s:.*?)\n)(?:---|\.\.\.)"
    r"[ \t]*(?:\r?\n|\Z)|\+\+\+\r?\n(?s:.*?)\n\+\+\+[ \t]*(?:\r?\n|\Z))?"
)
_READ_OUT = {"title", "subtitle", "description", "summary", "abstract", "excerpt", "linktitle"}


def split(text: str) -> tuple[str, str]:
    """The front matter, with any byte-order mark, and the rest."""
    match = _FRONT_MATTER.match(text)
    assert match
    return match[0], text[match.end() :]


def texts(head: str, name: str) -> list[Edit]:
    match = _FRONT_MATTER.match(head)
    if not match or not match["yaml"]:
        return []
    try:
        root = yaml.compose(match["yaml"], yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 2
        raise Broken.at(name, line, f"is not valid YAML ({error.problem})") from None
    except yaml.YAMLError:
        raise Broken.at(name, 1, "starts front matter with a control character") from None
    wanted = []
    for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
        if str(key.value).lower() in _READ_OUT and value.tag == "tag:yaml.org,2002:str":
            start = match.start("yaml") + value.start_mark.index
            written = head[start : match.start("yaml") + value.end_mark.index].rstrip()
            # A value with an anchor is also that of other keys.
            if written[:1] not in "&!":
                wanted.append(Edit(start, start + len(written), value.value))
    return wanted


def scalar(text: str) -> str:
    """Plain where YAML reads that as the same text, and else in JSON's quotes, which YAML takes."""
    plain = yaml.safe_dump({"key": text}, allow_unicode=True, width=len(text) + 10)
    return text if plain == f"key: {text}\n" else json.dumps(text, ensure_ascii=False)
