"""Scores documents, filters them by perplexity, or splits them into buckets, as a map over blocks.

Buckets take two maps: the first scores, and the second writes once the bounds are known.
"""

import dataclasses
import functools
import operator
from typing import NamedTuple

import numpy as np
import psutil

from mtcore.corpus.records import (
    BLOCK_BYTES,
    Batch,
    Block,
    Documents,
)
from mtcore.corpus.units import Cutting
from mtcore.inputs.lines import LF, join_lines, split_lines
from mtcore.kernels.decimals import format_column
from mtcore.mapreduce.engine import Engine
from mtcore.models.lm.formats.scored import KIND, VERSION, list_files, write_file
from mtcore.models.lm.opening import File, Folder
from mtcore.models.lm.query.loading import partial_block_bytes
from mtcore.models.lm.query.perplexity import SCORE_PLACES, Perplexity, perplexities
from mtcore.models.lm.query.sentences import Totals
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import fingerprint
from storage.artifacts.stream import StreamPart, part_url
from storage.columns import Ragged
from storage.errors import UsageError
from storage.fs import files

BUCKETS = ("head", "middle", "tail")
LARGEST_PERPLEXITY = 1e12  # that is written; limits compare with the true one
# Bounds are found in a histogram, with so many bins for each factor of ten in perplexity.
_BINS = 100_000
_WORKER_BYTES = 350_000_000  # for its libraries and a block, beside a mapped model


class Selection(NamedTuple):
    """Limits of a document's perplexity, which are included, and whether to fill buckets."""

    least: float | None = None
    most: float | None = None
    buckets: bool = False

    @property
    def has_limits(self) -> bool:
        return (self.least, self.most) != (None, None)

    def passes(self, perplexity: np.ndarray) -> np.ndarray:
        return (perplexity >= (self.least or 0)) & (perplexity <= (self.most or np.inf))


class _Scoring(NamedTuple):
    """It travels to each worker once."""

    model: Folder | File
    memory: float
    cutting: Cutting

    def totals(self, batch: Batch) -> tuple[Totals, Perplexity]:
        """For each document, and the sums of its lines."""
        lines = self.model.scorer_within(self.memory).score_lines(self.cutting.cut(batch.lines))
        sums = (np.add.reduceat(column, batch.firsts[:-1]) for column in lines)
        return Totals(*sums), Perplexity.of(lines)


class _Written(NamedTuple):
    """What a block gave: for the result and each bucket, its files."""

    files: list[list[StreamPart]]
    sums: Perplexity
    documents: int


