"""Word translation probabilities: the relative frequencies of links.

A key is (source id + 1, target id + 1) in 32 bits each. An unlinked word counts once with 0.
A word's count over all its keys is under the key that has all ones for the other word.
"""

from typing import NamedTuple

import numpy as np

from mtcore.mapreduce.runs import add_counts
from mtcore.models.phrases.extraction import Block
from mtcore.models.phrases.layout import COST_SCALE
from storage.columns import Rows
from storage.tables.keys import sort_rows
from storage.tables.table import Table

# Moses keeps its lexicon as text with this many places, and its lexical weights show it.
PLACES = 7

_SHIFT = 32
_ANY_TARGET = np.uint64((1 << _SHIFT) - 1)
_ANY_SOURCE = ~_ANY_TARGET


class _Events(NamedTuple):
    """A block's keys: its links, then its unlinked source words, then its unlinked targets."""

    keys: np.ndarray
    sources: np.ndarray  # the token of each key, or the number of tokens if it has none
    targets: np.ndarray


def _events(block: Block) -> _Events:
    per_sentence = np.diff(block.link_offsets)
    sources = block.links[:, 0] + np.repeat(block.source_offsets[:-1], per_sentence)
    targets = block.links[:, 1] + np.repeat(block.target_offsets[:-1], per_sentence)
    no_source, no_target = len(block.source), len(block.target)
    lone_sources = np.flatnonzero(np.bincount(sources, minlength=no_source) == 0)
    lone_targets = np.flatnonzero(np.bincount(targets, minlength=no_target) == 0)
    sources = np.concatenate([sources, lone_sources, np.full(len(lone_targets), no_source)])
    targets = np.concatenate([targets, np.full(len(lone_sources), no_target), lone_targets])
    keys = np.append(block.source + 1, 0)[sources] << _SHIFT
    keys |= np.append(block.target + 1, 0)[targets]
    return _Events(keys, sources, targets)


def count_links(block: Block) -> Rows:
    keys, counts = np.unique(_events(block).keys, return_counts=True)
    return add_counts(sort_rows({"key": _with_totals(keys), "count": np.tile(counts, 3)}))


def renumbered(keys: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The same keys, where each side's word `i` has the new id at place `i`."""

    def fields(old: np.ndarray, ids: np.ndarray) -> np.ndarray:
        new = np.concatenate([[0], ids + 1, [int(_ANY_TARGET)]]).astype(np.uint64)
        return new.take(old.view(np.int64), mode="clip")

    return fields(keys >> _SHIFT, sources) << _SHIFT | fields(keys & _ANY_TARGET, targets)


def _with_totals(keys: np.ndarray) -> np.ndarray:
    """The keys, then those of their sources' totals, then those of their targets'."""
    keys = keys.view(np.uint64)
    return np.concatenate([keys, keys | _ANY_TARGET, keys | _ANY_SOURCE])


def word_costs(block: Block, lexicon: Table) -> tuple[np.ndarray, np.ndarray]:
    """What each source and each target token adds to the lexical cost of any pair that holds it.

    A pair holds all the links of its words, so a word's share is the same in every pair.
    """
    events = _events(block)
    keys, inverse = np.unique(events.keys, return_inverse=True)
    wanted, places = np.unique(_with_totals(keys), return_inverse=True)
    found = lexicon.lookup(wanted, ["count"])
    counts, of_source, of_target = found.rows["count"][found.starts][places].reshape(3, -1)

    def costs(tokens: np.ndarray, size: int, given: np.ndarray) -> np.ndarray:
        probabilities = np.maximum(np.round(counts / given, PLACES), 10.0**-PLACES)
        sums = np.bincount(tokens, probabilities[inverse], size)[:size]
        means = sums / np.bincount(tokens, minlength=size)[:size]
        return np.rint(-COST_SCALE * np.log(means)).astype(np.int64)

    return (
        costs(events.sources, len(block.source), of_target),
        costs(events.targets, len(block.target), of_source),
    )
