"""Which runs to merge, and the merge.

A run's tier is the logarithm of its number of batches. A full tier is merged into one run of the
next, so an entry is rewritten once for each tier, and a read looks in a few runs of each.
"""

from collections.abc import Sequence
from itertools import groupby

from storage.cells.keys import AFTER_ALL
from storage.cells.merging import merge
from storage.cells.runs import Run, finish_run, windows, write_tablets
from storage.cells.snapshot import Snapshot, read_entries
from storage.table import StoredTablets, tablets_from

FAN_IN = 8
_WINDOW_BYTES = 8 << 20


def fullest_tier(runs: Sequence[Run]) -> list[Run]:
    tiers = [list(tier) for _, tier in groupby(runs, _tier)]
    return max(tiers, key=len, default=[])


def _tier(run: Run) -> int:
    tier = 0
    while FAN_IN ** (tier + 1) <= run.batches:
        tier += 1
    return tier


def merge_runs(snapshot: Snapshot, family: str, runs: Sequence[Run], url: str) -> Run | None:
    """Write successive runs of a family as one, split into tablets of the table's size."""
    limit = snapshot.families[family].max_versions
    older_remain = runs[-1] is not snapshot.runs[family][-1]
    bounds = windows(runs, b"", AFTER_ALL, min(_WINDOW_BYTES, snapshot.tablet_bytes))
    read = (read_entries(runs, low, high) for low, high in bounds)
    merged = (merge(entries, limit, older_remain) for entries in read if entries is not None)
    with tablets_from(StoredTablets()):
        tablets = write_tablets(url, merged, snapshot.tablet_bytes)
    batches = sum(run.batches for run in runs)
    return finish_run(url, tablets, batches, max(run.newest for run in runs))
