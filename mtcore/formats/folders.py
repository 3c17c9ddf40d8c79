"""The files of a folder of documents, each with its name there."""

import os
import re
from collections.abc import Iterator

from mtcore.inputs.inputs import expand_inputs, file_name, is_output
from storage.artifacts.artifact import DATA_FOLDER
from storage.fs import files

# Readers of corpora skip names that start with _, so reviewed translations can be trained on.
EDITED = "_edited"
_OWN_NAMES = re.compile(rf"{EDITED}|_manifest-\d+\.json|{DATA_FOLDER.pattern}")


def named_files(given: str) -> Iterator[tuple[str, str]]:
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
