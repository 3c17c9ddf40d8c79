"""Which of a family's entries count. Commits, reads and compactions all decide it here.

Entries are Rows of "key", "timestamp" and "value". Stored ones are sorted by key, then by falling
timestamp, which puts a deletion after the versions that were written since.
"""

import numpy as np

from storage.cells.model import DELETED
from storage.columns import Rows, take
from storage.tables.keys import group_starts, sort_order


def merge(
    entries: Rows, max_versions: int | None, keep_deletions: bool, in_order: bool = False
) -> Rows:
    """Entries as they are stored, from entries that come with the latest written first.

    Deletions must be kept for as long as there are older entries elsewhere for them to hide.
    Entries that are `in_order` of key need no sort.
    """
    keys = entries["key"]
    order = np.arange(keys.rows) if in_order else sort_order(keys)
    starts = group_starts(keys if in_order else take(keys, order))
    if len(starts) < len(order):
        order = order[_surviving(entries["timestamp"][order], starts, max_versions)]
    if not keep_deletions:
        order = order[entries["timestamp"][order] != DELETED]
    unchanged = len(order) == len(entries["timestamp"]) and (np.diff(order) > 0).all()
    return entries if unchanged else take(entries, order)


def _surviving(timestamps: np.ndarray, starts: np.ndarray, max_versions: int | None) -> np.ndarray:
    """The entries that count, in their stored order. Those of one key begin at each of `starts`."""
    keys = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(timestamps)))
    deletions = timestamps == DELETED
    later_deletions = np.cumsum(deletions) - deletions
    kept = np.flatnonzero(later_deletions == later_deletions[starts][keys])
    kept = kept[np.lexsort((-timestamps[kept], keys[kept]))]
    overwritten = (np.diff(keys[kept], prepend=-1) == 0) & (
        np.diff(timestamps[kept], prepend=0) == 0
    )
    kept = kept[~overwritten]
    if max_versions is None:
        return kept
    ranks = np.arange(len(kept)) - np.searchsorted(keys[kept], keys[kept])
    return kept[(ranks < max_versions) | deletions[kept]]
