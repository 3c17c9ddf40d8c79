"""The documents that some inputs name, and the name of each one's translation."""

import os
import re
from collections.abc import Iterator, Sequence

from mtcore.formats.table import THAT_WORK, is_document
from mtcore.inputs.inputs import expand_inputs, file_name, is_output
from storage.artifacts import folders
from storage.artifacts.artifact import DATA_FOLDER
from storage.errors import InputError, UsageError
from storage.fs import files

# Readers of corpora skip names that start with _, so reviewed translations can be trained on.
EDITED = "_edited"
_OWN_NAMES = re.compile(rf"{EDITED}|_manifest-\d+\.json|{DATA_FOLDER.pattern}")


def named_documents(inputs: Sequence[str], out: str) -> tuple[dict[str, str], list[str]]:
    """Each document's URL by its name in the output, and the names of a folder's other files."""
    documents: dict[str, str] = {}
    others = []
    for given in inputs:
        if folders.is_within(given, out):
            raise UsageError(f"--input {given} lies in --out. Choose another folder for --out.")
        for name, url in _files(given):
            if url != given and not is_document(url):
                others.append(name)
            elif documents.setdefault(name, url) != url:
                raise UsageError(
                    f"{documents[name]} and {url} would both be written to {name}. "
                    "Give a folder that holds them both, or translate them in two runs."
                )
    if not documents:
        raise InputError(f"{', '.join(inputs)} holds no document. {THAT_WORK}")
    return documents, others


def _files(given: str) -> Iterator[tuple[str, str]]:
    """A name is the path below the folder, or below the part of a pattern that has no wildcard."""
    if not files.is_web(given) and files.children(given):
        yield from _below(given, "", set())
        return
    root = re.split(r"[*?[{]", given)[0].rpartition("/")[0] + "/"
    for url in expand_inputs([given]):
        yield file_name(url) if url == given else url.removeprefix(root), url


def _below(folder: str, prefix: str, above: set[str]) -> Iterator[tuple[str, str]]:
    """Unlike a corpus, a site has files such as _index.md and _locales/, so those count."""
    is_ours = is_output(folder)
    for name, is_folder in sorted(files.children(folder).items()):
        if is_ours and _OWN_NAMES.fullmatch(name):
            continue
        url = files.join(folder, name)
        is_link = files.is_local(url) and os.path.islink(url)
        if name.startswith(".") or (is_link and os.path.realpath(url) in above):
            continue
        if not (is_folder or (is_link and os.path.isdir(url))):
            yield prefix + name, url
        elif not is_output(url):
            yield from _below(url, f"{prefix}{name}/", above | {os.path.realpath(folder)})
