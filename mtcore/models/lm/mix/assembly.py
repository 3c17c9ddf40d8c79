"""Builds a model from rows in any order, as importing, interpolating and entropy pruning need.

Rows are those of `entries`, with a matrix of values in which the greatest wins. After the shuffle,
each range also gets the rows of the contexts that its first one backs off to.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mtcore.kernels.packing import Packing
from mtcore.mapreduce.bags import Bag
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.shuffle import Range, shuffle
from mtcore.mapreduce.spill import Spill, spill
from mtcore.models.lm.mix import mixture
from mtcore.models.lm.store.entries import rows_tree, without_first
from mtcore.models.lm.store.keys import ancestor_keys, context_keys, rows_of_contexts
from mtcore.models.lm.store.tree import Tree
from mtcore.models.lm.store.writing import Destination, Written, write_range
from storage.columns import Rows, concatenate, take
from storage.fs import files
from storage.tables.keys import group_starts, sort_order, sort_rows

_EXPANSION = 5.0


class Joined(NamedTuple):
    """Sorted, distinct rows that hold all of their ancestors."""

    keys: np.ndarray
    values: np.ndarray  # float32 (rows, columns)
    packing: Packing
    words: int

    def mixed(self, weights: np.ndarray) -> np.ndarray:
        """Each n-gram's log10 probability in a mixture, where each column is a model."""
        return mixture.mix(self.keys, self.values, weights, self.packing, self.words)

    def normalized(self, probabilities: np.ndarray, kept: np.ndarray) -> Tree:
        """The `kept` rows, with the backoff weights that make them sum to one."""
        tree = rows_tree(self.keys[kept], probabilities[kept], self.packing)
        mixture.renormalize(tree, self.packing.order, self.words)
        return tree


def sorted_run(keys: np.ndarray, values: np.ndarray) -> Rows:
    return _greatest(sort_rows({"key": keys, "value": values}))


def assemble(
    engine: Engine,
    runs: Bag,
    packing: Packing,
    words: int,
    to_tree: Callable[[Joined], Tree],
    destination: Destination,
) -> list[Written]:
    """`runs` come from `sorted_run`, and have every unigram among them."""
    group = functools.partial(context_keys, packing)
    shuffled = shuffle(
        engine, runs, combine=_greatest, group=group, expansion=_EXPANSION, label="Sorting n-grams"
    )
    boundaries = shuffled.boundaries
    ancestors = [ancestor_keys(packing, key[None]) for key in boundaries]
    wanted = np.concatenate([boundaries[:0], *ancestors])
    wanted = take(wanted, sort_order(wanted))
    wanted = take(wanted, group_starts(wanted))
    folder = engine.scratch()
    merged = shuffled.ranges.map(_keep_range, engine.share(wanted), packing, folder)
    spills, found = zip(*engine.gather(merged, "Merging n-grams"), strict=True)
    shuffled.release()
    parts = engine.bag(zip(range(len(spills)), spills, [wanted[:0], *ancestors], strict=True))
    straddling = engine.share(concatenate(found))
    tablets = parts.map(_write_range, straddling, packing, words, to_tree, destination)
    written = engine.gather(tablets, "Writing the model")
    files.remove(folder)
    return written


def _greatest(rows: Rows) -> Rows:
    starts = group_starts(rows["key"])
    if len(starts) == len(rows["key"]):
        return rows
    return {"key": take(rows["key"], starts), "value": np.maximum.reduceat(rows["value"], starts)}


def _keep_range(
    part: Range, wanted: np.ndarray, packing: Packing, folder: str
) -> tuple[Spill, Rows]:
    file = spill(files.join(folder, str(part.index)), part.rows)
    return file, rows_of_contexts(part.rows, wanted, packing)


def _write_range(
    part: tuple[int, Spill, np.ndarray],
    straddling: Rows,
    packing: Packing,
    words: int,
    to_tree: Callable[[Joined], Tree],
    destination: Destination,
) -> Written:
    index, file, ancestors = part
    own = file.rows()
    rows = concatenate([rows_of_contexts(straddling, ancestors, packing), own])
    del own
    tree = to_tree(Joined(rows["key"], rows["value"], packing, words))
    return write_range(without_first(tree, ancestors, packing), index, destination)
