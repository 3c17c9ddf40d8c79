"""The "cleaned" artifact, and its exports as lines, JSONL, Parquet and Arrow.

Its text is the kept pairs, as `source<TAB>target`. Its streams "source" and "target" have the same
pairs exactly as they were given, "scores" has a line for each input pair, and "dropped" the rest.
If the input was records, "records" has them all, in files of JSONL or Parquet.
"""

import functools
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from mtcore.clean import columns
from mtcore.clean.columns import Piece
from mtcore.clean.verdicts import VERSION
from mtcore.corpus.oneline import from_line
from mtcore.corpus.text import named_stream
from mtcore.formats.tables import records
from storage.artifacts.artifact import Artifact
from storage.artifacts.stream import StreamPart, part_url, read_part

__all__ = ["EXPORTS", "TABLES", "VERSION", "default_format"]

STREAMS = ("source", "target", "scores", "dropped")
SCORE, REASON = "clean_score", "clean_reason"
_PAIR = pa.schema([("source", pa.string()), ("target", pa.string())])


def parts_of(cleaned: Artifact, name: str) -> list[StreamPart]:
    if name == "pairs":
        return cleaned.text or []
    sizes = enumerate(cleaned.arrays("streams")[name].tolist())
    return [StreamPart(part_url(cleaned.data(name), index), *row) for index, row in sizes]


def record_files(cleaned: Artifact) -> list[StreamPart]:
    if not cleaned.statistics.get("records"):
        return []
    arrays, folder = cleaned.arrays("records"), cleaned.data("records")
    rows = enumerate(zip(arrays["is_parquet"].tolist(), arrays["sizes"].tolist(), strict=True))
    return [StreamPart(record_url(folder, at, kind), *sizes) for at, (kind, sizes) in rows]


def record_url(folder: str, index: int, is_parquet: bool) -> str:
    return part_url(folder, index) + (".parquet" if is_parquet else ".jsonl")


def default_format(cleaned: Artifact) -> str:
    return "jsonl" if cleaned.statistics.get("records") == "named" else "pairs"


def tables(cleaned: Artifact, scores: bool = False, dropped: bool = False) -> Iterator[pa.Table]:
    """The kept records, with their `scores` if asked, or the `dropped` ones with their reasons.

    Pairs that came from no record have the fields "source" and "target".
    """
    yield from _tables(cleaned, scores, dropped, _schema(cleaned, scores, dropped))


def _jsonl(cleaned: Artifact, scores: bool = False, dropped: bool = False) -> Iterator[bytes]:
    for piece in pieces(cleaned, scores, dropped):
        is_lines = isinstance(piece, list)
        yield b"".join(line + b"\n" for line in piece) if is_lines else records.json_lines(piece)


def _parquet(cleaned: Artifact, scores: bool = False, dropped: bool = False) -> Iterator[bytes]:
    schema = _schema(cleaned, scores, dropped)
    return records.parquet_pieces(_tables(cleaned, scores, dropped, schema), schema)


def _lines(name: str, cleaned: Artifact) -> Iterator[bytes]:
    for part in parts_of(cleaned, name):
        yield from read_part(part)


def pieces(cleaned: Artifact, scores: bool, dropped: bool) -> Iterator[Piece]:
    """What `tables` gives, in the format in which it came."""
    judged = (line.split("\t") for line in _strings(cleaned, "scores"))
    stored = record_files(cleaned)
    if not stored:
        judged = (fields for fields in judged if (fields[0] == "drop") == dropped)
    for piece in map(_read, stored) if stored else _pairs(cleaned, dropped):
        words, reasons, values = zip(*islice(judged, len(piece)), strict=True)
        rows = np.flatnonzero((np.array(words) == "drop") == dropped)
        added = {SCORE: np.array(values, float)[rows]} if scores or dropped else {}
        added |= {REASON: np.array(reasons)[rows]} if dropped else {}
        if isinstance(piece, list):
            lists = {name: column.tolist() for name, column in added.items()}
            yield [
                records.with_fields(piece[row], {name: each[at] for name, each in lists.items()})
                for at, row in enumerate(rows.tolist())
            ]
        else:
            yield records.with_columns(records.rows_at(piece, rows), added)


def _read(file: StreamPart) -> Piece:
    if file.url.endswith(".parquet"):
        return records.read_parquet(file.url)
    return b"".join(read_part(file)).split(b"\n")[:-1]


def _strings(cleaned: Artifact, name: str) -> Iterator[str]:
    return (line for split in named_stream(cleaned, name).splits for line in split.strings())


def _pairs(cleaned: Artifact, dropped: bool) -> Iterator[pa.Table]:
    if dropped:
        pairs: Iterator[Any] = (line.split("\t")[2:] for line in _strings(cleaned, "dropped"))
    else:
        pairs = zip(*(map(from_line, _strings(cleaned, side)) for side in _PAIR.names), strict=True)
    while batch := list(islice(pairs, 50_000)):
        yield pa.table(list(zip(*batch, strict=True)), schema=_PAIR)


def _schema(cleaned: Artifact, scores: bool, dropped: bool) -> pa.Schema:
    """JSON has none, so all records are read to find it."""
    schemas = [columns.table_of(piece).schema for piece in pieces(cleaned, scores, dropped)]
    schema = columns.common_schema(schemas)
    return schema if schema.names else _PAIR


def _tables(
    cleaned: Artifact, scores: bool, dropped: bool, schema: pa.Schema
) -> Iterator[pa.Table]:
    return (columns.fitted(x, schema) for x in pieces(cleaned, scores, dropped) if len(x))


EXPORTS: dict[str, Any] = {name: functools.partial(_lines, name) for name in ("pairs", *STREAMS)}
EXPORTS |= {"jsonl": _jsonl, "parquet": _parquet}
TABLES = {
    "kept": tables,
    "scored": functools.partial(tables, scores=True),
    "dropped": functools.partial(tables, dropped=True),
}
