"""A stored grammar: its parser, and its export."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mtcore.formats.sheets import Row, sheet_exports, tsv_line
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, Rows, concatenate

if TYPE_CHECKING:
    from mtcore.toolkit.parse.parser import Parser

KIND = "grammar"
VERSION = 1


def load_parser(url: str) -> "Parser":
    return read_parser(Artifact.open(url, KIND, VERSION))


def read_parser(artifact: Artifact) -> "Parser":
    from mtcore.toolkit.parse.pcfg import compile_parser

    rows = concatenate(list(artifact.table("rules").scan()))
    return compile_parser(rows["key"], rows["probability"])


def entries(artifact: Artifact, key: str) -> list[str]:
    """The rules that rewrite the symbol `key`."""
    low, high = (Ragged.of_strings([f"rule\t{key}{end}", f"word\t{key}{end}"]) for end in "\t\n")
    return list(map(tsv_line, _fields(artifact.table("rules").between(low, high).in_order().rows)))


def _rows(artifact: Artifact) -> Iterator[Row]:
    yield "kind", "parent", "children", "probability"
    for rows in artifact.table("rules").scan():
        yield from _fields(rows)


def _fields(rows: Rows) -> Iterator[Row]:
    for key, probability in zip(
        rows["key"].to_strings(), rows["probability"].tolist(), strict=True
    ):
        yield *key.split("\t"), probability


EXPORTS = sheet_exports(_rows)
