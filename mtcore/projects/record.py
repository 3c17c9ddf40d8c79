"""The record that `localize` keeps in a project, for the formats that cannot mark a translation.

It says which translations are a machine's, and which source each translation was made for. It
holds hashes and no texts. Each line stands alone, so that branches can be merged line by line.
"""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import xxhash

from mtcore.projects.tree import Tree
from storage.errors import InputError, check_version
from storage.fs import files

NAME = ".mtflows-record.jsonl"
VERSION = 1
_ABOUT = (
    "Written by mtflows localize. Commit it. To approve a translation as it is, delete its line."
)
_TEXT_LETTERS, _SOURCE_LETTERS = 7, 3
# A file's approved translations take several lines if there are more than this.
_ON_ONE_LINE = 500
# A tag's number follows the source, and line ends follow the checkout.
_UNSTEADY = re.compile(r"(?<=[<{/][gx])\d+|\r(?=\n)")


def _hash(letters: int, *texts: str) -> str:
    data = _UNSTEADY.sub("", "\0".join(texts)).encode(errors="surrogatepass")
    return base64.urlsafe_b64encode(xxhash.xxh3_64_digest(data))[:letters].decode()


def text_hash(*texts: str) -> str:
    return _hash(_TEXT_LETTERS, *texts)


def source_hash(text: str) -> str:
    return _hash(_SOURCE_LETTERS, text)


class Note(NamedTuple):
    """Of one translation. `text` hashes it with its key, and `pair` with its source.

    With the `origin` "person", it is one whose source has changed.
    """

    key: str
    origin: str
    confidence: int
    flags: list[str]
    text: str
    source: str
    pair: str = ""


@dataclass
class FileRecord:
    """Both go by the hash of a translation with its key. `approved` gives that of its source."""

    notes: dict[str, Note] = field(default_factory=dict)
    approved: dict[str, str] = field(default_factory=dict)

    def lines(self, path: str) -> Iterator[str]:
        for note in sorted(self.notes.values()):
            yield _line([path, *note])
        hashes = sorted(text + source for text, source in self.approved.items())
        for _, own in groupby(hashes, lambda each: len(hashes) > _ON_ONE_LINE and each[0]):
            yield _line([path, "".join(own)])


Record = dict[str, FileRecord]


def _line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"


def _stored(tree: Tree) -> bytes:
    with files.naming("read", NAME):
        return files.read_bytes(tree.url(NAME)) if tree.check(NAME) else b""


def read_record(tree: Tree) -> Record:
    record: Record = {}
    if tree.is_linked(NAME):
        raise InputError(f"{tree.url(NAME)} is a link. Put the record itself there, or remove it.")
    for number, line in enumerate(_stored(tree).splitlines(), 1):
        try:
            if line.strip():
                _add(record, json.loads(line), tree)
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError(
                f"{tree.url(NAME)}, line {number:,} is damaged. After a merge conflict, keep the "
                "lines of both sides and remove the markers. Otherwise restore the file, since "
                "without it a machine's translations would count as approved."
            ) from None
    return record


def _add(record: Record, value: Any, tree: Tree) -> None:
    width = _TEXT_LETTERS + _SOURCE_LETTERS
    match value:
        case {"version": int(version)}:
            check_version(tree.url(NAME), version, VERSION)
        case [str(path), str(hashes)] if len(hashes) % width == 0:
            found = re.findall(f"(.{{{_TEXT_LETTERS}}})(.{{{_SOURCE_LETTERS}}})", hashes)
            record.setdefault(path, FileRecord()).approved.update(found)
        case [str(path), str(), str(), int(), [*flags], str(text), str(), str()]:
            note = Note(*value[1:])._replace(flags=list(map(str, flags)))
            record.setdefault(path, FileRecord()).notes[text] = note
        case _:
            raise ValueError


def write_record(tree: Tree, record: Record) -> None:
    """Only if it changes. A project whose formats all mark their drafts gets none."""
    lines = [line for path in sorted(record) for line in record[path].lines(path)]
    text = "".join([_line({"version": VERSION, "about": _ABOUT}), *lines])
    data, stored = text.encode(errors="backslashreplace"), _stored(tree)
    if (lines or stored) and data != stored.replace(b"\r\n", b"\n"):
        files.write_bytes(tree.url(NAME), data, durable=True)
