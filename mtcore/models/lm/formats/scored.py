"""What `perplexity` stores: lines, or the rows of Parquet files as Parquet again."""

import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from mtcore.corpus.records import PARQUET, json_lines, open_parquet
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import StreamPart, read_part, write_part
from storage.errors import InputError, UsageError
from storage.fs import files

KIND = "perplexity"
VERSION = 1


def write_file(url: str, contents: np.ndarray | pa.Table) -> StreamPart:
    if isinstance(contents, np.ndarray):
        return write_part(url, contents)
    from pyarrow import parquet

    file = io.BytesIO()
    parquet.write_table(contents, file, compression="zstd", write_page_checksum=True)
    files.write_bytes(f"{url}.parquet", file.getvalue())
    return StreamPart(f"{url}.parquet", contents.num_rows, file.tell(), 0)


def list_files(draft: Draft, written: list[StreamPart]) -> None:
    draft.statistics["lines_written"] = sum(part.lines for part in written)
    if written[0].url.endswith(".parquet"):
        draft.statistics[PARQUET] = [part.url.removeprefix(f"{draft.data()}/") for part in written]
    else:
        draft.text = written


def _tables(artifact: Artifact) -> Iterator[pa.Table]:
    for name in artifact.statistics.get(PARQUET, []):
        with open_parquet(artifact.data(name)) as file:
            table = file.read()
        yield table


def _as_text(artifact: Artifact) -> Iterator[bytes]:
    for part in artifact.text or []:
        yield from read_part(part)
    yield from map(json_lines, _tables(artifact))


def _as_parquet(artifact: Artifact) -> Iterator[bytes]:
    from pyarrow import parquet

    if PARQUET not in artifact.statistics:
        raise UsageError(f"{artifact.url} holds lines, not Parquet rows. Export it as text.")
    written, schema = io.BytesIO(), next(_tables(artifact)).schema
    with parquet.ParquetWriter(written, schema, compression="zstd") as writer:
        for table in _tables(artifact):
            if table.schema != schema:
                raise InputError(
                    f"The rows of {artifact.url} differ in their columns, so they cannot share a "
                    f"file. Take the files in {artifact.data('text')}."
                )
            writer.write_table(table)
            yield written.getvalue()
            written.seek(0)
            written.truncate()
    yield written.getvalue()


EXPORTS = {"text": _as_text, "parquet": _as_parquet}
