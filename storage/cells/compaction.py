"""Which runs to merge, and the merge.

A run's tier is the logarithm of its number of flushes. A full tier is merged into one run of the
next, so an entry is rewritten at most once for each tier, and a read looks in a few runs of each.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from storage.cells.catalog import State
from storage.cells.keys import AFTER_ALL, bound_of_key
from storage.cells.runs import Run, finish_run, windows, write_tablets
from storage.cells.snapshot import read_merged
from storage.fs import files
from storage.tables.table import StoredTablets, tablet_url, tablets_from
from storage.tables.tablet import TabletInfo

FAN_IN = 8
_WINDOW_BYTES = 8 << 20
_QUICK_TABLET_BYTES = 16 << 20


def fullest_tier(runs: Sequence[Run]) -> list[Run]:
    tiers = [list(tier) for _, tier in groupby(runs, _tier)]
    return max(tiers, key=len, default=[])


def _tier(run: Run) -> int:
    tier = 0
    while FAN_IN ** (tier + 1) <= run.batches:
        tier += 1
    return tier


def merge_runs(
    state: State, family: str, runs: Sequence[Run], url: str, thorough: bool
) -> Run | None:
    """Write successive runs of a family as one.

    A `thorough` merge rewrites every entry, into tablets of the table's size. Any other runs beside
    commits: it holds less, and keeps as they are the tablets that no other run's keys fall in.
    """
    limit = state.families[family].max_versions
    older_remain = runs[-1] is not state.runs[family][-1]
    size = state.tablet_bytes if thorough else min(state.tablet_bytes, _QUICK_TABLET_BYTES)
    tablets: list[TabletInfo] = []

    def rewrite(low: bytes, high: bytes) -> None:
        bounds = windows(runs, low, high, min(_WINDOW_BYTES, size))
        read = (read_merged(runs, *window, limit, older_remain) for window in bounds)
        with tablets_from(StoredTablets()):
            tablets.extend(write_tablets(url, filter(None, read), size, len(tablets)))

    done = b""
    for info in [] if thorough else _lone_tablets(runs, size // 4):
        rewrite(done, bound_of_key(info.first_key))
        tablets.append(info._replace(url=tablet_url(url, len(tablets))))
        files.copy_folder(info.url, tablets[-1].url, link=True)
        done = info.last_key + b"\0"
    rewrite(done, AFTER_ALL)
    batches = sum(run.batches for run in runs)
    return finish_run(url, tablets, batches, max(run.newest for run in runs))


def _lone_tablets(runs: Sequence[Run], least_bytes: int) -> Iterator[TabletInfo]:
    """Those of `least_bytes` or more whose rows reach no other tablet's, in key order."""
    every = (info for run in runs for info in run.tablets(b"", AFTER_ALL))
    tablets = sorted(every, key=lambda info: info.first_key)
    starts = [*(bound_of_key(info.first_key) for info in tablets), AFTER_ALL]
    reached = b""
    for info, (start, following) in zip(tablets, pairwise(starts), strict=True):
        if reached < start and info.last_key < following and info.memory_bytes >= least_bytes:
            yield info
        reached = max(reached, info.last_key)
