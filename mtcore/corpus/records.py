"""Documents: the records of JSONL or Parquet files, which each hold a text, or else plain lines."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from mtcore.corpus.text import Text, TextBlock, in_order, scan
from mtcore.corpus.units import Cutting
from mtcore.formats.tables.records import (
    files_in,
    is_parquet,
    listed,
    open_parquet,
    rows_at,
    with_columns,
    with_fields,
)
from mtcore.inputs.digests import file_digest
from mtcore.inputs.inputs import expand_inputs, is_output
from mtcore.inputs.lines import join_lines
from mtcore.inputs.splits import Split, write_split
from storage.artifacts.manifest import fingerprint
from storage.columns import Ragged, offsets_of, take
from storage.errors import InputError, UsageError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

BLOCK_BYTES = 4 << 20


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
            kept = map(with_fields, (self.records[row] for row in rows.tolist()), added)
            return join_lines(Ragged.of_bytes(kept))
        columns = {name: column[rows] for name, column in gained.items()}
        return with_columns(rows_at(self.records, rows), columns)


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
    text = scan(engine, inputs, encoding, documents=True)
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


def _parquet_files(inputs: Sequence[str]) -> list[str]:
    """All the files, if the first is Parquet."""
    if not any(map(is_parquet, _files_of(inputs[0])[:1])):
        return []
    for url in inputs:
        if is_output(url) and not files_in(url):
            raise InputError(f"{url} holds no Parquet files. Give it in a run of its own.")
    return [file for url in inputs for file in _files_of(url)]


def _files_of(url: str) -> list[str]:
    return files_in(url) if is_output(url) else expand_inputs([url])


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
            f"Its columns are: {listed(names)}."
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
                    *(file.name, listed(list(record))),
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


def _write_lines(piece: tuple[int, Block], cutting: Cutting, folder: str, name: str) -> list[Split]:
    index, block = piece
    texts = (join_lines(cutting.cut(batch.lines)).tobytes() for batch in block.batches())
    return [
        write_split(files.join(folder, f"{index}-{at}"), text, name)
        for at, text in enumerate(texts)
    ]


def _no_field(place: str, field: str, names: list[str]) -> InputError:
    return InputError(
        f"{place} has no field '{field}'. Its fields are: {listed(names)}. Check --text-field."
    )


def _not_text(place: str, field: str, value: Any) -> InputError:
    found = "null" if value is None else f"a value of type {type(value).__name__}"
    return InputError(
        f"{place} has {found} in its field '{field}', where text should be. "
        "Check --text-field, or remove the record."
    )
