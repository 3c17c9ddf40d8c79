"""The Python API: load a system and translate text of the kind that it was trained on."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mtcore.decode.decoder import MOST_CANDIDATES
from mtcore.decode.results import word_links
from mtcore.decode.settings import Room
from mtcore.decode.weights import Weights
from mtcore.system.artifact import System
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged
from storage.errors import UsageError

if TYPE_CHECKING:
    from mtcore.corpus.rawtext import TextProcessor

MEMORY = 1 << 30

# A batch's characters, and its characters times its candidates for each line.
BATCH_TEXT = 1 << 17
BATCH_OUTPUT = 1 << 23

Locate = Callable[[int], str]


class Translation(NamedTuple):
    """`score` is the sum of `features` times the system's weights, as Moses has it.

    `links` are pairs of source and target positions among the tokens, if they were asked for.
    """

    text: str
    score: float
    features: Weights
    links: list[tuple[int, int]] | None


def _numbered(row: int) -> str:
    return f"Line {row + 1:,}"


class Translator:
    """Reads only the entries that the text at hand can use. Threads may share one.

    Once that has cost more than loading the language models whole, it loads those that fit in
    `memory` bytes. What a batch needs of a larger one stays within that too. With `prepared`, a
    system for raw text takes and gives its own tokens.
    """

    def __init__(
        self,
        system: str | os.PathLike[str] | Artifact,
        memory: int | Room = MEMORY,
        prepared: bool = False,
    ) -> None:
        self.system = System.open(system if isinstance(system, Artifact) else os.fspath(system))
        self.decoder = self.system.decoder(memory if isinstance(memory, Room) else Room(memory))
        self._arguments = self.system.artifact, memory, prepared
        self._source = None if prepared else self._processor("source-text")
        self._target = None if prepared else self._processor("target-text")

    @classmethod
    def train(
        cls, source: Any = None, target: Any = None, out: Any = None, **parameters: Any
    ) -> "Translator":
        """Train a system, with the parameters of `mtflows train` as keywords, and open it.

        Each text is a path, a list of paths or a list of sentences. With no `out`, the system
        lies in a temporary folder for as long as the translator lives. `engine` is one to run on.
        """
        from mtcore.system.keywords import train_by_keywords

        return train_by_keywords(cls, source=source, target=target, out=out, **parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return Translator, self._arguments

    def _processor(self, part: str) -> "TextProcessor | None":
        if part not in self.system.parts:
            return None
        from mtcore.corpus.rawtext import TextProcessor

        return TextProcessor.load(self.system.parts[part])

    def translate(self, lines: Iterable[str]) -> list[str]:
        """One translation for each line."""
        return [translation.text for translation in self.best(lines)]

    def best(
        self, lines: Iterable[str], links: bool = False, locate: Locate = _numbered
    ) -> list[Translation]:
        """What `translate` gives, with scores. `locate` names a line's place in an error."""
        return [only for (only,) in self._translations(lines, 1, True, links, locate)]

    def nbest(
        self,
        lines: Iterable[str],
        n: int,
        distinct: bool = True,
        links: bool = False,
        locate: Locate = _numbered,
    ) -> list[list[Translation]]:
        """Up to `n` translations of each line, by score. Without `distinct`, a text may recur."""
        if not 1 <= n <= MOST_CANDIDATES:
            raise UsageError(f"An n-best list holds 1 to {MOST_CANDIDATES:,} entries, not {n:,}.")
        return list(self._translations(lines, n, distinct, links, locate))

    def tokenize(self, lines: list[str], target: bool = False) -> Ragged:
        """Lines of either language as the system's tables spell them."""
        processor = self._target if target else self._source
        return Ragged.of_strings(processor.prepare(lines) if processor else lines)

    def _translations(
        self, lines: Iterable[str], count: int, distinct: bool, links: bool, locate: Locate
    ) -> Iterator[list[Translation]]:
        if isinstance(lines, str):
            raise UsageError("Give a list of lines, such as [text] or text.splitlines().")
        first = 0
        for some in _batches(lines, min(BATCH_TEXT, BATCH_OUTPUT // count)):
            yield from self._batch(some, count, distinct, links, _shifted(locate, first))
            first += len(some)

    def _batch(
        self, lines: list[str], count: int, distinct: bool, links: bool, locate: Locate
    ) -> list[list[Translation]]:
        batch = self.decoder.fetch(self.tokenize(lines), locate, links)
        found = self.decoder.candidates(batch, count, distinct=distinct)
        texts = batch.vocabulary.decode(found.words).to_strings()
        if self._target:
            rows = np.repeat(np.arange(len(lines)), np.diff(found.offsets))
            texts = self._target.restore(texts, [lines[row] for row in rows])
        features = map(self.decoder.features.named, found.features)
        linked = word_links(batch, found) if links else itertools.repeat(None)
        flat = list(map(Translation, texts, found.scores.tolist(), features, linked))
        return [flat[start:stop] for start, stop in itertools.pairwise(found.offsets.tolist())]


def _shifted(locate: Locate, first: int) -> Locate:
    return lambda row: locate(first + row)


def _batches(lines: Iterable[str], characters: int) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for line in lines:
        batch.append(line.removesuffix("\n").replace("\n", " "))
        size += len(line) + 1
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
