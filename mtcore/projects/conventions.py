"""Find a project's sources and translations by the conventions of each ecosystem."""

import bisect
import posixpath
import re
from collections.abc import Iterator, Sequence

from mtcore.formats.naming import Place, language_of, language_places
from mtcore.formats.table import format_of, is_document
from mtcore.projects.layouts import FileSet, sets_by_pattern, source_member
from mtcore.projects.tree import Tree
from mtcore.text.languages import parse, same_language

# Others' code, what a build makes, test data, and the listings of stores, whose texts have limits.
_NOT_OURS = re.compile(
    r"(?:^|/)(?:vendor|Pods|Carthage|third[-_]party|site-packages|build|dist|target|obj|_site"
    r"|_build|testdata|fixtures|[^/]+\.framework|fastlane|play/(?:listings|release-notes))/"
)
_DOCUSAURUS = [
    f"{source}/**/*.{suffix} -> i18n/{{language}}/docusaurus-plugin-content-{target}/**/*.{suffix}"
    for source, target in [("docs", "docs/current"), ("blog", "blog"), ("src/pages", "pages")]
    for suffix in ("md", "mdx")
]
# How the translations of a default file, which has no language in its name, are named.
_BESIDE_A_DEFAULT = re.compile(
    r"_\{language\}\.(?:properties|arb|ts)$|(?:\.nls\.|/README[-_]|^README[-_])\{language\}\.\w+$"
    r"|\.\{language\}\.(?:resx|xlf|xliff|md|markdown|mdx|html|docx|odt|srt|vtt)$"
)
# Default files that are surely for translation, even with none beside them yet.
_DEFAULTS = {
    r"(.*\bvalues)(/(?:\w+_)?(?:strings|plurals)(?!\w*no_?t_?trans)\w*\.xml)": (r"\1-", "android"),
    r"((?:.*/)?)Base(\.lproj/[^/]+\.strings(?:dict)?)": (r"\1", "apple"),
    r"((?:.*/)?(?:Resources|Strings|messages))(\.resx|\.xlf)": (r"\1.", "name"),
    r"((?:.*/)?(?:[Mm]essages|strings))(\.properties)": (r"\1_", "name"),
}
_MANY_LANGUAGES = 10
_HEADER_BYTES = 1 << 16
_OWN_LANGUAGE = re.compile(
    r'^"Language: *([\w@.-]+)|(?:\btarget-language|\btrgLang|<TS\b[^>]*\slanguage)=["\']([\w@-]+)',
    re.MULTILINE,
)
_XCODE_LANGUAGE = re.compile(
    r'"([\w-]+)"\s*:\s*\{\s*"(?:stringUnit|variations|substitutions)"\s*:\s*\{'
)


def own_language(data: bytes) -> str | None:
    """The language that the header of a bilingual file names."""
    match = _OWN_LANGUAGE.search(data[:_HEADER_BYTES].decode(errors="ignore").replace("\0", ""))
    return parse(match[1] or match[2]) if match else None


def _named_in(tree: Tree, path: str) -> str | None:
    return own_language(tree.start_of(path, _HEADER_BYTES))


def sets_by_convention(tree: Tree, listed: Sequence[str], source_lang: str) -> list[FileSet]:
    paths = sorted(path for path in listed if _may_be_ours(tree, path))
    sets, known = list(_docusaurus(paths, source_lang)), set(paths)
    taken = {path for own in sets for path in (own.source, *own.members)}
    templates = [path for path in paths if path.endswith(".pot")]
    for group in _groups(paths):
        place = group[0]
        members = {"".join(each[:3]): each.tag for each in group}
        own = FileSet(place.before, place.after, place.style, family=_family(place))
        if len(members) >= _MANY_LANGUAGES and own.style != "android" and own.format.kind != "page":
            members |= _in_rare_languages(own, paths)
        own.members = {path: tag for path, tag in members.items() if path not in taken}
        in_source = source_member(own, source_lang)
        if own.format.kind == "bilingual":
            if own.members and not _is_named_for_languages(tree, own):
                continue
            own.source = _template(tree, own, place, templates, known)
        else:
            own.source = _source(tree, own, place, in_source, known)
        if own.source not in taken and (own.source or own.format.kind == "bilingual"):
            taken |= {in_source, own.source, *own.members} - {None}
            sets += [own] if own.source or own.members else []
    sets = _without_chance_folders(sets, paths)
    return sets + list(_further(tree, sets, [x for x in paths if x not in taken], source_lang))


