"""The "base" artifact: a converted model, with the tags that choose its pair of languages.

CTranslate2 runs it. A process loads each model once, whatever its threads and translators.
"""

import collections
import functools
import itertools
import json
import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from mtcore.search.neural.pieces import Cutter, cutter_of
from storage.artifacts.artifact import Artifact
from storage.errors import MtflowsError
from storage.fs import files

KIND = PART = "base"
VERSION = 1
END, UNKNOWN = "</s>", "<unk>"
MOST_PIECES = 240  # of a source. A model has 512 positions, and a translation may be twice as long.
INSTALL = "Install the extra mtflows[neural]. In the clone: pip install '.[neural]'"

_BATCH_BYTES = 96 << 20  # of the decoder's states and scores
_LANE_BYTES = 400 << 20  # A caller runs one batch at a time for each such share of its memory.
_REMEMBERED_BYTES = 32 << 20


class Framing(NamedTuple):
    """The pieces that a model expects around a source, and at the start of its target."""

    before: list[str]
    after: list[str]
    target: list[str]


class Asked(NamedTuple):
    """A source, and the start of its translation. With `is_whole`, that is all of it."""

    source: tuple[str, ...]
    prefix: tuple[str, ...] = ()
    is_whole: bool = False


class Hypothesis(NamedTuple):
    pieces: list[str]
    log_probability: float  # the mean over its pieces
    attention: np.ndarray  # (pieces, source pieces); a row that is not known is 0
    is_ended: bool  # by the model, and not by the limit of length


class Network:
    """Threads may share one. No hypothesis depends on the rest of its batch."""

    def __init__(self, artifact: Artifact) -> None:
        self._artifact, stored = artifact, artifact.statistics
        self.framing = Framing(**stored["framing"])
        self._translator = _load(artifact)
        self.cut_source, self.cut_target = map(self._cutter, stored["tokenizers"])
        self.source_pieces, self.target_pieces = (
            frozenset(json.loads(files.read_bytes(artifact.data(name))))
            for name in stored["vocabularies"]
        )
        self._lock = threading.Lock()
        self._remembered = LRUCache[tuple[Asked, int], list[Hypothesis]](
            _REMEMBERED_BYTES, lambda found: sum(500 + 2 * h.attention.nbytes for h in found)
        )

    @classmethod
    def open(cls, artifact: Artifact) -> "Network":
        key = artifact.fingerprint, os.getpid()
        with _opening:
            network = _opened.get(key) or _opened.setdefault(key, cls(artifact))
            _keep_loaded(network)
        return network

    def _cutter(self, name: str) -> Cutter:
        cut = cutter_of(name, files.read_bytes(self._artifact.data(name)))
        return functools.lru_cache(1 << 14)(cut)

    def translate(self, asked: Sequence[Asked], beam: int, memory: float) -> list[list[Hypothesis]]:
        """Up to `beam` hypotheses for each, best first, in `memory` bytes beside the model."""
        with self._lock:
            found = {each: self._remembered.get((each, beam), []) for each in asked}
        missing = [each for each, own in found.items() if not own]
        lanes = max(int(min(memory / _LANE_BYTES, _cores())), 1)
        running: collections.deque[tuple[list[Asked], list[Any]]] = collections.deque()
        batches = self._batches(missing, beam, min(memory, _BATCH_BYTES))
        while (batch := next(batches, None)) or running:
            if batch:
                running.append((batch, self._start(batch, beam)))
            if not batch or len(running) >= lanes:
                done, results = running.popleft()
                for each, result in zip(done, results, strict=False):
                    found[each] = self._hypotheses(each, result.result())
        with self._lock:
            self._remembered.update(((each, beam), found[each]) for each in missing)
        return [found[each] for each in asked]

    def _batches(self, asked: list[Asked], beam: int, room: float) -> Iterator[list[Asked]]:
        state, scores = self._artifact.statistics["state_bytes"], 8 * len(self.target_pieces)
        asked.sort(key=lambda each: (self._shape(each), len(each.source)))
        for (width, _), group in itertools.groupby(asked, self._shape):
            alike = list(group)
            most = max(int(room // (beam * (2 * width * state + scores))), 1)
            size = -(-len(alike) // -(-len(alike) // most))
            yield from (alike[at : at + size] for at in range(0, len(alike), size))

    def _shape(self, asked: Asked) -> tuple[int, int]:
        """The width that a source is padded to, and the room for its prefix."""
        size = len(self.framing.before) + len(asked.source) + len(self.framing.after)
        step = max(1 << (size - 1).bit_length() - 2, 8) if size > 16 else 16
        return -(-size // step) * step, -(-len(asked.prefix) // 8) * 8

    def _start(self, batch: list[Asked], beam: int) -> list[Any]:
        """Padding changes the rounding of sums, and so a word now and then. One more row of the
        full width makes each source's padding depend on its own length alone.
        """
        before, after, target = self.framing
        width, given = self._shape(batch[0])
        sources = [[*before, *each.source, *after] for each in batch]
        prefixes = [[*target, *each.prefix] for each in batch]
        if len(sources[-1]) < width:
            sources.append(sources[-1] + [END] * (width - len(sources[-1])))
            prefixes.append(prefixes[-1])
        return self._translator.translate_batch(
            sources,
            prefixes if prefixes[0] else None,
            asynchronous=True,
            beam_size=beam,
            num_hypotheses=beam,
            max_decoding_length=min(
                len(target) + given + 1 + 2 * width * (not batch[0].is_whole), 510
            ),
            return_scores=True,
            return_attention=True,
            return_end_token=True,
        )

    def _hypotheses(self, asked: Asked, result: Any) -> list[Hypothesis]:
        skipped, first = len(self.framing.target), len(self.framing.before)
        found = []
        for pieces, score, rows in zip(
            result.hypotheses, result.scores, result.attention, strict=True
        ):
            is_ended = pieces[-1:] == [END]
            stop = skipped + len(asked.prefix) if asked.is_whole else len(pieces) - is_ended
            attention = np.array(rows, np.float32).reshape(len(rows), -1)
            # In a beam search, CTranslate2 4.9 gives the first step another source's attention.
            attention[: len(result.hypotheses) > 1] = 0
            attention = attention[skipped:stop, first : first + len(asked.source)].copy()
            found.append(Hypothesis(pieces[skipped:stop], score, attention, is_ended))
        return found


_opened = weakref.WeakValueDictionary[tuple[str, int], Network]()
_opening = threading.Lock()


@functools.lru_cache(1)
def _keep_loaded(network: Network) -> None:
    """Holds the latest one, so that the stages of a run do not each load it again."""


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _load(artifact: Artifact) -> Any:
    try:
        import ctranslate2
        import sentencepiece  # noqa: F401
    except ImportError as error:
        raise MtflowsError(
            f"The system is built on a neural model, which needs {error.name}. {INSTALL}"
        ) from error
    folder, held = artifact.data(), None
    if not files.is_local(folder):
        held = {name: files.read_bytes(artifact.data(name)) for name in files.children(folder)}
    # One thread for each batch, since the rounding of a sum depends on how it is split.
    return ctranslate2.Translator(
        files.locate(folder)[1],
        compute_type="int8",
        inter_threads=_cores(),
        intra_threads=1,
        files=held,
    )
