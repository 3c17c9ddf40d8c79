"""The reduce that ends every way of making counts: sorted runs in, a table out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.kernels.packing import Packing
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, add_counts, shuffle
from mtcore.models.count.counts import KIND, VERSION, Counts
from mtcore.models.count.windows import totals_by_order
from storage.artifacts.draft import Draft
from storage.columns import take
from storage.tables.table import tablet_url, write_table
from storage.tables.tablet import TabletInfo, write_tablet


class Description(NamedTuple):
    """`pruned` says that the runs may lack n-grams. `words` is the length of their text."""

    vocabulary: Vocabulary
    order: int
    sentence_markers: bool
    pruned: bool
    words: int

    @property
    def packing(self) -> Packing:
        return Packing.of(self.order, len(self.vocabulary))


def counts_stage(
    engine: Engine,
    name: str,
    out: str,
    parameters: Mapping[str, Any],
    inputs: Sequence[str],
    build: Callable[[Draft], None],
) -> Counts:
    stage = engine.stage(
        name, out, kind=KIND, version=VERSION, parameters=parameters, inputs=inputs, build=build
    )
    return Counts(stage)


def store_counts(
    engine: Engine, draft: Draft, runs: Bag, description: Description, min_count: int = 0
) -> None:
    """Add up `runs`, which have the columns "key" and "count", and make `draft` their artifact."""
    url = draft.data("ngrams")
    shuffled = shuffle(engine, runs, combine=add_counts, label="Counting")
    tablets = shuffled.ranges.map(_write_range, url, description.packing, min_count)
    written = engine.gather(tablets, "Adding up")
    shuffled.release()
    write_table(url, [info for info, _ in written])
    draft.write_pages("vocabulary", description.vocabulary.pages())
    distinct, occurrences = np.sum([totals for _, totals in written], axis=0).tolist()
    draft.statistics = {
        "words": description.words,
        "vocabulary": len(description.vocabulary),
        "order": description.order,
        "sentence_markers": description.sentence_markers,
        "pruned": description.pruned or min_count > 1,
        "ngrams": distinct,
        "occurrences": occurrences,
    }


def _write_range(
    part: Range, url: str, packing: Packing, min_count: int
) -> tuple[TabletInfo, np.ndarray]:
    rows = take(part.rows, part.rows["count"] >= min_count) if min_count else part.rows
    return write_tablet(tablet_url(url, part.index), rows), totals_by_order(rows, packing)