def _may_be_ours(tree: Tree, path: str) -> bool:
    """A folder such as build is a section like any other, below that of a language."""
    if not is_document(path):
        return False
    if (match := _NOT_OURS.search(path)) and not language_places(path[: match.start() + 1]):
        return False
    if path.endswith(".ts"):
        return b"<TS" in tree.start_of(path, 1000)
    if path.endswith(".xml"):
        return bool(re.search(r"(?:^|/)values[^/]*/[^/]+$", path))
    return True


def _docusaurus(paths: Sequence[str], source_lang: str) -> Iterator[FileSet]:
    found = (re.match(r"((?:.*/)?)i18n/[^/]+/docusaurus-plugin-content-", path) for path in paths)
    for site in sorted({match[1] for match in found if match}):
        for pattern in _DOCUSAURUS:
            given = site + pattern.replace("-> ", f"-> {site}")
            yield from sets_by_pattern(given, paths, source_lang)


def _groups(paths: Sequence[str]) -> list[list[Place]]:
    """Paths that differ only in a language. Those with the most languages are first."""
    groups: dict[tuple[str, str], list[Place]] = {}
    for path in paths:
        for place in [] if path.endswith((".pot", ".xcstrings")) else language_places(path):
            # Plain text that is named for its language is more often a list of words.
            is_list = place.style == "name" and path.endswith((".txt", ".text"))
            if not is_list and (place.style == "android") == path.endswith(".xml"):
                groups.setdefault((place.before, place.after), []).append(place)
    return sorted(groups.values(), key=lambda group: -len({x.tag.split("-")[0] for x in group}))


def _in_rare_languages(own: FileSet, paths: Sequence[str]) -> dict[str, str]:
    """Among many languages, any code is one, but for those of private use, such as qqq."""
    first = bisect.bisect_left(paths, own.before)
    below = paths[first : bisect.bisect_left(paths, own.before + "\uffff")]
    tags = {x: language_of(own.written(x), is_sure=True) for x in below if x.endswith(own.after)}
    return {path: tag for path, tag in tags.items() if tag and not re.match("q[a-t][a-z]", tag)}


def _family(place: Place) -> str:
    if place.style != "name":
        return place.before
    return f"{posixpath.dirname(place.before)}/*{place.after}"


def _source(
    tree: Tree, own: FileSet, place: Place, in_source: str | None, known: set[str]
) -> str | None:
    has_default = place.style in ("android", "apple") or bool(_BESIDE_A_DEFAULT.search(own.pattern))
    if place.style == "folder":
        has_default = own.format.kind == "page" and not in_source
    if not (has_default and place.bare in known):
        return in_source
    # Of a default file and one for the source language, one is often empty or holds exceptions.
    if in_source and tree.size(in_source) > tree.size(place.bare):
        return in_source
    own.is_guess = True
    return place.bare


def _is_named_for_languages(tree: Tree, own: FileSet) -> bool:
    """A lone file such as id/app.po may name another language in its header."""
    (path, tag), *others = own.members.items()
    return bool(others) or (_named_in(tree, path) or tag).split("-")[0] == tag.split("-")[0]


