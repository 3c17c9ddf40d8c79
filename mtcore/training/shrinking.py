"""`shrink`: a system of at most a given size, with only the parts that translating needs.

Its phrase tables and n-gram models share the room that the other parts leave. Each keeps the
entries that are worth most.
"""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Protocol

import numpy as np

from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.models.classes import model as classes
from mtcore.models.lm.estimate.shrinking import LmShrinker
from mtcore.models.lm.store import model as lm
from mtcore.models.phrases import table as phrases
from mtcore.models.phrases.shrinking import PhraseShrinker
from mtcore.training.base.balancing import tune_joined
from mtcore.training.data import dev_set
from mtcore.training.tuning.settings import TuneSettings, metric_of
from mtcore.training.updates import ledger
from mtcore.translator import system as systems
from mtcore.translator.lessons import aligning
from mtcore.translator.lessons.book import Book, StoredLesson
from mtcore.translator.lessons.folder import FOLDER, has_lessons, lessons_url
from mtcore.translator.lessons.teaching import store_studies
from mtcore.translator.system import System
from storage.artifacts import folders
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import manifest_url
from storage.artifacts.output import whole_builds
from storage.errors import CorruptionError, UsageError
from storage.fs import files

# Each table's claim on the room. Any that is not named here has _OTHER_SHARE.
_SHARES, _OTHER_SHARE = {"phrases": 6.0, "lm0": 3.5}, 1.0
# If the main phrase table does not fit in what they leave, the others get less.
_SQUEEZES = (1.0, 0.3, 0.0)
_WORTHS = np.arange(-40, 60, 1 / 32)  # the thresholds to choose from
_MOST_ATTEMPTS = 5
_SLACK = 0.02
_BLOCK_BYTES = 4096
_MANIFEST_BYTES = 16_000  # for the system's own
_COPIED = "copied_lessons"
_NOT_FOR_TRANSLATING = {"cleaned", "background-cleaned"}

log = logging.getLogger("mtflows")


class Shrinker(Protocol):
    """A table whose entries each have a worth."""

    stored: Artifact
    entries: int

    def pieces(self) -> Sequence[Any]: ...

    def worths(self, piece: Any) -> np.ndarray: ...

    def shrunk(self, engine: Engine, least_worth: float, out: str) -> Artifact: ...


_SHRINKERS: dict[str, Callable[[Artifact], Shrinker]] = {
    phrases.KIND: PhraseShrinker,
    lm.KIND: LmShrinker,
}


class Shrunk(NamedTuple):
    system: Artifact
    is_tuned: bool


def shrink_system(
    engine: Engine, system: System, most_bytes: int, out: str, dev: Sequence[Text] = ()
) -> Shrunk:
    """With no `dev` set, it is tuned on the one that `system` was trained with, if it has that."""
    out, stored = files.absolute(out), system.artifact
    if folders.is_within(stored.url, out) or folders.is_within(out, stored.url):
        raise UsageError(f"--out must lie apart from {stored.url}, which stays as it is.")
    with engine.output(out):
        lessons, own = Book(lessons_url(stored)).current(), Book(files.join(out, FOLDER))
        # Each lesson gains what the small system makes of it.
        taught = 2 * sum(sum(files.sizes(book.url).values()) for book in (lessons, own))
        parts = _translating_parts(engine, system, out)
        fitted = _fitted(engine, parts, most_bytes, taught + _MANIFEST_BYTES, out)
        url = files.join(out, "untuned")
        small = systems.create_system(engine, url, fitted["phrases"], [], system.design, fitted)
        dev = (dev or _stored_dev_set(engine, stored)) if fitted != parts else ()
        if dev:
            metric = metric_of(stored.statistics.get("tuning", {}))
            settings = TuneSettings(metric=metric)
            small = tune_joined(engine, small, dev, files.join(out, "tune"), settings)
        copied = _copy_lessons(lessons, own, out)
        published = _publish(engine, small, stored, {"max_size": most_bytes, _COPIED: copied}, out)
        if has_lessons(own.url):
            store_studies(out)
        return Shrunk(published, bool(dev))


