"""Word alignment from Python, with no Prefect server."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from mtcore.inputs.sentences import each_sentence
from mtcore.models.align.links.aligner import Aligned
from mtcore.models.align.links.gold import (
    AlignmentScore,
    Link,
    read_gold,
    read_proposed,
    score_links,
)
from mtcore.models.align.links.texts import TextAligner
from mtcore.models.align.model.dictionary import Dictionary
from mtcore.models.align.project.pieces import Unprojectable
from mtcore.models.align.settings import MAX_LENGTH, AlignSettings, Linking, Symmetrization
from storage.columns import Ragged
from storage.errors import InputError, MtflowsError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

Sentence = str | list[str] | tuple[str, ...]

_BATCH_PAIRS = 20_000


class Aligner:
    """A saved alignment model: what `align` wrote, or a system that `train` wrote.

    A sentence is a string or a list of tokens. A string is raw text if the model was trained on
    raw text, and otherwise has spaces between its tokens. A pickle holds the model's address.
    """

    def __init__(self, url: str | os.PathLike[str]) -> None:
        self._url = files.absolute(url)
        self._aligner = TextAligner.open(self._url)
        self.artifact = self._aligner.alignment
        self._dictionary = functools.cache(functools.partial(Dictionary, self.artifact))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._url, self.artifact.fingerprint)

    @staticmethod
    def train(
        source: Iterable[Sentence],
        target: Iterable[Sentence],
        out: str | os.PathLike[str],
        symmetrize: Symmetrization = "posterior",
        engine: "Engine | None" = None,
        raw: bool = False,
    ) -> "Aligner":
        """Train on two sides that match sentence for sentence, and save the model at `out`."""
        from mtcore.corpus.encoded import encode
        from mtcore.corpus.text import text_of
        from mtcore.mapreduce.engine import Engine
        from mtcore.models.align.train.raw import align_raw
        from mtcore.models.align.train.training import align_corpus

        if isinstance(source, str) or isinstance(target, str):
            raise TypeError("Give each side as a list of sentences, not one string.")
        settings = AlignSettings(Linking(symmetrize))
        with contextlib.nullcontext(engine) if engine else Engine() as running:
            sources = text_of(running, map(_line, each_sentence(source)), "The source")
            targets = text_of(running, map(_line, each_sentence(target)), "The target")
            if raw:
                align_raw(running, [sources, targets], [None, None], files.absolute(out), settings)
            else:
                corpora = encode(running, sources), encode(running, targets)
                align_corpus(running, *corpora, os.fspath(out), settings)
        return Aligner(out)

    def tokens(self, sentence: str, target: bool = False) -> list[tuple[int, int]]:
        """The (start, stop) characters of each token that links count, in a source or target."""
        return self._aligner.spans(target, sentence)

    def align(
        self,
        pairs: Iterable[tuple[Sentence, Sentence]],
        symmetrize: Symmetrization | None = None,
        threshold: float | None = None,
    ) -> list[list[Link]]:
        """Each pair's (source position, target position) links. Defaults are the model's own."""
        linking = Linking.of(symmetrize, threshold, self.artifact.parameters)
        batches = self._batches(pairs, linking.threshold)
        return [row for aligned in batches for row in aligned.links(linking.symmetrization)]

    def score(self, pairs: Iterable[tuple[Sentence, Sentence]]) -> list[float]:
        """How well each pair's sides explain each other. Minus infinity if one is empty."""
        batches = self._batches(pairs, Linking().threshold)
        return [score for aligned in batches for score in aligned.scores.tolist()]

    def project(
        self, source: str, target: str, spans: Iterable[tuple[int, int]]
    ) -> list[tuple[int, int] | None]:
        """For each (start, stop) of the source's characters, those of its translation, or None."""
        from mtcore.models.align.project.projection import project_spans

        with _naming_the_pair():
            return project_spans(self._aligner, source, target, [(a, b) for a, b in spans])

    def project_tags(self, source: str, target: str) -> str:
        """The plain `target`, with the tags of `source` around the matching words."""
        from mtcore.models.align.project.projection import project_tags

        with _naming_the_pair():
            return project_tags(self._aligner, source, target)

    def translations(
        self, word: str, top: int | None = None, reverse: bool = False
    ) -> list[tuple[str, float]]:
        """A source word's targets with p(target | source), likeliest first, or the reverse."""
        return self._dictionary(reverse).of_word(word, top)

    def _batches(
        self, pairs: Iterable[tuple[Sentence, Sentence]], threshold: float
    ) -> Iterator[Aligned]:
        rest, done = iter(pairs), 0
        while batch := list(islice(rest, _BATCH_PAIRS)):
            if any(isinstance(pair, str) or len(pair) != 2 for pair in batch):
                raise TypeError("Give a list of (source, target) pairs.")
            sources, targets = (self._lines(at, [pair[at] for pair in batch]) for at in (0, 1))
            aligned = self._aligner.lines.align(sources, targets, threshold)
            if len(aligned.too_long):
                raise InputError(
                    f"Pair {done + aligned.too_long[0] + 1:,} has more than {MAX_LENGTH:,} words "
                    "on a side. Split it into sentences."
                )
            done += len(batch)
            yield aligned

    def _lines(self, side: int, sentences: list[Sentence]) -> Ragged:
        strings = [_line(each) for each in sentences if isinstance(each, str)]
        cut = iter(self._aligner.tokens(side, strings))
        return Ragged.of_strings(
            next(cut) if isinstance(each, str) else _line(each) for each in sentences
        )


@functools.lru_cache(maxsize=2)
def _unpickled(url: str, fingerprint: str) -> Aligner:
    """A pool sends the aligner with every task, and each process should load it once."""
    aligner = Aligner(url)
    if aligner.artifact.fingerprint != fingerprint:
        raise MtflowsError(f"{url} was trained again after this Aligner was made. Make a new one.")
    return aligner


@contextlib.contextmanager
def _naming_the_pair() -> Iterator[None]:
    try:
        yield
    except Unprojectable as fault:
        raise InputError(f"The pair {fault}") from None


def alignment_score(links: Iterable[str | Iterable[Link]], gold: Iterable[str]) -> AlignmentScore:
    """Precision, recall and AER. A gold line has sure links as `0-1` and possible ones as `0?1`."""
    proposed = [
        read_proposed(row, f"Links {at:,}") if isinstance(row, str) else frozenset(row)
        for at, row in enumerate(links, 1)
    ]
    truths = [read_gold(line, f"Gold line {at:,}") for at, line in enumerate(gold, 1)]
    if len(proposed) != len(truths):
        raise InputError(
            f"There are links for {len(proposed):,} pairs, but gold for {len(truths):,}."
        )
    return score_links(proposed, truths)


def _line(sentence: Sentence) -> str:
    if isinstance(sentence, str):
        return sentence.removesuffix("\n")
    for token in sentence:
        if not token or any(blank in token for blank in " \t\r\n"):
            raise InputError(f"The token {token!r} is empty or holds a space. Mend or remove it.")
    return " ".join(sentence)
