"""The files that each language of a project has, and those that it should have."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import langcodes

from mtcore.formats.table import Format
from mtcore.projects.conventions import sets_by_convention
from mtcore.projects.layouts import LANGUAGE, FileSet, sets_by_pattern
from mtcore.projects.tree import Tree
from mtcore.text.languages import best_match, parse, same_language
from storage.errors import InputError


class Target(NamedTuple):
    """A translation, which may not exist yet. With no `source`, it holds its own.

    `tag` is its language as this file's ecosystem calls it. `wording` is a catalogue in the source
    language, which has the texts for sources that are only keys.
    """

    path: str
    source: str | None
    tag: str
    format: Format
    wording: str | None = None


class Found(NamedTuple):
    """`layouts` describe what was found, and `skipped` says why each of some files is not used."""

    targets: dict[str, list[Target]]
    layouts: list[str]
    skipped: dict[str, str]


def find_targets(
    tree: Tree,
    source_lang: str,
    wanted: Sequence[str] = (),
    patterns: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Found:
    """For the `wanted` languages, or else for all that the project has."""
    paths = tree.walk(exclude, obeys_git=not patterns)
    sets = [] if patterns else sets_by_convention(tree, paths, source_lang)
    for pattern in patterns:
        if not (matched := sets_by_pattern(pattern, paths, source_lang)):
            raise InputError(
                f"--files '{pattern}' matches no file in {source_lang}. Check it and "
                f"--source-lang, or name the source: 'SOURCE -> {pattern}'."
            )
        sets += matched
    names = _language_names(sets)
    chosen = {_chosen(tag, names) for tag in wanted}
    languages = chosen or {name for name in names.values() if not same_language(name, source_lang)}
    found = Found({}, [], dict.fromkeys(tree.links_out, "a link out of the project"))
    layouts, seen, spellings = Counter[tuple[str, str]](), set(), _spellings(sets, names)
    for own in sets:
        tags = {path: tag for path, tag in own.members.items() if names[tag] in languages}
        new = [] if not own.source else sorted(languages - {names[x] for x in own.members.values()})
        targets = [(names[tag], path, tag) for path, tag in tags.items()]
        targets += _new_files(own, new, spellings, bool(chosen))
        for name, path, tag in targets:
            if reason := _objection(tree, own, path, tag, is_named=bool(chosen)):
                found.skipped.update({path: reason} if path in tags else {})
            elif (path, name) not in seen:
                seen.add((path, name))
                source = own.source if own.source != path else None
                wording = own.in_source if own.format.name in ("PO", "XLIFF") else None
                target = Target(path, source, tag, own.format, wording)
                found.targets.setdefault(name, []).append(target)
                layouts[own.format.name, _layout(own)] += 1
    if not found.targets:
        raise InputError(_nothing_found(tree, source_lang, bool(sets)))
    described = [f"{form}: {where}, {n:,} file(s)" for (form, where), n in sorted(layouts.items())]
    return found._replace(targets=dict(sorted(found.targets.items())), layouts=described)


def _usual(tag: str) -> str:
    """The same for zh-CN and zh-Hans, and for de and de-DE. Projects disagree on what pt is."""
    return langcodes.get(tag).maximize().to_tag() if tag != "pt" and parse(tag) else tag


def _language_names(sets: Sequence[FileSet]) -> dict[str, str]:
    """Tags that mean the same share a system, unless the project has both, as with pt and pt-BR."""
    families: dict[str, set[str]] = {}
    for own in sets:
        families.setdefault(own.family, set()).update(own.members.values())
    counts = Counter(tag for own in sets for tag in own.members.values())
    apart = {
        usual
        for tags in families.values()
        for usual, count in Counter(map(_usual, tags)).items()
        if count > 1
    }
    first: dict[str, str] = {}
    return {
        tag: tag if _usual(tag) in apart else first.setdefault(_usual(tag), tag)
        for tag in sorted(counts, key=lambda tag: (len(tag), tag))
    }


def _chosen(tag: str, names: dict[str, str]) -> str:
    """The project's name for a language that the user asks for. "es" may stand for es-MX."""
    alike = [own for own in names if _usual(own) == _usual(tag)]
    near = best_match(tag, names) if "-" not in tag else None
    return next((names[own] for own in [tag, *alike, near] if own in names), tag)


# For each family and each of its languages: the tag, and how its paths write that.
_Spellings = dict[str, dict[str, tuple[str, str]]]


def _spellings(sets: Sequence[FileSet], names: dict[str, str]) -> _Spellings:
    found: _Spellings = {}
    for own in sets:
        for path, tag in own.members.items():
            found.setdefault(own.family, {})[names[tag]] = tag, own.written(path)
    return found


def _new_files(
    own: FileSet, languages: Sequence[str], spellings: _Spellings, is_named: bool
) -> Iterator[tuple[str, str, str]]:
    """A source gets the languages of its neighbours, and those that the user has named.

    A default file, such as README.md or Android's arrays.xml, may be one that nobody translates.
    """
    known = spellings.get(own.family, {})
    follows = not own.is_guess or own.style in ("folder", "apple") or "strings" in own.after
    follows &= not own.after.endswith("/InfoPlist.strings")
    for name in languages:
        tag, written = known.get(name, (name, None))
        is_asked = is_named and bool(own.members or known or not own.is_guess or not spellings)
        if not own.after:
            yield from [(name, own.before, tag)] * (is_asked and name not in known)
        elif is_asked or (follows and name in known):
            yield name, own.new_path(tag, written), tag


def _objection(tree: Tree, own: FileSet, path: str, tag: str, is_named: bool) -> str:
    """A small file for a region overrides that of its language, whose texts it would hide."""
    exists = path in own.members
    if exists and tree.is_linked(path):
        return "a link"
    language = re.sub(r"-(?:[A-Z]{2}|\d{3})$", "", tag)
    parent = next((x for x, its in own.members.items() if its == language != tag), None)
    if not parent or is_named or own.format.kind == "bilingual" or not same_language(language, tag):
        return ""
    is_small = not exists or 2 * tree.size(path) < tree.size(parent)
    return f"it only overrides {parent}" if is_small else ""


def _layout(own: FileSet) -> str:
    if own.format.kind == "page" and own.after.startswith("/"):
        return f"{own.before}{LANGUAGE}/"
    return own.pattern


def _nothing_found(tree: Tree, source_lang: str, has_sources: bool) -> str:
    if has_sources:
        return f"{tree.root} has no translations yet. Name a language with --target-lang."
    return (
        f"{tree.root} has no files of messages or folders of pages in {source_lang} that follow a "
        "known convention. Give --source-lang, or name them, as with "
        f"--files 'locales/{LANGUAGE}/*.json'."
    )