def _copy_lessons(lessons: Book, own: Book, out: str) -> list[int]:
    """Returns their timestamps. Those that a system at `out` was taught itself stay."""
    wanted = {stored.lesson.timestamp: stored.lesson for stored in lessons}
    if wanted or has_lessons(own.url):
        earlier = next(iter(whole_builds(out).values()), {}).get("parameters", {}).get(_COPIED, [])
        with own.writing():
            own = own.current()
            numbers = {stored.lesson.timestamp: stored.lesson.number for stored in own}
            for undone in (numbers.keys() & set(earlier)) - wanted.keys():
                own = own.without(numbers[undone])
            for timestamp, lesson in wanted.items():
                if timestamp not in numbers:
                    numbered = lesson._replace(number=max(own.last + 1, lesson.number))
                    own = own.adding(StoredLesson(numbered, {}))
    return list(wanted)


def _translating_parts(engine: Engine, system: System, out: str) -> dict[str, Artifact]:
    parts = {n: part for n, part in system.parts.items() if n not in _NOT_FOR_TRANSLATING}
    if aligner := aligning.aligner_of(system.artifact):
        parts[aligning.PART] = aligner
    return {
        name: _without_text(engine, part, files.join(out, name))
        if part.kind == classes.KIND
        else part
        for name, part in parts.items()
    }


def _without_text(engine: Engine, stored: Artifact, out: str) -> Artifact:
    """Word classes, without the text that their language model was trained on."""

    def build(draft: Draft) -> None:
        draft.write_arrays("words", stored.arrays("words"))
        draft.statistics = stored.statistics

    return engine.stage(
        "copy classes",
        out,
        kind=stored.kind,
        version=stored.version,
        parameters=stored.parameters | {"text": False},
        inputs=[stored.fingerprint],
        build=build,
    )


def _fitted(
    engine: Engine, parts: Mapping[str, Artifact], most_bytes: int, reserved: int, out: str
) -> dict[str, Artifact]:
    sizes = {name: stored_bytes(part) for name, part in parts.items()}
    shares = {
        n: _SHARES.get(n, _OTHER_SHARE) for n, part in parts.items() if part.kind in _SHRINKERS
    }
    fixed = reserved + sum(size for name, size in sizes.items() if name not in shares)
    if fixed + sum(sizes[name] for name in shares) <= most_bytes:
        return dict(parts)
    # What one table leaves goes to those after it, and the main phrase table takes the rest.
    order = sorted(shares, key=lambda name: (name == "phrases", sizes[name] / shares[name]))
    tables = {name: _Table(engine, parts[name], files.join(out, name)) for name in order}
    for squeeze in _SQUEEZES if fixed < most_bytes else _SQUEEZES[-1:]:
        fitted, room = dict(parts), most_bytes - fixed
        for at, name in enumerate(order):
            share = shares[name] / sum(shares[later] for later in order[at:])
            fitted[name] = tables[name].within(room * share * squeeze if share < 1 else room)
            room -= stored_bytes(fitted[name])
        if room >= 0:
            return fitted
    least = math.ceil((most_bytes - room) / 1e4) / 100
    size, largest = max((stored_bytes(part), name) for name, part in fitted.items())
    raise UsageError(
        f"This system needs at least {least:g}MB, of which its part '{largest}' takes "
        f"{size / 1e6:.2f}MB. Give a larger --max-size."
    )


