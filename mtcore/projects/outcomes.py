"""The "documents" artifact: what each translation in an output folder was made from.

A run notes each file in a journal before it writes it. So after a kill the next run still tells
its own translations from a person's.
"""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import fingerprint
from storage.artifacts.output import whole_builds
from storage.errors import MtflowsError
from storage.fs import files

KIND = "documents"
VERSION = 2
JOURNAL = ".mtflows-journal"
_RECORDS = "_files.json"


class Outcome(NamedTuple):
    """How one file fared. The fields after `detail` are of its last translation, if it has one."""

    name: str
    status: Literal["translated", "unchanged", "failed", "skipped", "kept", "removed", "noted"]
    detail: str
    made_from: str = ""  # covers the source's bytes, and all that translated it
    written: str = ""  # a hash of the translation
    source: str = ""
    out: str = ""  # where the output folder lay
    own_messages: list[str] | None = None  # hashes of the system's, in a file of messages
    is_shared: bool = False  # whether such a file has a person's too
    counts: Mapping[str, Mapping[str, int]] | None = None  # of origins, flags and what was left

    def has_lost_its_source(self, out: str) -> bool:
        """Only if that is sure. A project may have been moved as a whole."""
        if not self.source or files.is_web(self.source) or "***" in self.source:
            return False
        places = {self.source}
        if all(map(files.is_local, (self.source, self.out, out))):
            places.add(posixpath.normpath(f"{out}/{posixpath.relpath(self.source, self.out)}"))
        try:
            return not any(map(files.exists, places))
        except MtflowsError:
            return False


def outcomes(artifact: Artifact) -> list[Outcome]:
    return [Outcome(**each) for each in json.loads(files.read_bytes(artifact.data(_RECORDS)))]


def own_files(artifact: Artifact) -> list[str]:
    """The names of the translations that are there."""
    names = (each.name for each in outcomes(artifact) if each.written)
    return [name for name in names if files.exists(files.join(artifact.url, name))]


def store(draft: Draft, found: Iterable[Outcome]) -> None:
    files.write_bytes(draft.data(_RECORDS), json.dumps([x._asdict() for x in found]).encode())


def note(out: str, outcome: Outcome) -> None:
    url = files.join(out, JOURNAL, fingerprint(outcome.name, outcome.written)[:32])
    files.write_bytes(url, json.dumps(outcome._asdict()).encode())


def earlier_outcomes(out: str) -> dict[str, list[Outcome]]:
    """By name: that of the last finished run, and then any of runs that were killed since."""
    newest, journal = next(iter(whole_builds(out).items()), None), files.join(out, JOURNAL)
    try:
        found = outcomes(Artifact(out, *newest)) if newest else []
    except (FileNotFoundError, ValueError):
        found = []
    for name in files.sizes(journal):
        try:
            found.append(Outcome(**json.loads(files.read_bytes(files.join(journal, name)))))
        except ValueError:
            continue  # A power cut may leave it empty.
    by_name: dict[str, list[Outcome]] = {}
    for each in found:
        if each.written:
            by_name.setdefault(each.name, []).append(each)
    return by_name


def _lines(artifact: Artifact) -> Iterator[bytes]:
    for outcome in outcomes(artifact):
        fields = (re.sub(r"\s", " ", field) for field in outcome[:3])
        yield ("\t".join(fields) + "\n").encode(errors="surrogateescape")


EXPORTS = {"tsv": _lines}
