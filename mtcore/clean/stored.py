"""The "cleaned" artifact, and its exports.

Its text is the kept pairs, as `source<TAB>target`. Its streams "source" and "target" have the same
pairs exactly as they were given, "scores" has a line for each input pair, and "dropped" the rest.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mtcore.clean.verdicts import VERSION, Verdict
from mtcore.inputs.lines import join_lines
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import StreamPart, part_url, read_part, write_part
from storage.columns import Ragged, take
from storage.fs import files

__all__ = ["EXPORTS", "VERSION"]

_EXAMPLES, _EXAMPLE_LETTERS = 2, 200
_STREAMS = ("source", "target", "scores", "dropped")
_LABELS = [b"%s\t%s" % (b"drop" if each else b"keep", each.reason.encode()) for each in Verdict]
_SPACED = bytes.maketrans(b"\t\r", b"  ")


class Written(NamedTuple):
    """One block's share of the artifact."""

    parts: dict[str, StreamPart]
    counts: np.ndarray  # By verdict
    examples: dict[str, list[dict[str, Any]]]


def write_block(
    folder: str,
    index: int,
    first_line: int,
    sides: tuple[Ragged, ...],
    verdicts: np.ndarray,
    scores: np.ndarray,
) -> Written:
    kept, labels = verdicts == Verdict.OK, [_LABELS[verdict] for verdict in verdicts.tolist()]
    # Rounded down, so that no dropped pair shows the 0.5 that keeps one.
    shown = (np.floor(scores.astype(np.float64) * 1e4) / 1e4).tolist()
    fields = ([line.translate(_SPACED) for line in side.to_bytes()] for side in sides)
    pairs = list(map(b"\t".join, zip(*fields, strict=True)))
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
    sizes = {name: np.array([block.parts[name][1:] for block in blocks]) for name in _STREAMS}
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


def parts_of(cleaned: Artifact, name: str) -> list[StreamPart]:
    if name == "pairs":
        return cleaned.text or []
    sizes = enumerate(cleaned.arrays("streams")[name].tolist())
    return [StreamPart(part_url(cleaned.data(name), index), *row) for index, row in sizes]


def _lines(name: str, artifact: Artifact) -> Iterator[bytes]:
    for part in parts_of(artifact, name):
        yield from read_part(part)


EXPORTS = {name: functools.partial(_lines, name) for name in ("pairs", *_STREAMS)}
