"""Documents: the records of JSONL or Parquet files, which each hold a text, or else plain lines."""

import base64
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from mtcore.corpus.text import Text, TextBlock, in_order, scan
from mtcore.corpus.units import Cutting
from mtcore.inputs.digests import file_digest
from mtcore.inputs.inputs import expand_inputs, is_output, suffix_of
from mtcore.inputs.lines import join_lines
from mtcore.inputs.splits import Split, write_split
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint
from storage.columns import Ragged, offsets_of, take
from storage.errors import InputError, UsageError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

PARQUET = "parquet"  # the statistic in which an artifact lists its Parquet files
BLOCK_BYTES = 4 << 20
_PARQUET_MAGIC = b"PAR1"
_MOST_NAMES = 20


class Batch(NamedTuple):
    """Document i has the lines from `firsts[i]` up to `firsts[i + 1]`, and at least one."""

    lines: Ragged
    firsts: np.ndarray
    records: "list[bytes] | pa.Table | None"  # JSON objects, Parquet rows, or none for plain lines

    def kept(self, rows: np.ndarray, gained: Mapping[str, np.ndarray]) -> "np.ndarray | pa.Table":
        """These documents, as lines or as a table. A record gains fields, or has them replaced."""
        if self.records is None:
            return join_lines(take(self.lines, rows))
        if isinstance(self.records, list):
            values = zip(*(column[rows].tolist() for column in gained.values()), strict=True)
            added = (dict(zip(gained, each, strict=True)) for each in values)
            kept = map(_with_fields, (self.records[row] for row in rows.tolist()), added)
            return join_lines(Ragged.of_bytes(kept))
        table = self.records.take(rows)
        table = table.drop_columns([name for name in gained if name in table.column_names])
        for name, column in gained.items():
            table = table.append_column(name, pa.array(column[rows]))
        return table


class _Lines(NamedTuple):
    block: TextBlock
    field: str | None

    def stored_spans(self) -> list[tuple[str, int, int]]:
        return self.block.stored_spans()

    def batches(self) -> Iterator[Batch]:
        lines = self.block.read()
        if self.field is None:
            yield Batch(lines, np.arange(lines.rows + 1), None)
            return
        filled = [(row, line) for row, line in enumerate(lines.to_bytes()) if line.strip()]
        texts = [_text_of(line, self.field, self.block, row) for row, line in filled]
        yield _batch(texts, [line for _, line in filled])


class _RowGroup(NamedTuple):
    url: str
    number: int
    first_row: int
    batch_rows: int
    field: str

    def batches(self) -> Iterator[Batch]:
        with open_parquet(self.url) as file:
            row = self.first_row
            for rows in file.iter_batches(self.batch_rows, [self.number], use_threads=False):
                texts = rows.column(self.field).to_pylist()
                for at, text in enumerate(texts):
                    if not isinstance(text, str):
                        raise _not_text(f"{self.url}, row {row + at + 1:,}", self.field, text)
                row += len(texts)
                yield _batch(texts, pa.Table.from_batches([rows]))


Block = _Lines | _RowGroup


class Documents(NamedTuple):
    name: str
    fingerprint: str
    size: int
    blocks: Callable[[int], list[Block]]  # of about so many bytes
    plain: Text | None  # if the documents are lines


def scan_documents(
    engine: "Engine", inputs: Sequence[str], encoding: str = "utf-8", field: str | None = None
) -> Documents:
    """With no `field`, each line is a document."""
    if tables := _parquet_files(inputs):
        return _scan_parquet(engine, tables, field)
    text = scan(engine, inputs, encoding)
    if field is None:
        _warn_of_json(text)

    def blocks(size: int) -> list[Block]:
        return [_Lines(block, field) for block in text.blocks(size)]

    if field is None:
        return Documents(text.name, text.fingerprint, text.size, blocks, text)
    return Documents(text.name, fingerprint(text.fingerprint, field), text.size, blocks, None)


def lines_of(engine: "Engine", documents: Documents, cutting: Cutting) -> Text:
    """The lines of all documents, cut into units."""
    if documents.plain is not None and cutting == Cutting():
        return documents.plain
    # Blocks of a fixed size give the text the same fingerprint with any workers.
    blocks = engine.bag(enumerate(documents.blocks(BLOCK_BYTES)))
    name = f"The text of {documents.name}"
    written = blocks.map(_write_lines, engine.share(cutting), engine.scratch(), name)
    return Text(in_order(chain.from_iterable(engine.gather(written, "Preparing the text"))))


def json_lines(table: "pa.Table | pa.RecordBatch") -> bytes:
    """What JSON has no type for becomes a string: bytes in Base64, times in ISO 8601."""
    for at, column in enumerate(table.schema):
        # Python's times stop at microseconds.
        if pa.types.is_temporal(column.type) and getattr(column.type, "unit", "") == "ns":
            table = table.set_column(at, column.name, table.column(at).cast(pa.string()))
    rows = (json.dumps(row, ensure_ascii=False, default=_as_string) for row in table.to_pylist())
    return "".join(f"{row}\n" for row in rows).encode()


@contextmanager
def open_parquet(url: str) -> Iterator[Any]:
    from pyarrow import parquet

    filesystem, path = files.locate(url)
    with files.naming("read", url), filesystem.open(path, "rb") as file:
        try:
            yield parquet.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if getattr(error, "errno", None):
                raise
            raise InputError(
                f"{url} is cut short, damaged or not Parquet ({error}). Get a whole copy, and "
                "give files of other formats in a run of their own."
            ) from None


