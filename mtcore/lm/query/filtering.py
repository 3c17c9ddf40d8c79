"""Scores a corpus, or filters it by perplexity, as a map over its blocks."""

import dataclasses
import functools
import operator
from typing import NamedTuple

import numpy as np
import psutil

from mtcore.corpus.lines import LF, join_lines
from mtcore.corpus.text import Text, TextBlock
from mtcore.kernels.decimals import format_column
from mtcore.lm.query.loading import partial_block_bytes
from mtcore.lm.query.scorer import SCORE_PLACES, Perplexity, Scorer, perplexities
from mtcore.lm.store.model import StoredModel
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import StreamPart, part_url, write_part
from storage.columns import take

KIND = "perplexity"
VERSION = 1
LARGEST_PERPLEXITY = 1e12  # that is written; limits compare with the true one
_BLOCK_BYTES = 4 << 20


class Limits(NamedTuple):
    """Of a line's perplexity. Both are included, and None is no limit."""

    least: float | None = None
    most: float | None = None


def score_text(
    engine: Engine, model: StoredModel, text: Text, out: str, limits: Limits | None = None
) -> Artifact:
    """A stream of `log10 probability<TAB>perplexity`, or with `limits` of the lines within them."""

    def build(draft: Draft) -> None:
        # Threads share one copy of the model, and only the machine limits them.
        memory = psutil.virtual_memory().available // 2 if engine.in_process else engine.task_bytes
        scorer = Scorer(model, memory)
        # A block that has to read through the model by itself had better be large.
        size = partial_block_bytes(engine.task_bytes, model.order)
        size = min(_BLOCK_BYTES, engine.task_bytes // 64) if scorer.fits else size
        blocks = engine.bag(text.blocks(min(size, text.size // engine.slots + 1)))
        parts = blocks.map(_score_block, engine.share(scorer), limits, draft.data("text"))
        written, sums = zip(*engine.gather(parts, "Scoring"), strict=True)
        total = functools.reduce(operator.add, sums)
        draft.text = list(written)
        draft.statistics = {
            "perplexity": total.with_unknown,
            "perplexity_without_unknown": total.without_unknown,
            "lines_written": sum(part.lines for part in written),
            "sums": dataclasses.asdict(total),
        }

    return engine.stage(
        "perplexity",
        out,
        kind=KIND,
        version=VERSION,
        parameters={"limits": limits and limits._asdict()},
        inputs=[model.artifact.fingerprint, text.fingerprint],
        build=build,
    )


def _score_block(
    block: TextBlock, scorer: Scorer, limits: Limits | None, folder: str
) -> tuple[StreamPart, Perplexity]:
    lines = block.read()
    totals = scorer.score_lines(lines)
    each = perplexities(totals)
    if limits is None:
        numbers = np.column_stack([totals.scores, np.minimum(each, LARGEST_PERPLEXITY)])
        text = np.frombuffer(format_column(numbers.ravel(), SCORE_PLACES), np.uint8).copy()
        text[np.flatnonzero(text == LF)[::2]] = ord("\t")
    else:
        most = np.inf if limits.most is None else limits.most
        text = join_lines(take(lines, (each >= (limits.least or 0)) & (each <= most)))
    return write_part(part_url(folder, block.index), text), Perplexity.of(totals)