def _template(
    tree: Tree, own: FileSet, place: Place, templates: Sequence[str], known: set[str]
) -> str | None:
    if not own.after.endswith(".po"):
        is_default = place.bare in known and _BESIDE_A_DEFAULT.search(own.pattern)
        is_open = is_default and (own.after != ".ts" or not _named_in(tree, place.bare))
        return place.bare if is_open else None
    folder, domain = own.before.rpartition("/")[0], posixpath.basename(place.bare)[:-3]
    near = [path for path in templates if path.startswith(f"{folder}/" * bool(folder))]
    if domain:
        own_part = own.after.replace("/LC_MESSAGES", "") if place.style == "folder" else ""
        near = [path for path in near if posixpath.basename(path) == f"{domain}.pot"]
        near = [
            path for path in near if f"/{path.replace('/LC_MESSAGES', '')}".endswith(own_part + "t")
        ]
        near = [path for path in near if path.count("/") <= own.pattern.count("/")]
    else:
        near = [path for path in near if posixpath.dirname(path) == folder]
    return near[0] if len(near) == 1 else None


def _without_chance_folders(sets: list[FileSet], paths: Sequence[str]) -> list[FileSet]:
    """A folder such as docs/it is a translation of docs only if most of its pages are there too."""
    paired = {path for own in sets for path in own.members}
    verdicts: dict[str, bool] = {}
    for own in sets:
        for path in list(own.members) if own.is_guess and own.style == "folder" else ():
            if (folder := f"{own.before}{own.written(path)}/") not in verdicts:
                below = [each in paired for each in paths if each.startswith(folder)]
                verdicts[folder] = 2 * sum(below) > len(below)
            if not verdicts[folder]:
                del own.members[path]
    return [own for own in sets if own.members or not own.is_guess]


def _further(
    tree: Tree, sets: Sequence[FileSet], paths: Sequence[str], source_lang: str
) -> Iterator[FileSet]:
    """Files whose paths name no language: sources with no translation yet, and catalogues."""
    sites = {own.before for own in sets if own.is_guess and own.style == "folder" and own.before}
    folders = {f"{own.before}{own.written(path)}/" for own in sets for path in own.members}
    for path in paths:
        form, folder = format_of(path), path[: path.rfind("/") + 1]
        assert form
        site = next((site for site in sites if path.startswith(site)), None)
        if path.endswith(".xcstrings"):
            yield from _xcode(tree, path)
        elif path.endswith(".pot"):
            is_alone = sum(x.endswith(".pot") and x.startswith(folder) for x in paths) == 1
            after = ".po" if is_alone else f"/LC_MESSAGES/{path[len(folder) : -1]}"
            yield FileSet(folder, after, source=path, family=path, is_guess=True)
        elif form.kind == "bilingual" and (tag := _named_in(tree, path)):
            if not same_language(tag, source_lang):
                yield FileSet(path, "", members={path: tag}, family=path)
        elif site and form.kind == "page" and not path.startswith(tuple(folders)):
            if form.name != "plain text":
                yield FileSet(site, f"/{path[len(site) :]}", "folder", path, family=site)
        else:
            yield from _default(path)


def _default(path: str) -> Iterator[FileSet]:
    for pattern, (before, style) in _DEFAULTS.items():
        if match := re.fullmatch(pattern, path):
            own = FileSet(match.expand(before), match[2], style, path)  # type: ignore[arg-type]
            own.family, own.is_guess = own.before, True
            yield own


def _xcode(tree: Tree, path: str) -> Iterator[FileSet]:
    """A set for each language of the catalogue, and one with none, for languages that are new."""
    text = tree.start_of(path, min(tree.size(path), 1 << 26)).decode(errors="ignore")
    source = re.search(r'"sourceLanguage"\s*:\s*"([\w-]+)"', text)
    yield FileSet(path, "", family=path, source=path)
    for written in sorted({*_XCODE_LANGUAGE.findall(text)} - {source and source[1]}):
        # Plural forms and devices have the same shape as languages.
        if tag := language_of(written):
            yield FileSet(path, "", members={path: tag}, family=path)
