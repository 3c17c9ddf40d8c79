"""An artifact's rows as Arrow batches.

A kind's module may have `TABLES`, from a format's name to a function that yields Arrow tables.
Otherwise the rows are the lines of an export, cut into the columns that are listed here.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from flows import kinds
from storage.artifacts.artifact import Artifact
from storage.errors import UsageError

_TEXT, _FLOAT, _INTEGER = pa.string(), pa.float64(), pa.int64()
_NUMBERS = pa.list_(_FLOAT)
_PHRASES = {"source": _TEXT, "target": _TEXT, "scores": _NUMBERS}
# By kind and format: what parts the columns, and their types. Further fields are left out.
_COLUMNS: dict[tuple[str, str], tuple[str, dict[str, Any]]] = {
    ("counts", "counts"): ("\t", {"ngram": _TEXT, "count": _INTEGER}),
    ("phrases", "phrase-table"): (" ||| ", _PHRASES | {"links": _TEXT, "counts": _NUMBERS}),
    ("phrases", "reordering"): (" ||| ", _PHRASES),
    ("alignment", "lexicon"): ("\t", {"source": _TEXT, "target": _TEXT, "probability": _FLOAT}),
    ("classes", "tsv"): ("\t", {"word": _TEXT, "class": _INTEGER}),
    ("glossary", "tsv"): ("\t", {"source": _TEXT, "target": _TEXT}),
    ("documents", "tsv"): ("\t", {"name": _TEXT, "status": _TEXT, "detail": _TEXT}),
}
_NOT_ROWS = ("json", "kenlm", "parquet", "spreadsheet", "tmx", "weights")
_ARPA_ENTRY = r"^(?P<log_probability>[^\t]+)\t(?P<ngram>[^\t]+)\t?(?P<backoff>.*)$"


def batches(artifact: Artifact, name: str | None = None) -> Iterator[pa.RecordBatch]:
    tables = getattr(kinds.module_of(artifact.kind), "TABLES", {})
    exports = {key: each for key, each in kinds.exports(artifact).items() if key not in _NOT_ROWS}
    known = list(tables | exports)
    if (name := name or next(iter(known), "")) not in known:
        remedy = f"Its formats with rows are: {', '.join(known)}." if known else "It has no rows."
        if artifact.parts and not known:
            remedy += f" Take one of its parts: {', '.join(artifact.parts)}."
        raise UsageError(f"{artifact.url} holds an artifact of kind '{artifact.kind}'. {remedy}")
    if name in tables:
        return (batch for table in tables[name](artifact) for batch in table.to_batches())
    lines = _lines(artifact.url, exports[name](artifact))
    if name == "arpa":
        return filter(len, map(_ngrams, lines))
    if (artifact.kind, name) in _COLUMNS:
        return (_cut(each, *_COLUMNS[artifact.kind, name]) for each in lines)
    return (pa.record_batch({"text": each}) for each in lines)


def _lines(url: str, pieces: Iterable[Any]) -> Iterator[pa.Array]:
    """A piece may end within a line."""
    rest = b""
    for piece in pieces:
        whole, end, rest = (rest + memoryview(piece).tobytes()).rpartition(b"\n")
        if end:
            yield _strings(url, whole)
    if rest:
        yield _strings(url, rest)


def _strings(url: str, lines: bytes) -> pa.Array:
    try:
        return pc.split_pattern(pa.array([lines], _TEXT), "\n").flatten()
    except pa.ArrowInvalid:
        raise UsageError(f"{url} has lines that are not UTF-8. Use `mtflows export`.") from None


def _cut(lines: pa.Array, separator: str, types: dict[str, Any]) -> pa.RecordBatch:
    fields, columns = pc.split_pattern(lines, separator), {}
    for place, (name, kind) in enumerate(types.items()):
        column = pc.list_element(fields, place)
        if kind == _NUMBERS:
            # An imported phrase table may have no counts.
            column = pc.split_pattern(_or_null(column), " ")
        columns[name] = column.cast(kind)
    return pa.record_batch(columns)


def _ngrams(lines: pa.Array) -> pa.RecordBatch:
    """The entries among the lines of an ARPA file."""
    entries = pc.extract_regex(lines, _ARPA_ENTRY).drop_null()
    numbers = {
        name: _or_null(entries.field(name)).cast(_FLOAT) for name in ("log_probability", "backoff")
    }
    return pa.record_batch({"ngram": entries.field("ngram"), **numbers})


def _or_null(strings: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(strings, ""), None, strings)