def score_documents(
    engine: Engine,
    model: Folder | File,
    documents: Documents,
    out: str,
    selection: Selection,
    cutting: Cutting,
) -> Artifact:
    """`log10 probability<TAB>perplexity` for each document, or with limits those that pass."""
    limits = {"least": selection.least, "most": selection.most} if selection.has_limits else None
    parameters = {"limits": limits, **cutting.parameters}
    parameters |= {"buckets": True} if selection.buckets else {}
    inputs = [model.fingerprint, documents.fingerprint]

    def build(draft: Draft) -> None:
        if isinstance(model, File) and engine.memory:
            _check_room(model, engine.memory)
        # Threads share one copy of the model, and only the machine limits them.
        memory = psutil.virtual_memory().available // 2 if engine.in_process else engine.task_bytes
        size = min(BLOCK_BYTES, engine.task_bytes // 64)
        if not model.scorer_within(memory).fits:
            # A block that has to read through the model by itself had better be large.
            size = partial_block_bytes(engine.task_bytes, model.order)
        size = min(size, documents.size // engine.slots + 1)
        blocks = engine.bag(enumerate(documents.blocks(size)))
        scoring = engine.share(_Scoring(model, memory, cutting))
        drafts = [draft]
        if selection.buckets:
            drafts += [Draft(files.join(draft.url, name), draft.root) for name in BUCKETS]
        folders = [each.data("text") for each in drafts]
        if selection.buckets:
            scratch = engine.scratch()
            scored = blocks.map(_score_and_save, scoring, selection, scratch)
            total, histogram = engine.fold(scored, _add_scored, "Scoring")
            bounds = _thirds(*histogram)
            parts = blocks.map(_write_saved, selection, bounds, scratch, folders)
            written = engine.gather(parts, "Filling buckets")
            draft.statistics["bounds"] = (10 ** ((bounds + 1) / _BINS)).tolist()
        else:
            parts = blocks.map(_score_and_write, scoring, selection, folders)
            written = engine.gather(parts, "Scoring")
            total = functools.reduce(operator.add, (each.sums for each in written))
        for at, each in enumerate(drafts):
            list_files(each, [file for block in written for file in block.files[at]])
        for name, bucket in zip(BUCKETS, drafts[1:], strict=False):
            digest = fingerprint(name, parameters, inputs)
            draft.parts[name] = bucket.commit(KIND, VERSION, {"bucket": name}, digest)
        draft.statistics |= {
            "perplexity": total.with_unknown,
            "perplexity_without_unknown": total.without_unknown,
            "documents": sum(each.documents for each in written),
            "sums": dataclasses.asdict(total),
        }

    return engine.stage(
        KIND, out, kind=KIND, version=VERSION, parameters=parameters, inputs=inputs, build=build
    )


def _check_room(model: File, memory: int) -> None:
    """Pages of a mapped file count toward a worker's limit, and scoring soon touches them all."""
    needed = len(model.binary.data) + _WORKER_BYTES
    if needed > memory:
        raise UsageError(
            f"{model.name} needs --memory {needed // 10**6 + 1}MB or more, though all workers on a "
            "machine share one copy of it. Raise --memory, or leave it out. A trie can also be "
            "read in with `mtflows import`, and then works within any limit."
        )


def _score_and_write(
    piece: tuple[int, Block], scoring: _Scoring, selection: Selection, folders: list[str]
) -> _Written:
    index, block = piece
    written, total, documents = [], Perplexity(), 0
    for at, batch in enumerate(block.batches()):
        totals, sums = scoring.totals(batch)
        scores = np.column_stack([totals.scores, perplexities(totals)])
        written += _write(batch, scores, selection, None, _urls(folders, index, at))
        total, documents = total + sums, documents + len(scores)
    return _Written([written], total, documents)


_Scored = tuple[Perplexity, tuple[np.ndarray, np.ndarray]]  # sums; bins and their counts


def _score_and_save(
    piece: tuple[int, Block], scoring: _Scoring, selection: Selection, scratch: str
) -> _Scored:
    index, block = piece
    scored = []
    for at, batch in enumerate(block.batches()):
        totals, sums = scoring.totals(batch)
        each = perplexities(totals)
        scores = np.column_stack([totals.scores, each])
        files.write_bytes(files.join(scratch, f"{index}-{at}"), scores.tobytes())
        scored.append((sums, np.unique(_bins(each[selection.passes(each)]), return_counts=True)))
    return functools.reduce(_add_scored, scored)


def _add_scored(first: _Scored, second: _Scored) -> _Scored:
    bins, counts = map(np.concatenate, zip(first[1], second[1], strict=True))
    distinct, places = np.unique(bins, return_inverse=True)
    return first[0] + second[0], (distinct, np.bincount(places, counts).astype(np.int64))


def _bins(perplexity: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(perplexity.clip(1e-3, LARGEST_PERPLEXITY)) * _BINS).astype(np.int64)


def _thirds(bins: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The last bin of the head, and that of the middle."""
    if not len(bins):
        return np.zeros(2, np.int64)
    return bins[np.searchsorted(3 * np.cumsum(counts), counts.sum() * np.array([1, 2]))]


def _write_saved(
    piece: tuple[int, Block],
    selection: Selection,
    bounds: np.ndarray,
    scratch: str,
    folders: list[str],
) -> _Written:
    index, block = piece
    written, documents = [], 0
    for at, batch in enumerate(block.batches()):
        scores = np.frombuffer(files.read_bytes(files.join(scratch, f"{index}-{at}")))
        scores = scores.reshape(-1, 2)
        buckets = np.searchsorted(bounds, _bins(scores[:, 1]))
        written.append(_write(batch, scores, selection, buckets, _urls(folders, index, at)))
        documents += len(scores)
    return _Written(list(map(list, zip(*written, strict=True))), Perplexity(), documents)


def _urls(folders: list[str], index: int, batch: int) -> list[str]:
    return [part_url(folder, index) + (f"-{batch:05d}" if batch else "") for folder in folders]


def _write(
    batch: Batch,
    scores: np.ndarray,
    selection: Selection,
    buckets: np.ndarray | None,
    urls: list[str],
) -> list[StreamPart]:
    """One file of the result, and one of each bucket. `scores` is (documents, 2)."""
    passing = selection.passes(scores[:, 1])
    shown = np.minimum(scores, LARGEST_PERPLEXITY)
    gained = {"perplexity": shown[:, 1].round(SCORE_PLACES)}
    if buckets is not None:
        gained["bucket"] = np.array(BUCKETS)[buckets]
    if selection.has_limits:
        contents = [batch.kept(np.flatnonzero(passing), gained)]
    else:
        contents = [_score_lines(shown, gained.get("bucket"))]
    for bucket in range(len(urls) - 1):
        contents.append(batch.kept(np.flatnonzero(passing & (buckets == bucket)), gained))
    return list(map(write_file, urls, contents))


def _score_lines(scores: np.ndarray, buckets: np.ndarray | None) -> np.ndarray:
    text = np.frombuffer(format_column(scores.ravel(), SCORE_PLACES), np.uint8).copy()
    text[np.flatnonzero(text == LF)[::2]] = ord("\t")
    if buckets is None:
        return text
    rows = zip(split_lines(text).to_strings(), buckets.tolist(), strict=True)
    return join_lines(Ragged.of_strings(map("\t".join, rows)))
