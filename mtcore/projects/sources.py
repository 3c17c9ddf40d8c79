"""The documents that some inputs name, and the name of each one's translation."""

from collections.abc import Sequence

from mtcore.formats.folders import named_files
from mtcore.formats.table import THAT_WORK, is_document
from storage.artifacts import folders
from storage.errors import InputError, UsageError


def named_documents(inputs: Sequence[str], out: str) -> tuple[dict[str, str], list[str]]:
    """Each document's URL by its name in the output, and the names of a folder's other files."""
    documents: dict[str, str] = {}
    others = []
    for given in inputs:
        if folders.is_within(given, out):
            raise UsageError(f"--input {given} lies in --out. Choose another folder for --out.")
        for name, url in named_files(given):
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
