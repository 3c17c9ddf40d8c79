"""Sorting a text's lines.

A key holds the whole line, and a block's equal lines travel as one row with a count. So ranges can
split inside a common key field, and a line that is half of the input is one row for each block.
"""

import logging
from dataclasses import asdict

import numpy as np

from mtcore.corpus.text import Text, TextBlock
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, shuffle
from mtcore.toolkit.sort.order import LineOrder, key_stops
from mtcore.toolkit.sort.repeats import repeated_text
from mtcore.toolkit.sort.spans import line_spans
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, write_part
from storage.columns import Ragged, Rows, take, take_spans
from storage.fs import files
from storage.tables.key_kernels import Spans
from storage.tables.keys import group_starts, sort_spans

KIND = "sorted"
VERSION = 1
MOST_BLOCK_BYTES = 1 << 24
# Blocks and ranges sort fastest within the processor's cache, until there are too many of them.
CACHED_BYTES = 8 << 20
FEW_PIECES = 64
MOST_PART_BYTES = 1 << 26
# What a line costs a task beyond its bytes: offsets, a count and the sort's buffers.
LINE_OVERHEAD = 96
SAMPLE_LINES = 1000

log = logging.getLogger("mtflows")


def sort_text(engine: Engine, text: Text, out: str, order: LineOrder) -> Artifact:
    """A stream of the lines of `text`, in the order that `LC_ALL=C sort` gives."""

    def build(draft: Draft) -> None:
        _check_field(text, order)
        per_byte = 6 + LINE_OVERHEAD * text.lines // max(text.size, 1)
        piece_bytes = max(CACHED_BYTES, text.size // FEW_PIECES)
        blocks = text.blocks(min(engine.task_bytes // per_byte, piece_bytes, MOST_BLOCK_BYTES))
        runs = engine.bag(blocks).map(_sorted_run, order)
        combine = _keep_first if order.unique else None
        expansion = engine.task_bytes / piece_bytes
        shuffled = shuffle(engine, runs, combine=combine, expansion=expansion, label="Sorting")
        part_bytes = min(engine.task_bytes // 4, MOST_PART_BYTES)
        writing = shuffled.ranges.map(_write_range, order, draft.data(), part_bytes)
        ranges = engine.gather(writing, "Merging")
        shuffled.release()
        draft.text = [part for parts in ranges[:: -1 if order.reverse else 1] for part in parts]
        draft.statistics = {"input_lines": text.lines, "lines": sum(p.lines for p in draft.text)}

    return engine.stage(
        "sort",
        out,
        kind=KIND,
        version=VERSION,
        parameters=asdict(order),
        inputs=[text.fingerprint],
        build=build,
    )


def _check_field(text: Text, order: LineOrder) -> None:
    if order.key_field is None or order.key_field == 1:
        return
    lines = text.read(0, min(text.lines, SAMPLE_LINES))
    if (key_stops(lines, order.fields.separator, order.key_field - 1) == lines.offsets[1:]).all():
        log.warning(
            "None of the first %d lines has a field %d, as fields are separated by %r. "
            "For another separator, give --separator.",
            *(lines.rows, order.key_field, order.separator),
        )


def _sorted_run(block: TextBlock, order: LineOrder) -> Rows:
    if order.fields.spans:
        lines = block.read()
        data, offsets = order.fields.sort_keys(lines, lines.offsets[1:], with_line=not order.unique)
        keys = Spans(data, offsets[:-1], offsets[1:])
    else:
        keys = line_spans(block.buffer(), block.lines)
    ranks, new = sort_spans(keys)
    firsts = np.flatnonzero(new)
    distinct = ranks[firsts]
    rows: Rows = {"key": take_spans(keys.data, keys.starts[distinct], keys.stops[distinct])}
    if not order.unique:
        rows["count"] = np.diff(firsts, append=len(ranks))
    elif order.fields.spans:
        rows["line"] = take(lines, distinct)
    return rows


def _keep_first(rows: Rows) -> Rows:
    return take(rows, group_starts(rows["key"]))


def _write_range(part: Range, order: LineOrder, folder: str, part_bytes: int) -> list[StreamPart]:
    rows = part.rows
    lines: Ragged = rows["line" if "line" in rows else "key"]
    if order.fields.spans and not order.unique:
        lines, _ = order.fields.lines(lines)
    counts = np.ones(lines.rows, np.int64) if order.unique else rows["count"]
    return [
        write_part(files.join(folder, f"part-{part.index:05d}-{number:05d}"), chunk)
        for number, chunk in enumerate(repeated_text(lines, counts, part_bytes, order.reverse))
    ]
