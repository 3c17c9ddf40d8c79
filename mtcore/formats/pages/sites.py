"""Which generator builds the site of a Markdown page, by its settings file or else by the page."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

Generator = Literal["docusaurus", "hugo", "jekyll", "mkdocs", "sphinx", "unknown"]

_SETTINGS: dict[Generator, tuple[str, ...]] = {
    "mkdocs": ("mkdocs.yml", "mkdocs.yaml"),
    "sphinx": ("conf.py", "_toc.yml"),
    "docusaurus": tuple(f"docusaurus.config.{kind}" for kind in ("js", "ts", "mjs")),
    "hugo": ("hugo.toml", "hugo.yaml", "hugo.json", "config.toml", "config/_default", "archetypes"),
    "jekyll": ("_config.yml",),
}
_CLUES: dict[Generator, str] = {
    "hugo": r"\A\ufeff?\+\+\+|^[^`\n]*\{\{[<%]",
    "docusaurus": r"""^(?:import .*['"]@(?:theme|site|docusaurus)/|sidebar_(?:position|label):)""",
    "sphinx": r"^(?:```+|:::+)\{(?:toctree|note|warning|admonition|figure)\}|^\([\w/:.-]+\)=$",
}
_LONGEST_SETTINGS = 1 << 20


class Site(NamedTuple):
    """`settings` are MkDocs's, whose extensions decide what is markup."""

    generator: Generator
    settings: str = ""

    def has_extension(self, name: str) -> bool:
        return bool(re.search(rf"^[^#\n]*(?<![\w-]){name}\b", self.settings, re.MULTILINE))


def site_of(name: str, text: str) -> Site:
    """Only a local file has folders around it to look at, up to the root of its repository."""
    path = Path(name.removeprefix("file://"))
    for folder in Path(os.path.abspath(path)).parents if os.path.isfile(path) else ():
        for generator, names in _SETTINGS.items():
            if found := [folder / own for own in names if os.path.lexists(folder / own)]:
                return Site(generator, _text_of(found[0]) if generator == "mkdocs" else "")
        if os.path.lexists(folder / ".git"):
            break
    shown = (own for own, clue in _CLUES.items() if re.search(clue, text, re.MULTILINE))
    return Site(next(shown, "unknown"))


def _text_of(settings: Path) -> str:
    if settings.is_symlink() or not settings.is_file() or not os.access(settings, os.R_OK):
        return ""
    with settings.open(encoding="utf-8", errors="replace") as file:
        return file.read(_LONGEST_SETTINGS)
