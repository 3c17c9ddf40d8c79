"""What `perplexity` stores: lines, or the rows of Parquet files as Parquet again."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mtcore.formats.tables.records import (
    PARQUET,
    json_lines,
    open_parquet,
    parquet_pieces,
    read_parquet,
)
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, read_part, write_part
from storage.errors import InputError, UsageError
from storage.fs import files

KIND = "perplexity"
VERSION = 1


def write_file(url: str, contents: np.ndarray | pa.Table) -> StreamPart:
    if isinstance(contents, np.ndarray):
        return write_part(url, contents)
    data = b"".join(parquet_pieces([contents], contents.schema))
    files.write_bytes(f"{url}.parquet", data)
    return StreamPart(f"{url}.parquet", contents.num_rows, len(data), 0)


def list_files(draft: Draft, written: list[StreamPart]) -> None:
    draft.statistics["lines_written"] = sum(part.lines for part in written)
    if written[0].url.endswith(".parquet"):
        draft.statistics[PARQUET] = [part.url.removeprefix(f"{draft.data()}/") for part in written]
    else:
        draft.text = written


def _tables(artifact: Artifact) -> Iterator[pa.Table]:
    return (read_parquet(artifact.data(name)) for name in artifact.statistics.get(PARQUET, []))


def _as_text(artifact: Artifact) -> Iterator[bytes]:
    for part in artifact.text or []:
        yield from read_part(part)
    yield from map(json_lines, _tables(artifact))


def _as_parquet(artifact: Artifact) -> Iterator[bytes]:
    if PARQUET not in artifact.statistics:
        raise UsageError(f"{artifact.url} holds lines, not Parquet rows. Export it as text.")
    schemas = []
    for name in artifact.statistics[PARQUET]:
        with open_parquet(artifact.data(name)) as file:
            schemas.append(file.schema_arrow)
    if any(schema != schemas[0] for schema in schemas):
        raise InputError(
            f"The rows of {artifact.url} differ in their columns, so they cannot share a "
            f"file. Take the files in {artifact.data('text')}."
        )
    return parquet_pieces(_tables(artifact), schemas[0])


def _rows(artifact: Artifact) -> Iterator[pa.Table]:
    """Parquet's rows as they are, and any other lines as the column "text"."""
    for part in artifact.text or []:
        lines = b"".join(read_part(part)).split(b"\n")[:-1]
        yield pa.table({"text": pa.array(lines, pa.string())})
    yield from _tables(artifact)


TABLES = {"text": _rows}
EXPORTS = {"text": _as_text, "parquet": _as_parquet}