class _Table:
    """Finds the threshold of worth at which a table fits."""

    def __init__(self, engine: Engine, stored: Artifact, out: str) -> None:
        self._engine, self._out = engine, out
        self._shrinker: Shrinker = _SHRINKERS[stored.kind](stored)
        self._kept: np.ndarray | None = None  # the entries that each of _WORTHS keeps
        self._tried = [(self._shrinker.entries, stored_bytes(stored), stored)]

    def within(self, room: float) -> Artifact:
        """The largest of a few attempts that fits, or the smallest that there can be."""
        for attempt in range(_MOST_ATTEMPTS):
            fitting = [each for each in self._tried if each[1] <= room]
            best = max(fitting, key=lambda each: each[0], default=None)
            if best and (
                best is self._tried[0] or best[1] >= (1 - 5 * _SLACK) * room or attempt > 1
            ):
                return best[2]
            self._try(self._entries_for((1 - _SLACK * (attempt + 1)) * room))
        if not any(size <= room for _, size, _ in self._tried):
            self._try(0)
        return min(self._tried, key=lambda each: (each[1] > room, abs(room - each[1])))[2]

    def _entries_for(self, room: float) -> float:
        """Along the line through the last two attempts, or from the first through zero."""
        (entries, size, _), (before, size_before, _) = self._tried[-1], self._tried[-2:][0]
        if len(self._tried) < 3 or (size - size_before) * (entries - before) <= 0:
            return entries * room / size
        return entries + (room - size) * (entries - before) / (size - size_before)

    def _try(self, entries: float) -> None:
        engine, shrinker = self._engine, self._shrinker
        if self._kept is None:
            counted = engine.bag(shrinker.pieces()).map(_histogram, engine.share(shrinker))
            self._kept = np.cumsum(engine.fold(counted, np.add, "Weighing entries")[::-1])[::-1]
        at = min(int(np.count_nonzero(self._kept > entries)), len(_WORTHS) - 1)
        shrunk = shrinker.shrunk(engine, float(_WORTHS[at]), self._out)
        self._tried.append((int(self._kept[at]), stored_bytes(shrunk), shrunk))


def _histogram(piece: Any, shrinker: Shrinker) -> np.ndarray:
    bins = np.searchsorted(_WORTHS, shrinker.worths(piece), "right")
    return np.bincount(bins, minlength=len(_WORTHS) + 1)[1:]


def stored_bytes(artifact: Artifact) -> int:
    """With its manifest and its parts, and what a disk loses on their files and folders.

    A small artifact is charged only a share of that loss, which would otherwise outweigh it.
    """
    sizes = files.sizes(artifact.data())
    own = sum(sizes.values()) + files.size(manifest_url(artifact.url, artifact.number)) + 500
    inner = {parent for name in sizes for parent in PurePosixPath(name).parents}
    lost = sum(-size % _BLOCK_BYTES for size in sizes.values()) + _BLOCK_BYTES * (len(inner) + 3)
    parts = sum(stored_bytes(artifact.part(name, None)) for name in artifact.parts)
    return own + min(lost, own // 3) + parts


def _stored_dev_set(engine: Engine, system: Artifact) -> Sequence[Text]:
    try:
        has_ledger = ledger.PART in system.parts
        given = ledger.given_dev_set(engine, system.part(ledger.PART)) if has_ledger else []
        return dev_set(system.part("corpus", None), given) if "corpus" in system.parts else given
    except CorruptionError:  # A user may have removed these stages to save room.
        return ()


def _publish(
    engine: Engine, small: Artifact, large: Artifact, asked: dict[str, Any], out: str
) -> Artifact:
    """It pins none of the stages that led to it, so they are removed when the run ends."""

    def build(draft: Draft) -> None:
        System(small).write(draft)
        if tuning := small.statistics.get("tuning") or large.statistics.get("tuning"):
            draft.statistics["tuning"] = tuning

    named = {
        name: value for name, value in large.parameters.items() if name not in ("design", "parts")
    }
    return engine.stage(
        "publish",
        out,
        kind=systems.KIND,
        version=systems.VERSION,
        parameters=named | asked,
        inputs=[small.fingerprint, large.fingerprint],
        build=build,
    )
