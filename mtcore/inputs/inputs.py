"""What a path or a URL means as an input: which files it names, and what their names say.

- A name that exists is taken literally. Otherwise `*`, `?`, `[a-c]`, `{a,b}` and `**` match.
- A folder stands for the files below it, in order of their names.
- Folders and wildcards skip names that start with `_` or `.`, and the outputs of earlier runs.
  A pattern that matches nothing else, such as `runs/*/part-*`, does read those outputs.
- An HTTP URL is one file, and is sent as it was given.
"""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote, urlsplit

from storage.artifacts import folders
from storage.artifacts.artifact import DATA_FOLDER, Artifact
from storage.artifacts.manifest import read_manifests
from storage.errors import InputError
from storage.fs import files

PACKED = ("gz", "tgz", "bz2", "xz", "zst", "zip", "tar")
_HIDDEN = ("_", ".")
_WILD = re.compile(r"[*?[]")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_CHAINED = re.compile(r"(.*?://.*?)(::.*)")


def expand_inputs(inputs: Sequence[str]) -> list[str]:
    """The files that paths, folders and patterns name. Each input gives a file at most once."""
    return [file for url in inputs for file in _expand(files.absolute(url))]


def stored_bytes(inputs: Sequence[str]) -> int:
    """The size of the files that `inputs` name, as far as it is known without reading them."""
    return sum(files.size(url) for url in expand_inputs(inputs) if not files.is_web(url))


def is_output(url: str) -> bool:
    """Whether `url` is a folder that a run wrote."""
    return not files.is_web(url) and _is_folder(url) and folders.is_ours(url)


def file_name(url: str) -> str:
    """The name of a file, without the query of a URL or the archive that it lies in."""
    path = unquote(urlsplit(url).path) if files.is_web(url) else _links(url)[0]
    return path.rpartition("/")[2]


def last_suffix(url: str) -> str:
    return os.path.splitext(file_name(url))[1][1:].lower()


def suffix_of(url: str) -> str:
    """The suffix that tells a file's format: "tmx" for `Memory.TMX.gz?download=true`."""
    suffixes = file_name(url).lower().split(".")[:0:-1]
    return next((suffix for suffix in suffixes if suffix not in PACKED), "")


def _expand(url: str) -> list[str]:
    if files.is_web(url):
        return [url]
    with files.naming("read", url):
        if files.exists(url):
            return list(_files_at(url, set()))
        if not (_WILD.search(url) or _BRACES.search(url)):
            raise InputError(f"{url} does not exist.")
        for outputs in (False, True):
            matches = {match for each in _alternatives(url) for match in _glob(each, outputs)}
            walked: set[str] = set()
            found = [file for match in sorted(matches) for file in _files_at(match, walked)]
            if found:
                return list(dict.fromkeys(found))
    raise InputError(f"No file matches {url}.")


def _files_at(url: str, walked: set[str]) -> Iterator[str]:
    if not _is_folder(url):
        yield url
    # A link may lead back to a folder above it.
    elif (real := os.path.realpath(url) if files.is_local(url) else url) not in walked:
        walked.add(real)
        entries = list(_visible(url, "*", outputs=False))
        if folders.is_ours(url) and (builds := read_manifests(url)):
            # An output is the files that lie beside its manifest, or else its stream.
            entries = [each for each in entries if not DATA_FOLDER.fullmatch(file_name(each[0]))]
            stream = Artifact(url, *next(iter(builds.items()))).text or []
            entries = entries or [(part.url, False) for part in stream]
        for child, is_folder in entries:
            yield from _files_at(child, walked) if is_folder else [child]


def _visible(folder: str, pattern: str, outputs: bool) -> Iterator[tuple[str, bool]]:
    """What `pattern` matches in a folder, each with whether it is a folder too."""
    for name, is_folder in sorted(files.children(folder).items()):
        hidden = name.startswith(_HIDDEN) and name[0] != pattern[0]
        if not hidden and fnmatch.fnmatchcase(name, pattern):
            url = _child(folder, name)
            is_folder = is_folder or (files.is_local(url) and os.path.isdir(url))
            if outputs or not (is_folder and folders.is_ours(url)):
                yield url, is_folder


def _alternatives(pattern: str) -> list[str]:
    if not (braces := _BRACES.search(pattern)):
        return [pattern]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    return [each for word in braces[1].split(",") for each in _alternatives(before + word + after)]


def _glob(pattern: str, outputs: bool) -> Iterator[str]:
    # In a chained URL, such as zip://*.en::corpus.zip, the pattern is that of the first link.
    inner, outer = _links(pattern)
    if wild := _WILD.search(inner):
        cut = inner.rfind("/", 0, wild.start()) + 1
        yield from _matches(inner[:cut] + outer, inner[cut:].split("/"), outputs)
    elif files.exists(pattern):
        yield pattern


def _matches(url: str, steps: list[str], outputs: bool) -> Iterator[str]:
    if not steps or steps == ["**"]:
        yield url
    elif not _is_folder(url):
        return
    elif files.exists(literal := _child(url, steps[0])):
        yield from _matches(literal, steps[1:], outputs)
    elif steps[0] == "**":
        yield from _matches(url, steps[1:], outputs)
        for child, is_folder in _visible(url, "*", outputs):
            # As in a shell, `**` follows no links.
            if is_folder and not os.path.islink(child):
                yield from _matches(child, steps, outputs)
    else:
        for child, _ in _visible(url, steps[0], outputs):
            yield from _matches(child, steps[1:], outputs)


def _child(folder: str, name: str) -> str:
    inner, outer = _links(folder)
    return inner + "/" * (not inner.endswith("/")) + name + outer


def _links(url: str) -> tuple[str, str]:
    """A URL up to the end of its own path, and the chain of those that it lies in."""
    chained = None if files.is_local(url) else _CHAINED.fullmatch(url)
    return (chained[1], chained[2]) if chained else (url, "")


def _is_folder(url: str) -> bool:
    filesystem, path = files.locate(url)
    with files.naming("read", url):
        return bool(filesystem.isdir(path))
