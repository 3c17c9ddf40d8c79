"""The sum of the counts of several corpora."""

import functools
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.corpus.encoded import Corpus
from mtcore.corpus.text import scan
from mtcore.corpus.vocabulary import merge_vocabularies
from mtcore.inputs.inputs import is_output
from mtcore.kernels.packing import NO_WORD, Packing
from mtcore.mapreduce.engine import Engine
from mtcore.models.count.counting import count_ngrams
from mtcore.models.count.counts import Counts
from mtcore.models.count.importing import import_counts
from mtcore.models.count.storing import Description, counts_stage, store_counts
from mtcore.models.count.text_format import MAX_COUNT
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows
from storage.errors import InputError, UsageError
from storage.fs import files
from storage.tables.tablet import TabletInfo, open_tablet

log = logging.getLogger("mtflows")


class Piece(NamedTuple):
    """Rows of one source's tablet."""

    source: int
    packing: Packing
    tablet: TabletInfo
    start: int
    stop: int


def open_counts(
    engine: Engine, urls: Sequence[str], out: str, encoding: str = "utf-8"
) -> list[Counts]:
    """Each URL is an artifact, or exported text, which a stage under `out` reads."""
    return [
        Counts.open(url)
        if _is_artifact(url)
        else import_counts(engine, scan(engine, [url], encoding), files.join(out, f"text-{number}"))
        for number, url in enumerate(urls, 1)
    ]


def _is_artifact(url: str) -> bool:
    """A stream, such as a job's output, is read as text."""
    return is_output(url) and Artifact.open(url, version=None).text is None


def add_to_counts(
    engine: Engine,
    urls: Sequence[str],
    corpus: Corpus | None,
    out: str,
    order: int | None = None,
    min_count: int = 0,
    sentence_markers: bool = False,
    encoding: str = "utf-8",
) -> Counts:
    """The sum of saved counts and those of a new corpus, which is counted as they were."""
    with engine.output(out):
        sources = open_counts(engine, urls, out, encoding)
        order, marked = shared_order(sources, order), sources[0].sentence_markers
        if sentence_markers and not marked:
            raise UsageError(
                f"{urls[0]} was counted without sentence markers, which can't be added now. "
                "Leave out --sentence-markers, or count that text again with it."
            )
        if corpus is not None:
            sources.append(count_ngrams(engine, corpus, files.join(out, "new"), order, 0, marked))
        return merge_counts(engine, sources, out, order, min_count)


def merge_counts(
    engine: Engine,
    sources: Sequence[Counts],
    out: str,
    order: int | None = None,
    min_count: int = 0,
) -> Counts:
    """Add up `sources`, as far as `order` or else as far as all of them reach."""
    order = shared_order(sources, order)
    if any(source.pruned for source in sources) and len(sources) > 1:
        log.warning("Some of these counts are pruned, so the sums are only lower bounds.")

    def build(draft: Draft) -> None:
        vocabulary = functools.reduce(merge_vocabularies, (s.vocabulary for s in sources))
        description = Description(
            vocabulary,
            order,
            sources[0].sentence_markers,
            any(source.pruned for source in sources),
            sum(source.artifact.statistics["words"] for source in sources),
        )
        # The last entry takes NO_WORD, as an index, to itself.
        new_ids = [np.append(vocabulary.ids(s.vocabulary.words), NO_WORD) for s in sources]
        pieces = engine.bag(_pieces(sources, engine.task_bytes) or (None,))
        runs = pieces.map(_renumbered, engine.share(new_ids), description.packing)
        store_counts(engine, draft, runs, description, min_count)

    parameters = {"order": order, "min_count": min_count, "merged": len(sources)}
    inputs = sorted(source.artifact.fingerprint for source in sources)
    return counts_stage(engine, "merge-counts", out, parameters, inputs, build)


def shared_order(sources: Sequence[Counts], order: int | None) -> int:
    """The order of the sum. Refuses sources that can't be added."""
    marked = [source.sentence_markers for source in sources]
    if len(set(marked)) > 1:
        raise InputError(
            f"Of the counts given, number {marked.index(True) + 1} has sentence markers and number "
            f"{marked.index(False) + 1} has none. Count both with --sentence-markers, or neither."
        )
    if sum(max(source.artifact.statistics["occurrences"]) for source in sources) > MAX_COUNT:
        raise InputError("These counts add up to 2^63 or more.")
    orders = [source.order for source in sources]
    if order is not None and order > min(orders):
        raise UsageError(
            f"--order is {order}, but of the counts given, number {np.argmin(orders) + 1} stops at "
            f"order {min(orders)}. Lower --order, or count that text again."
        )
    if order is None and len(set(orders)) > 1:
        log.warning("These counts differ in order, so their sum stops at %d.", min(orders))
    return order or min(orders)


def _pieces(sources: Sequence[Counts], task_bytes: int) -> list[Piece]:
    rows = min(task_bytes // (32 * max(source.order for source in sources) + 64), 1 << 22)
    return [
        Piece(number, source.packing, tablet, start, start + rows)
        for number, source in enumerate(sources)
        for tablet in source.table.tablets()
        for start in range(0, tablet.rows, rows)
    ]


def _renumbered(piece: Piece | None, new_ids: list[np.ndarray], packing: Packing) -> Rows:
    """Both vocabularies are in byte order, so the rows stay sorted."""
    if piece is None:
        return {"key": np.zeros((0, packing.width), np.uint64), "count": np.zeros(0, np.int64)}
    rows = open_tablet(piece.tablet).read(None, piece.start, piece.stop)
    ids = piece.packing.unpack(rows["key"])
    short = (ids[:, packing.order :] == NO_WORD).all(axis=1)
    keys = packing.pack(new_ids[piece.source][ids[short, : packing.order]])
    return {"key": keys, "count": rows["count"][short]}
