"""A page's front matter, in YAML, TOML or JSON. The values that a reader sees are translated."""

import json
import re
import tomllib

import yaml

from mtcore.formats.entries import Broken
from mtcore.formats.pages.runs import Page, Spelling

_FRONT_MATTER = re.compile(
    r"\ufeff?(?:---[ \t]*\r?\n(?P<yaml>(?:#.*\n|[ \t\r]*\n)*+[\w\"'$-][^:\n]*:(?s:.*?)\n)"
    r"(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)"
    r"|\+\+\+[ \t]*\r?\n(?P<toml>(?s:.*?\n)??)\+\+\+[ \t]*(?:\r?\n|\Z)"
    r"|(?P<json>\{[ \t]*\r?\n\s*\"(?s:.*?)\n\})[ \t]*(?:\r?\n|\Z))?"
)
_TOML_STRING = re.compile(
    r"""^[ \t]*["']?(\w+)["']?[ \t]*=[ \t]*"""
    r"""("{3}(?:[^\\]|\\.)*?"{3,5}|'{3}.*?'{3,5}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')""",
    re.MULTILINE | re.DOTALL,
)
_READ_OUT = {
    "abstract", "description", "excerpt", "lead", "linktitle", "menutitle", "pagination_label",
    "short_title", "sidebar_label", "subtitle", "summary", "tagline", "title",
}  # fmt: skip
# Jekyll's themes find a page's parents by their titles, which must stay equal.
_PARENTS = {"parent", "grand_parent", "ancestor"}


def add_values(page: Page, name: str) -> int:
    """Add the texts of the page's front matter, and return where the rest starts."""
    match = _FRONT_MATTER.match(page.text)
    assert match
    if match["toml"]:
        _add_toml(page, match["toml"], match.start("toml"), name)
    elif match["yaml"]:
        _add_yaml(page, match["yaml"], match.start("yaml"), name, _YAML)
    elif match["json"]:
        _add_yaml(page, match["json"].replace("\t", " "), match.start("json"), name, _QUOTED)
    return match.end()


def _add_yaml(page: Page, text: str, offset: int, name: str, spelling: Spelling) -> None:
    first_line = page.text.count("\n", 0, offset) + 1
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise Broken.at(name, line, f"is not valid YAML ({error.problem})") from None
    except (yaml.YAMLError, RecursionError):
        problem = "starts front matter that has a control character or is nested too deeply"
        raise Broken.at(name, 1, problem) from None
    entries = root.value if isinstance(root, yaml.MappingNode) else ()
    keys = [key.value.lower() if isinstance(key.value, str) else "" for key, _ in entries]
    wanted = _READ_OUT | _PARENTS if {"layout", "nav_order"} & set(keys) else _READ_OUT
    for key, (_, value) in zip(keys, entries, strict=True):
        if key in wanted and value.tag == "tag:yaml.org,2002:str" and isinstance(value.value, str):
            start = offset + value.start_mark.index
            written = page.text[start : offset + value.end_mark.index].rstrip()
            # A value with an anchor is also that of other keys.
            if written[:1] not in "&!":
                page.add_text((start, start + len(written)), value.value, spelling)


def _add_toml(page: Page, text: str, offset: int, name: str) -> None:
    try:
        values = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem, _, place = str(error).partition(" (at ")
        line = re.match(r"line (\d+)", place)
        raise Broken.at(
            name, int(line[1] if line else 1) + 1, f"is not valid TOML ({problem})"
        ) from None
    # The keys of the top level come before those of any table.
    for match in _TOML_STRING.finditer(text):
        if match[1].lower() in _READ_OUT and isinstance(value := values.pop(match[1], None), str):
            page.add_text((offset + match.start(2), offset + match.end(2)), value, _QUOTED)


def _quoted(text: str) -> str:
    """In JSON's quotes, which YAML and TOML take too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _scalar(text: str) -> str:
    """Plain where YAML reads that as the same text."""
    plain = yaml.safe_dump({"key": text}, allow_unicode=True, width=len(text) + 10)
    return text if plain == f"key: {text}\n" else _quoted(text)


_QUOTED, _YAML = Spelling.plain(_quoted), Spelling.plain(_scalar)
