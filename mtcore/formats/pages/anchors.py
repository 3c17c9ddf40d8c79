"""Keeps the links to a translated heading alive, by giving it the anchor that it had.

No way to write an anchor works everywhere: GitHub shows {#name} as text, and Hugo drops <a>.
"""

import re
import unicodedata
from collections import Counter

from mtcore.formats.edits import Edit
from mtcore.formats.pages.sites import Site


def _github(words: str) -> str:
    kept = (c for c in words.lower() if c in "-_ " or unicodedata.category(c)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def _ascii(words: str) -> str:
    return unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode().lower()


def _python_markdown(words: str) -> str:
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", _ascii(words)).strip())


def _docutils(words: str) -> str:
    return re.sub(r"^[-\d]+|-+$", "", re.sub(r"[^a-z\d]+", "-", _ascii(words)))


class Anchors:
    """Takes a page's headings in order, since a repeated one gets a number."""

    def __init__(self, site: Site) -> None:
        # Jinja, which MkDocs's macros use, takes {# for a comment.
        self._attributes = " {{: {} }}" if site.has_extension("attr_list") else ""
        if site.generator in ("hugo", "docusaurus"):
            self._attributes = " {{{}}}"
        self._rules = {
            "mkdocs": [_python_markdown],
            "sphinx": [_github, _docutils],
            "unknown": [_github, _python_markdown],
        }.get(site.generator, [_github])
        self._seen = Counter[tuple[object, str]]()

    def edits(self, old: str, new: str, start: int, stop: int, has_attributes: bool) -> list[Edit]:
        """What the heading from `start` to `stop` needs, now that its words `old` are `new`."""
        lost: dict[str, None] = {}
        for rule in self._rules:
            slug, number = rule(old), self._seen[rule, rule(old)]
            self._seen[rule, slug] += 1
            if slug and slug != rule(new):
                mark = "_" if rule is _python_markdown else "-"
                lost[f"{slug}{mark}{number}" if number else slug] = None
        if not lost:
            return []
        if not self._attributes:
            return [Edit(start, start, "".join(f'<a id="{slug}"></a>' for slug in lost))]
        slug = next(iter(lost))
        # Extensions of MkDocs take #404 for an issue's number.
        name = f"id={slug}" if slug[0].isdigit() and ":" in self._attributes else f"#{slug}"
        if has_attributes:
            return [Edit(stop - 1, stop - 1, f" {name}")]
        return [Edit(stop, stop, self._attributes.format(name))]
