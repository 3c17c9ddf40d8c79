"""Writes the artifact that `stored` describes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.clean.blocks import Block
from mtcore.clean.stored import STREAMS, pieces, record_url
from mtcore.clean.verdicts import Verdict
from mtcore.corpus import damage
from mtcore.formats.tables.records import parquet_pieces
from mtcore.inputs.inputs import is_output
from mtcore.inputs.lines import join_lines
from mtcore.inputs.splits import Split, write_split
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import Ragged, take
from storage.fs import files

_EXAMPLES, _EXAMPLE_LETTERS = 2, 200
_LABELS = [b"%s\t%s" % (b"drop" if each else b"keep", each.reason.encode()) for each in Verdict]
_SPACED = bytes.maketrans(b"\t\r", b"  ")


class Written(NamedTuple):
    """One block's share of the artifact."""

    parts: dict[str, StreamPart]
    counts: np.ndarray  # By verdict
    examples: dict[str, list[dict[str, Any]]]


def write_block(block: Block, folder: str) -> Written:
    index, first_line, sides = block.index, block.start, block.texts()
    verdicts, scores = block.column("verdicts"), block.column("scores")
    scores[(verdicts != Verdict.OK) & (scores >= 0.5)] = 0
    kept, labels = verdicts == Verdict.OK, [_LABELS[verdict] for verdict in verdicts.tolist()]
    # Rounded down, so that no dropped pair shows the 0.5 that keeps one.
    shown = (np.floor(scores.astype(np.float64) * 1e4) / 1e4).tolist()
    fields = ([line.translate(_SPACED) for line in side.to_bytes()] for side in sides)
    pairs = list(map(b"\t".join, zip(*fields, strict=True)))
    for row in np.flatnonzero(~kept).tolist():
        pairs[row] = damage.shown(pairs[row].decode()).encode()
    streams = {
        "pairs": Ragged.of_bytes(pairs[row] for row in np.flatnonzero(kept).tolist()),
        "source": take(sides[0], kept),
        "target": take(sides[1], kept),
        "scores": Ragged.of_bytes(b"%s\t%.4f" % row for row in zip(labels, shown, strict=True)),
        "dropped": Ragged.of_bytes(
            b"%d\t%s\t%s" % (first_line + row + 1, labels[row].partition(b"\t")[2], pairs[row])
            for row in np.flatnonzero(~kept).tolist()
        ),
    }
    parts = {
        name: write_part(part_url(files.join(folder, name), index), join_lines(lines))
        for name, lines in streams.items()
    }
    examples = {
        verdict.reason: [
            _example(first_line + row + 1, pairs[row])
            for row in np.flatnonzero(verdicts == verdict)[:_EXAMPLES].tolist()
        ]
        for verdict in Verdict
    }
    return Written(parts, np.bincount(verdicts, minlength=len(Verdict)), examples)


def _example(number: int, pair: bytes) -> dict[str, Any]:
    source, target = (side[:_EXAMPLE_LETTERS] for side in pair.decode().split("\t"))
    return {"pair": number, "source": source, "target": target}


def finish(draft: Draft, blocks: list[Written]) -> None:
    draft.text = [block.parts["pairs"] for block in blocks]
    sizes = {name: np.array([block.parts[name][1:] for block in blocks]) for name in STREAMS}
    draft.write_arrays("streams", sizes)
    counts = np.sum([block.counts for block in blocks], 0).tolist()
    dropped = {each.reason: counts[each] for each in Verdict if each and counts[each]}
    examples = {
        reason: [each for block in blocks for each in block.examples[reason]][:_EXAMPLES]
        for reason in dropped
    }
    draft.statistics = {
        "pairs": sum(counts),
        "kept_pairs": counts[Verdict.OK],
        "dropped": dropped,
        "examples": examples,
    }


def earlier_records(engine: Engine, inputs: Sequence[str]) -> list[Split]:
    """The kept records, if all the inputs are results of cleaning records."""
    results = [Artifact.open(url, version=None) for url in inputs if is_output(url)]
    if not 0 < len(inputs) == sum("records" in each.statistics for each in results):
        return []
    copying = engine.bag([(each, engine.scratch()) for each in results]).map(_kept_records)
    return [split for own in engine.gather(copying, "Reading the records") for split in own]


def _kept_records(task: tuple[Artifact, str]) -> list[Split]:
    (cleaned, folder), splits = task, []
    for at, piece in enumerate(filter(len, pieces(cleaned, scores=False, dropped=False))):
        if isinstance(piece, list):
            data = b"".join(line + b"\n" for line in piece)
            suffix = ".jsonl" * (cleaned.statistics["records"] == "named")
        else:
            data, suffix = b"".join(parquet_pieces([piece], piece.schema)), ".parquet"
        split = write_split(part_url(folder, at) + suffix, data, cleaned.url)
        splits.append(split._replace(lines=len(piece)))
    return splits


def keep_records(engine: Engine, draft: Draft, records: Sequence[Split]) -> None:
    """Readers choose among them by the stream "scores"."""
    if records:
        is_parquet = [split.url.endswith(".parquet") for split in records]
        urls = [record_url(draft.data("records"), *each) for each in enumerate(is_parquet)]
        copies = zip((split.url for split in records), urls, strict=True)
        engine.gather(engine.bag(copies).map(_copy), "Storing the records")
        sizes = np.array([(split.lines, split.stop, split.checksum) for split in records])
        draft.write_arrays(
            "records", {"sizes": sizes, "is_parquet": np.array(is_parquet, np.uint8)}
        )
        # The rows of CSV or TSV are records too, but are first of all pairs.
        is_named = any(split.url.endswith((".parquet", ".jsonl")) for split in records)
        draft.statistics["records"] = "named" if is_named else "columns"


def _copy(urls: tuple[str, str]) -> None:
    files.copy(*urls)
