"""What a run's page offers: the first lines of its result, and links to all of it.

A link names a record in Prefect's home. The record holds the run's report, and says which artifact
the run wrote. So no link leads to any other file, or to the result of a later run.
"""

import contextlib
import json
import logging
import os
import sys
from pathlib import Path
from typing import NamedTuple

from flows import kinds
from flows.cli.summary import Summary
from flows.prefect.environment import prefect_home
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint
from storage.errors import MtflowsError, redact

ROUTE = "/results"
# Where the links lead, if that is not the Prefect server itself.
ADDRESS_VARIABLE = "MTFLOWS_RESULTS_URL"

_RECORD, _REPORT = "result.json", "report.html"
_PREVIEW_LINES, _PREVIEW_BYTES = 20, 8000
_PREVIEW_PIECES = 8
_SUFFIXES = {
    "arpa": "arpa",
    "json": "json",
    "jsonl": "jsonl",
    "kenlm": "binary",
    "parquet": "parquet",
    "spreadsheet": "csv",
    "tmx": "tmx",
    "tsv": "tsv",
}
_VERSION = 2
_ZIP = ".zip"


class Link(NamedTuple):
    title: str
    url: str


def preview(artifact: Artifact) -> str:
    """The first lines that `export` would print, if they are text."""
    start = b""
    with contextlib.suppress(MtflowsError, OSError):
        for export in list(kinds.exports(artifact).values())[:1]:
            for piece, _ in zip(export(artifact), range(_PREVIEW_PIECES), strict=False):
                start += memoryview(piece)[:_PREVIEW_BYTES].tobytes()
                if len(start) >= _PREVIEW_BYTES or start.count(b"\n") > _PREVIEW_LINES:
                    break
    lines = start[:_PREVIEW_BYTES].decode(errors="replace").rstrip("\n").split("\n")
    more = len(lines) > _PREVIEW_LINES or len(start) >= _PREVIEW_BYTES
    return "" if b"\0" in start else "\n".join([*lines[:_PREVIEW_LINES], *["…"] * more])


def publish(summary: Summary) -> list[Link]:
    """Record the result, and give the links to it."""
    if (artifact := summary.artifact) is None:
        return []
    titles = {_REPORT: "Open the report"} if summary.report else {}
    formats = {}
    # A URL's password is not stored, and so its result cannot be read later.
    url = redact(artifact.url)
    for name, title, form in _downloads(artifact) if url == artifact.url else ():
        titles[name], formats[name] = title, form
    record = {"url": url, "fingerprint": _contents(artifact), "formats": formats}
    identity = fingerprint(record, summary.report)[:32]
    try:
        _records().mkdir(0o700, exist_ok=True)
        (folder := _records() / identity).mkdir(exist_ok=True)
        (folder / _RECORD).write_text(json.dumps({"version": _VERSION, **record}))
        if summary.report:
            (folder / _REPORT).write_bytes(summary.report.encode(errors="replace"))
    except OSError as error:
        logging.getLogger("mtflows").warning("This run's page has no links: %s", error)
        return []
    address = f"{os.environ.get(ADDRESS_VARIABLE, '')}{ROUTE}/{identity}"
    return [Link(title, f"{address}/{name}") for name, title in titles.items()]


def _downloads(artifact: Artifact) -> list[tuple[str, str, str]]:
    """Each file's name, title and format."""
    found = []
    for form in kinds.exports(artifact):
        stem = artifact.kind if form in ("text", *_SUFFIXES) else form
        name = f"{stem}.{_SUFFIXES.get(form, 'txt')}"
        if _has_contents(artifact, form):
            found.append((name, f"Download {name}", form))
    own, name = kinds.own_files(artifact), artifact.kind + _ZIP
    if own:
        found.insert(0, (name, "Download the files as zip", _ZIP))
    # A version of a system keeps its models in a folder beside its own.
    elif own is None and not any(
        part["path"].startswith("..") for part in artifact.manifest["parts"].values()
    ):
        found.append((name, "Download the whole folder as zip", _ZIP))
    return found


def _has_contents(artifact: Artifact, form: str) -> bool:
    """Whether this export applies to this artifact, and is not empty."""
    if form == "kenlm":
        return True  # Every model has one, and its first piece is the whole file.
    try:
        pieces = kinds.exports(artifact)[form](artifact)
        return any(b"<seg" in piece if form == "tmx" else len(piece) for piece in pieces)
    except MtflowsError:
        return False


def find(identity: str, name: str) -> Path | list[str] | None:
    """A stored file, or the arguments with which Python prints it."""
    folder = _records() / identity
    if name == _REPORT or not folder.is_dir():
        return folder / _REPORT if (folder / _REPORT).exists() else None
    record = json.loads((folder / _RECORD).read_text())
    if _contents(Artifact.open(record["url"], None, sys.maxsize)) != record["fingerprint"]:
        raise MtflowsError(
            f"A later run has replaced this result in {record['url']}. Download it from that "
            "run's page, or run this one again with another output folder."
        )
    if record["version"] == 1:
        record["formats"] = {
            file: _ZIP if file.endswith(_ZIP) else command[-1]
            for file, command in record["commands"].items()
        }
    if (form := record["formats"].get(name)) == _ZIP:
        return ["-m", "flows.prefect.ui.archive", record["url"]]
    return form and ["-m", "flows", "export", record["url"], "--format", form]


def _contents(artifact: Artifact) -> str:
    """A flow that runs anew each time may say that its files are the same as before."""
    return artifact.statistics.get("contents", artifact.fingerprint)


def _records() -> Path:
    return prefect_home() / "mtflows-results"
