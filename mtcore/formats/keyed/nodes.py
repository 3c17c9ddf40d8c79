"""A keyed file as a tree of entries, each with its place in the text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from mtcore.formats.document import Span
from mtcore.formats.inline import Part
from mtcore.text.plurals import CATEGORIES

MAX_DEPTH = 100

_PLURAL_KEY = re.compile(rf"(.*_|)({'|'.join(CATEGORIES)})")


@dataclass(slots=True, eq=False)
class Node:
    """An entry, from the start of its key to the end of its value.

    A "text" is a message, and a "copied" text one that keeps its words. `spell` writes parts for
    its `value` span, given the entry's indentation. A "fixed" entry goes into a new file as it is,
    and a "private" one stays out of it. A "branch" has children; one with none is also a blank.
    """

    kind: Literal["text", "copied", "fixed", "private", "branch"]
    key: str
    start: int
    stop: int
    value: Span = (0, 0)
    parts: Sequence[Part] = ()
    spell: Callable[[Sequence[Part], str], str] | None = None
    accepts: Callable[[str], bool] = bool
    syntaxes: tuple[str, ...] = ()
    # The key that users know, where entries of several kinds may share one.
    name: str = ""
    # A plural form's category, with which its key ends, and the span in which that is written.
    category: str = ""
    label: Span = (0, 0)
    children: list["Node"] = field(default_factory=list)
    separator: str = ""
    # What a branch holds when it has lost all its children.
    blank: str = ""
    # Where the first child of an empty branch can go.
    opening: int | None = None
    # A new file gets all of a whole branch or none. It gets a pinned one in any case.
    is_whole: bool = False
    is_pinned: bool = False
    # Children that pair by their place, as in a list, pair only if both files have the same.
    is_positional: bool = False

    @property
    def is_text(self) -> bool:
        return self.kind in ("text", "copied")

    @property
    def stem(self) -> str:
        return self.key.removesuffix(self.category)


def flat(text: str, entries: list[Node]) -> Node:
    """The root of a file that is a row of entries."""
    return Node("branch", "", 0, len(text), children=entries, opening=len(text.rstrip()))


def mark_plurals(branch: Node) -> None:
    """Find the forms that keys name: `one` and `other` in Rails, or `file_one` in i18next.

    Each child's `label` must be the span of its key.
    """
    families: dict[str, dict[str, Node]] = {}
    for child in branch.children:
        if child.is_text and (match := _PLURAL_KEY.fullmatch(child.key)):
            families.setdefault(match[1], {})[match[2]] = child
    entries = sum(child.kind != "fixed" for child in branch.children)
    for stem, forms in families.items():
        if "other" not in forms or not (stem or len(forms) == entries):
            continue
        # Keys such as step_one, step_two and step_other are only names.
        has_count = any("count" in str(form.parts) for form in forms.values())
        if has_count or forms.keys() - {"zero"} == {"one", "other"}:
            for category, form in forms.items():
                form.category = category