def _parquet_files(inputs: Sequence[str]) -> list[str]:
    """All the files, if the first is Parquet."""
    if is_output(inputs[0]):
        if PARQUET not in Artifact.open(inputs[0], version=None).statistics:
            return []
    elif not any(map(_is_parquet, expand_inputs(inputs[:1])[:1])):
        return []
    return [file for url in inputs for file in _files_of(url)]


def _files_of(url: str) -> list[str]:
    if not is_output(url):
        return expand_inputs([url])
    artifact = Artifact.open(url)
    if PARQUET not in artifact.statistics:
        raise InputError(f"{url} holds no Parquet files. Give it in a run of its own.")
    return [artifact.data(name) for name in artifact.statistics[PARQUET]]


def _is_parquet(url: str) -> bool:
    """A pipe is not looked into, since that would take bytes from it."""
    filesystem, path = files.locate(url)
    if suffix_of(url) == "parquet":
        return True
    if files.is_web(url) or not filesystem.isfile(path):
        return False
    with files.naming("read", url):
        start = files.read_bytes(url, 0, len(_PARQUET_MAGIC) + 1)
    return start[:-1] == _PARQUET_MAGIC and start[-1:] < b" "


def _scan_parquet(engine: "Engine", urls: list[str], field: str | None) -> Documents:
    described = engine.gather(engine.bag(urls).map(_describe_parquet, field), "Reading")
    groups = [group for _, some in described for group in some]
    if not groups:
        raise InputError(f"{urls[0]} holds no rows. Check the path.")

    def blocks(size: int) -> list[Block]:
        return [
            group._replace(batch_rows=max(group.batch_rows * size // max(stored, size), 1))
            for group, stored in groups
        ]

    digest = fingerprint([digest for digest, _ in described], field)
    return Documents(urls[0], digest, sum(stored for _, stored in groups), blocks, None)


def _describe_parquet(url: str, field: str | None) -> tuple[str, list[tuple[_RowGroup, int]]]:
    """The file's digest, and each row group as one batch, with its bytes."""
    with open_parquet(url) as file:
        names, metadata = file.schema_arrow.names, file.metadata
    if field is None:
        raise UsageError(
            f"{url} is a Parquet file. Name the column that has the text with --text-field. "
            f"Its columns are: {_listed(names)}."
        )
    if field not in names:
        raise _no_field(url, field, names)
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    firsts = offsets_of([group.num_rows for group in groups]).tolist()
    return file_digest(url), [
        (_RowGroup(url, number, firsts[number], group.num_rows, field), group.total_byte_size)
        for number, group in enumerate(groups)
        if group.num_rows
    ]


def _warn_of_json(text: Text) -> None:
    for file in text.files()[:1]:
        with suppress(ValueError, RecursionError):
            record = json.loads(file.read(0, 1).data.tobytes())
            if isinstance(record, dict) and record:
                logging.getLogger("mtflows").warning(
                    "%s looks like JSONL, whose syntax will be read as words. Name the field "
                    "that has the text with --text-field. Its fields are: %s.",
                    *(file.name, _listed(list(record))),
                )


def _text_of(line: bytes, field: str, block: TextBlock, row: int) -> str:
    try:
        record = json.loads(line.decode(), strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{block.locate(row)} is not JSON ({getattr(error, 'msg', error)}). With --text-field, "
            "each line must be one whole object. Mend the line, or remove it."
        ) from None
    if not isinstance(record, dict):
        raise InputError(f"{block.locate(row)} is not a JSON object. Put one on each line.")
    if field not in record:
        raise _no_field(block.locate(row), field, list(record))
    if not isinstance(record[field], str):
        raise _not_text(block.locate(row), field, record[field])
    return record[field]


def _batch(texts: list[str], records: "list[bytes] | pa.Table") -> Batch:
    """A text is read as a file is: only LF ends a line, and blank lines at the end do not count."""
    lines = [text.encode(errors="replace").rstrip(b" \t\r\n").split(b"\n") for text in texts]
    firsts = offsets_of([len(some) for some in lines])
    return Batch(Ragged.of_bytes(chain.from_iterable(lines)), firsts, records)


def _with_fields(record: bytes, fields: dict[str, Any]) -> bytes:
    """The record keeps its own spelling, unless it has one of these fields already."""
    if any(f'"{name}"'.encode() in record for name in fields):
        old = json.loads(record.decode(), strict=False)
        if old.keys() & fields.keys():
            return json.dumps(old | fields, ensure_ascii=False).encode(errors="backslashreplace")
    return record.rstrip()[:-1] + b", " + json.dumps(fields).encode()[1:]


def _write_lines(piece: tuple[int, Block], cutting: Cutting, folder: str, name: str) -> list[Split]:
    index, block = piece
    texts = (join_lines(cutting.cut(batch.lines)).tobytes() for batch in block.batches())
    return [
        write_split(files.join(folder, f"{index}-{at}"), text, name)
        for at, text in enumerate(texts)
    ]


def _as_string(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _listed(names: list[str]) -> str:
    return ", ".join(name[:40] for name in names[:_MOST_NAMES]) or "none"


def _no_field(place: str, field: str, names: list[str]) -> InputError:
    return InputError(
        f"{place} has no field '{field}'. Its fields are: {_listed(names)}. Check --text-field."
    )


def _not_text(place: str, field: str, value: Any) -> InputError:
    found = "null" if value is None else f"a value of type {type(value).__name__}"
    return InputError(
        f"{place} has {found} in its field '{field}', where text should be. "
        "Check --text-field, or remove the record."
    )
