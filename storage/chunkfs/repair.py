"""Restores and moves replicas: `repair` and `rebalance`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from storage.chunkfs.audit import (
    Copies,
    Fault,
    Health,
    Item,
    Problem,
    confirmed,
    examine,
    faults,
    items,
    layout_problems,
    volume_problems,
)
from storage.chunkfs.errors import UnavailableError
from storage.chunkfs.formats import new_stamp, seal
from storage.chunkfs.layout import ACTIVE, EXCUSED, VolumeSpec
from storage.chunkfs.leases import REPAIRING, Lease
from storage.chunkfs.reader import holders_of
from storage.chunkfs.replicas import EMPTY, Store, Survey, ask, rank
from storage.chunkfs.volume import Volume


def publish_layout(
    survey: Survey, specs: Iterable[VolumeSpec], onto: list[Volume], required: Iterable[Volume] = ()
) -> None:
    """Write a new list of volumes. Having a copy of the list is what makes a volume a member."""
    layout = survey.layout._replace(stamp=new_stamp(survey.layout.stamp), volumes=tuple(specs))
    record = seal(layout.key, json.dumps(layout.to_dict()).encode())
    errors = ask(onto, lambda volume: volume.write(layout.key, [record]), slow=True)
    written = [volume for volume in onto if errors[volume] is None]
    enough = max(1, min(layout.replicas, len(onto)))
    if len(written) < enough or any(errors[volume] for volume in required):
        ask(written, lambda volume: volume.delete([layout.key], durable=True))
        failures = "; ".join(f"{volume.url}: {error}" for volume, error in errors.items() if error)
        raise UnavailableError(
            f"Cannot write the list of volumes of {survey.store.url()}: "
            f"{failures or 'no volume is up'}."
        )
    ask(written, lambda volume: volume.delete(survey.layout_keys()))
    survey.store.adopt(layout)


def with_state(survey: Survey, volumes: list[Volume], state: str) -> list[VolumeSpec]:
    return [v.spec._replace(state=state) if v in volumes else v.spec for v in survey.volumes]


@contextmanager
def repairing(store: Store) -> Iterator[Survey]:
    """Keep tombstones from being swept, or a copy made here could bring a removed file back."""
    key, volumes = Lease.new(REPAIRING).key, Survey(store, tolerant=True).up
    ask(volumes, lambda volume: volume.write(key, [seal(key)], durable=False))
    try:
        yield Survey(store, tolerant=True)
    finally:
        ask(volumes, lambda volume: volume.delete([key]))


def _empty_volumes(survey: Survey) -> list[Volume]:
    return [volume for volume, reason in survey.missing.items() if reason == EMPTY]


def repair(store: Store) -> Health:
    """Replace corrupt and missing replicas, and fill emptied volumes. Reports what remains."""
    survey, health = Survey(store, tolerant=True), Health()
    returned = [v for v in survey.up + _empty_volumes(survey) if v.spec.state == EXCUSED]
    if returned:
        onto = list(dict.fromkeys(survey.up + returned))
        publish_layout(survey, with_state(survey, returned, ACTIVE), onto)
    with repairing(store) as survey:
        empty, saw_everything = _empty_volumes(survey), survey.sees_everything
        if not saw_everything and len(empty) < len(survey.missing):
            # Filling these would hide that the newest versions may be on those that are down.
            empty = []
        for volume in empty:
            del survey.missing[volume]
            survey.up.append(volume)
        found: list[Fault] = []
        for item in items(survey, "", health):
            found += faults(survey, item, _restore(survey, item, health))
        health.problems = confirmed(store, found)
        restored = saw_everything and survey.sees_everything and not health.problems
        spared = [v for v in survey.missing if restored and v.spec.state == ACTIVE]
        outdated = len(survey.roots[survey.layout.key]) < len(survey.up)
        if survey.up and (spared or outdated or layout_problems(survey)):
            # Last, so that an emptied volume counts as down until it is full again.
            publish_layout(survey, with_state(survey, spared, EXCUSED), survey.up)
    survey = Survey(store, tolerant=True)
    health.problems[:0] = volume_problems(survey) + layout_problems(survey)
    if empty and not saw_everything:
        detail = f"{len(empty)} volumes were empty, so any file that lay only on them is gone"
        health.problems.append(Problem("lost", store.url(), detail))
    return health


def _restore(survey: Survey, item: Item, health: Health, move: bool = False) -> Copies:
    """Give an item all its replicas. With `move`, put them on the volumes that rank first."""
    copies = examine(survey, item)
    if copies.data is None:
        return copies
    homes = rank(item.seed, survey.writable())[: survey.layout.replicas]
    holders = [volume for volume in copies.counted if volume in homes or not move]
    before = len(holders)
    survey.spread(item.key, [copies.data], item.seed, holders)
    health.copied += len(holders) - before
    spoiled = [volume for volume in copies.bad if volume not in holders]
    errors = ask(spoiled, lambda volume: volume.delete([item.key]))
    bad = {volume: copies.bad[volume] for volume in spoiled if errors[volume]}
    return Copies(list(dict.fromkeys(holders + copies.good)), bad, None)


def rebalance(store: Store, only_from: Volume | None = None) -> Health:
    """Move every replica to the volume that ranks first for it, which spreads them evenly."""
    health = Health()
    found: list[Fault] = []
    surplus: dict[Volume, list[str]] = defaultdict(list)
    with repairing(store) as survey:
        for item in items(survey, "", health):
            if only_from and not holders_of(item.key, [only_from]):
                continue
            copies = _restore(survey, item, health, move=True)
            found += faults(survey, item, copies)
            kept = copies.counted[: survey.layout.replicas]
            for volume in copies.good if len(kept) == survey.layout.replicas else ():
                if volume not in kept:
                    surplus[volume].append(item.key)
        # Long after the copying, so that a reader finds either the old place or the new one.
        ask(list(surplus), lambda volume: volume.delete(surplus[volume]), slow=True)
    health.problems = volume_problems(Survey(store, tolerant=True)) + confirmed(store, found)
    return health
