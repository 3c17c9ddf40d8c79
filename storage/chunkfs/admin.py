"""Administers a chunk store from Python. `mtflows store` does the same from a shell."""

from storage.chunkfs import audit, garbage, membership
from storage.chunkfs import repair as repairing
from storage.chunkfs.audit import Health
from storage.chunkfs.filesystem import resolve
from storage.chunkfs.garbage import GRACE_SECONDS, Collected
from storage.chunkfs.membership import create_store
from storage.errors import InputError

__all__ = ["add_volume", "create_store", "drain_volume", "fsck", "gc", "rebalance", "repair"]


def fsck(url: str) -> Health:
    """Verify the store's volumes, and every replica of the files at or below `url`."""
    store, path = resolve(url)
    health = audit.check(store, path)
    if path and health.is_whole and not health.files:
        raise InputError(f"There is nothing at {url}.")
    return health


def repair(url: str) -> Health:
    """Restore the replicas of the whole store. The result holds what could not be mended."""
    return repairing.repair(resolve(url)[0])


def rebalance(url: str) -> Health:
    """Spread the replicas evenly over the volumes, and over as many hosts as there are."""
    return repairing.rebalance(resolve(url)[0])


def gc(url: str, grace: float = GRACE_SECONDS) -> Collected:
    """Delete what no file of the store needs, unless it is younger than `grace` seconds."""
    return garbage.collect_garbage(resolve(url)[0], grace)


def add_volume(url: str, volume: str) -> None:
    membership.add_volume(resolve(url)[0], volume)


def drain_volume(url: str, volume: str, force: bool = False) -> Health:
    return membership.drain_volume(resolve(url)[0], volume, force)
