"""A source file and its translations, and how the user's own patterns name them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mtcore.formats.naming import Style, language_of, spelled
from mtcore.formats.table import Format, format_of, is_document
from mtcore.text.languages import best_match
from storage.errors import UsageError

LANGUAGE = "{language}"
_WILDCARD = re.compile(r"(\*\*/|\*|\{language\})")
_MATCHES = {"**/": "((?:[^/]+/)*)", "*": "([^/]*)", LANGUAGE: "(?P<language>[^/.]+)"}


@dataclass
class FileSet:
    """A translation's path is `before`, its language and `after`. `members` has each one's tag.

    Files that hold their own sources may have no `source`. The sets of one `family` lie together,
    as the files of one folder do, and should have the same languages. One that `is_guess` has a
    source whose name says nothing of a language. `in_source` is the file for the source language.
    """

    before: str
    after: str
    style: Style = "name"
    source: str | None = None
    members: dict[str, str] = field(default_factory=dict)
    family: str = ""
    is_guess: bool = False
    in_source: str | None = None

    @property
    def pattern(self) -> str:
        return self.before + LANGUAGE * bool(self.after) + self.after

    @property
    def format(self) -> Format:
        found = format_of(self.before + self.after)
        assert found
        return found

    def written(self, path: str) -> str:
        return path.removeprefix(self.before).removesuffix(self.after)

    def new_path(self, tag: str, written: str | None = None) -> str:
        return self.before + (written or spelled(tag, self.style, self.pattern)) + self.after


def sets_by_pattern(given: str, paths: Sequence[str], source_lang: str) -> list[FileSet]:
    """`given` is TARGET, or SOURCE -> TARGET. The wildcards of the two stand for the same text."""
    source, _, target = (part.strip().removeprefix("./") for part in given.rpartition("->"))
    wildcards = [re.findall(r"\*\*/|\*", part) for part in (source, target)]
    is_outside = any(step in ("", "..") for step in target.split("/"))
    if target.count(LANGUAGE) != 1 or LANGUAGE in source or is_outside or not is_document(target):
        raise UsageError(
            f"--files '{given}' must name translations within the project, with {LANGUAGE} once "
            f"and a known suffix. Such a pattern is locales/{LANGUAGE}/*.json."
        )
    if source and (wildcards[0] != wildcards[1] or format_of(source) != format_of(target)):
        raise UsageError(f"--files '{given}' needs the same wildcards and format on both sides.")
    sets: dict[tuple[str, ...], FileSet] = {}

    def set_of(stars: tuple[str, ...]) -> FileSet:
        texts = iter(stars)
        before, after = re.sub(r"\*\*/|\*", lambda _: next(texts), target).split(LANGUAGE, 1)
        style: Style = "android" if before.endswith("values-") else "name"
        return sets.setdefault(stars, FileSet(before, after, style, family=given))

    for path, stars, written in _matching(target, paths):
        written = written.removeprefix("b+").replace("+", "-")
        if tag := language_of(re.sub(r"-r(?=[A-Z]{2})", "-", written), is_sure=True):
            set_of(stars).members[path] = tag
    translations = {path for own in sets.values() for path in own.members}
    for path, stars, _ in _matching(source, paths) if source else ():
        if path not in translations:
            set_of(stars).source = path
    for own in sets.values():
        in_source = source_member(own, source_lang)
        own.source = own.source or (in_source if own.format.kind != "bilingual" else None)
    return [own for own in sets.values() if own.source or own.format.kind == "bilingual"]


def source_member(own: FileSet, source_lang: str) -> str | None:
    """The member in the source language, which is then one no longer."""
    tag = best_match(source_lang, own.members.values())
    path = next((path for path in own.members if own.members[path] == tag), None)
    own.members.pop(path or "", None)
    own.in_source = path
    return path


def _matching(pattern: str, paths: Sequence[str]) -> Iterator[tuple[str, tuple[str, ...], str]]:
    """Each path, with what the wildcards and the language stand for."""
    parts = _WILDCARD.split(pattern)
    compiled = re.compile("".join(_MATCHES.get(part) or re.escape(part) for part in parts))
    language = compiled.groupindex.get("language")
    for match in filter(None, map(compiled.fullmatch, paths)):
        stars = tuple(text for at, text in enumerate(match.groups(), 1) if at != language)
        yield match[0], stars, match[language] if language else ""
