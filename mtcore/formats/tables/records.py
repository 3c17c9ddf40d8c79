"""Records with named fields: the objects of JSONL, and the rows of Parquet.

Arrow gets no threads here. One that outlives a Python file aborts the process at its exit
(apache/arrow#34314).
"""

import base64
import io
import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mtcore.inputs.inputs import suffix_of
from storage.artifacts.artifact import Artifact
from storage.errors import InputError
from storage.fs import files

if TYPE_CHECKING:
    import pyarrow as pa

PARQUET = "parquet"  # The statistic in which an artifact lists its Parquet files
_MAGIC = b"PAR1"
_MOST_NAMES = 20


def is_parquet(url: str) -> bool:
    """A pipe is not looked into, since that would take bytes from it."""
    filesystem, path = files.locate(url)
    if suffix_of(url) == "parquet":
        return True
    if files.is_web(url) or not filesystem.isfile(path):
        return False
    with files.naming("read", url):
        start = files.read_bytes(url, 0, len(_MAGIC) + 1)
    return start[:-1] == _MAGIC and start[-1:] < b" "


def files_in(output: str) -> list[str]:
    """The Parquet files that are a run's result, if it has any."""
    artifact = Artifact.open(output, version=None)
    return [artifact.data(name) for name in artifact.statistics.get(PARQUET, [])]


@contextmanager
def open_parquet(url: str) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    filesystem, path = files.locate(url)
    with files.naming("read", url), filesystem.open(path, "rb") as file:
        try:
            with parquet.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            ) as opened:
                yield opened
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            if getattr(error, "errno", None):
                raise
            raise InputError(
                f"{url} is cut short, damaged or not Parquet ({error}). Get a whole copy, and "
                "give files of other formats in a run of their own."
            ) from None


def read_parquet(url: str) -> "pa.Table":
    with open_parquet(url) as file:
        return file.read(use_threads=False)


def parquet_pieces(tables: Iterable["pa.Table"], schema: "pa.Schema") -> Iterator[bytes]:
    """One Parquet file, with a row group for each table."""
    from pyarrow import parquet

    file = io.BytesIO()
    try:
        out = parquet.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True)
    except NotImplementedError as error:
        raise InputError(f"Parquet cannot hold these records ({error}). Use JSONL.") from None
    with out:
        for table in tables:
            out.write_table(table)
            yield file.getvalue()
            file.seek(0)
            file.truncate()
    yield file.getvalue()


def rows_at(table: "pa.Table", rows: Any) -> "pa.Table":
    """As `table.take`, which Arrow lacks for columns that hold views of strings."""
    import pyarrow as pa

    try:
        return table.take(rows)
    except pa.ArrowNotImplementedError:
        batches = [batch for row in rows for batch in table.slice(row, 1).to_batches()]
        return pa.Table.from_batches(batches, table.schema).combine_chunks()


def with_columns(table: "pa.Table", columns: dict[str, Any]) -> "pa.Table":
    """A column that the table has already is replaced."""
    table = table.select([at for at, name in enumerate(table.column_names) if name not in columns])
    for name, values in columns.items():
        table = table.append_column(name, [values])
    return table


def with_fields(record: bytes, fields: dict[str, Any]) -> bytes:
    """A JSON object keeps its own spelling, unless it has one of these fields already."""
    if b'"' not in record or any(f'"{name}"'.encode() in record for name in fields):
        old = json.loads(record.decode(), strict=False)
        if not old or old.keys() & fields.keys():
            return json.dumps(old | fields, ensure_ascii=False).encode(errors="backslashreplace")
    return record.rstrip()[:-1] + b", " + json.dumps(fields).encode()[1:] if fields else record


def json_lines(table: "pa.Table") -> bytes:
    """What JSON has no type for becomes a string: bytes in Base64, and times in ISO 8601.

    A number that is not finite becomes null.
    """
    names, columns = table.column_names, [_values(each.combine_chunks()) for each in table.columns]
    rows = (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows).encode()


def texts_of(column: "pa.Array", errors: str = "replace") -> list[str | None]:
    """Parquet's writers need not check that a string is UTF-8."""
    import pyarrow as pa

    try:
        return column.cast(pa.large_string()).to_pylist()
    except (UnicodeDecodeError, pa.ArrowInvalid):
        texts = column.cast(pa.large_binary()).to_pylist()
        return [None if text is None else text.decode(errors=errors) for text in texts]


def listed(names: Iterable[str]) -> str:
    return ", ".join(name[:40] for name in list(names)[:_MOST_NAMES]) or "none"


def _values(column: "pa.Array") -> list[Any]:
    """Arrow writes the times itself, since Python's stop at microseconds and at the year 9999."""
    import pyarrow as pa

    kind, types = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name != "arrow.uuid":
        return _values(column.storage)
    if types.is_dictionary(kind):
        return _values(column.dictionary_decode())
    if types.is_map(kind):
        return _values(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if types.is_struct(kind):
        fields = zip(*map(_values, column.flatten()), strict=True)
        rows = zip(column.is_valid().to_pylist(), fields, strict=True)
        return [dict(zip(kind.names, row, strict=True)) if valid else None for valid, row in rows]
    if types.is_nested(kind):
        items = iter(_values(column.flatten()))
        sizes = column.value_lengths().to_pylist()
        return [None if size is None else [next(items) for _ in range(size)] for size in sizes]
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return texts_of(column)
    if getattr(kind, "unit", "") != "ns":
        try:
            return list(map(_plain, column.to_pylist()))
        except (OverflowError, ValueError):
            pass
    return [text and text.replace(" ", "T") for text in column.cast(pa.string()).to_pylist()]


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
