"""Language models from Python, with no Prefect server. Names follow the `kenlm` module's."""

import contextlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mtcore.kernels.packing import NO_WORD
from mtcore.lm.formats.exporting import arpa_text
from mtcore.lm.query.continuations import distribution
from mtcore.lm.query.scorer import Scorer, perplexities
from mtcore.lm.query.sentences import Totals
from mtcore.lm.settings import LmSettings, Method
from mtcore.lm.store.model import StoredModel
from mtcore.lm.store.tree import BEGIN, UNKNOWN
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, take
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

Sentence = str | bytes | Sequence[str]
Path = str | os.PathLike[str]

_BATCH_SENTENCES = 10_000


class FullScore(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


@dataclass(unsafe_hash=True)
class State:
    """The end of a history, as far back as the model matched it."""

    words: tuple[int, ...] = ()


class LanguageModel:
    """The model that `lm`, `interpolate` or `import` wrote, or an ARPA file.

    A sentence is a tokenized string or a list of tokens. Scores are log10 probabilities.
    """

    def __init__(self, path: Path) -> None:
        url = files.absolute(path)
        filesystem, place = files.locate(url)
        if filesystem.isfile(place):
            from mtcore.lm.formats.importing import import_arpa

            self._build(lambda engine, out: import_arpa(engine, url, out), None, None)
        else:
            self._use(StoredModel.open(url))

    def _use(self, stored: StoredModel) -> None:
        self._stored, self._scorer = stored, Scorer(stored)
        self.path: str = stored.artifact.url
        self.order: int = stored.order

    def _build(
        self, stage: Callable[["Engine", str], Artifact], out: Path | None, engine: "Engine | None"
    ) -> "LanguageModel":
        """With no `out`, the model lies in a temporary folder for as long as this object lives."""
        from mtcore.mapreduce.engine import Engine

        if out is None:
            out = tempfile.mkdtemp(prefix="mtflows-lm-")
            weakref.finalize(self, _remove_own, out, os.getpid())
        with contextlib.nullcontext(engine) if engine else Engine() as running:
            self._use(StoredModel(stage(running, files.absolute(out))))
        return self

    @classmethod
    def train(
        cls,
        sentences: Iterable[Sentence],
        out: Path | None = None,
        order: int = 5,
        smoothing: Method = "kneser-ney",
        prune: Sequence[int] = (),
        prune_entropy: float = 0.0,
        vocabulary: Iterable[str] | None = None,
        engine: "Engine | None" = None,
    ) -> "LanguageModel":
        """Reads `sentences` once, and never holds them all. The options are those of `lm`."""
        from mtcore.corpus.encoded import encode
        from mtcore.corpus.text import text_of
        from mtcore.lm.estimate.training import train_lm

        settings = LmSettings(order, smoothing, tuple(prune), prune_entropy)

        def stage(engine: "Engine", out: str) -> Artifact:
            corpus = encode(engine, text_of(engine, _lines(sentences)))
            fixed = None if vocabulary is None else text_of(engine, vocabulary, "The vocabulary")
            return train_lm(engine, corpus, out, settings, fixed)

        return cls.__new__(cls)._build(stage, out, engine)

    @classmethod
    def interpolate(
        cls,
        models: Sequence["LanguageModel"],
        out: Path | None = None,
        held_out: Iterable[Sentence] | None = None,
        weights: Sequence[float] = (),
        engine: "Engine | None" = None,
    ) -> "LanguageModel":
        """Mix models into one, with these `weights` or with those that suit `held_out` best."""
        from mtcore.corpus.text import text_of
        from mtcore.lm.mix.interpolation import interpolate

        def stage(engine: "Engine", out: str) -> Artifact:
            text = None if held_out is None else text_of(engine, _lines(held_out))
            return interpolate(engine, [each._stored for each in models], out, text, weights)

        return cls.__new__(cls)._build(stage, out, engine)

    @property
    def statistics(self) -> dict[str, object]:
        return self._stored.artifact.statistics

    def __contains__(self, word: str) -> bool:
        return self._id(word) != UNKNOWN

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        """With `bos` the sentence follows <s>, and with `eos` it is followed by </s>."""
        return float(self._totals([sentence], bos, eos).scores[0])

    def perplexity(self, sentence: Sentence) -> float:
        return float(perplexities(self._totals([sentence], True, True))[0])

    def full_scores(
        self, sentence: Sentence, bos: bool = True, eos: bool = True
    ) -> Iterator[FullScore]:
        """For each word and then </s>."""
        tokens = self._scorer.mark(_rows([sentence]), bos, eos)
        scores, lengths = self._scorer.score_tokens(tokens)
        columns = (scores, lengths, tokens == UNKNOWN)
        predicted = slice(int(tokens[0] == BEGIN), -1)
        return map(FullScore, *(column[predicted].tolist() for column in columns))

    def score_batch(
        self, sentences: Iterable[Sentence], bos: bool = True, eos: bool = True
    ) -> np.ndarray:
        """The score of each sentence, many times faster than one by one."""
        return self._batched(sentences, bos, eos, lambda totals: totals.scores)

    def perplexity_batch(self, sentences: Iterable[Sentence]) -> np.ndarray:
        return self._batched(sentences, True, True, perplexities)

    def next_words(
        self, context: Sentence = "", top: int | None = 10, bos: bool = True
    ) -> list[tuple[str, float]]:
        """The likeliest words after `context` with their scores, </s> and <unk> among them."""
        scores = distribution(self._stored, self._scorer.mark(_rows([context]), bos, False)[:-1])
        ranks = np.argsort(-scores, kind="stable")
        ranks = ranks[ranks != BEGIN][:top]
        words = take(self._stored.words.by_id, ranks).to_strings()
        return list(zip(words, scores[ranks].tolist(), strict=True))

    def write_arpa(self, path: Path) -> None:
        """A name that ends in .gz, .bz2, .xz or .zst is compressed."""
        files.write_pieces(files.absolute(path), arpa_text(self._stored.artifact))

    def BeginSentenceWrite(self, state: State) -> None:
        state.words = (BEGIN,)[: self.order - 1]

    def NullContextWrite(self, state: State) -> None:
        state.words = ()

    def BaseScore(self, in_state: State, word: str, out_state: State) -> float:
        return self.BaseFullScore(in_state, word, out_state).log_prob

    def BaseFullScore(self, in_state: State, word: str, out_state: State) -> FullScore:
        """Score one word after `in_state`, and set `out_state` to the history that ends in it."""
        ngram = (*in_state.words, self._id(word))
        scores, lengths = self._scorer.score_tokens(np.array([*ngram, NO_WORD], np.int32))
        length = int(lengths[-2])
        out_state.words = ngram[len(ngram) - min(length, self.order - 1) :]
        return FullScore(float(scores[-2]), length, ngram[-1] == UNKNOWN)

    def _id(self, word: str) -> int:
        return int(self._stored.words.find(_rows([word]))[0])

    def _totals(self, sentences: Iterable[Sentence], bos: bool, eos: bool) -> Totals:
        return self._scorer.score_lines(_rows(sentences), bos, eos)

    def _batched(
        self,
        sentences: Iterable[Sentence],
        bos: bool,
        eos: bool,
        choose: Callable[[Totals], np.ndarray],
    ) -> np.ndarray:
        rest, results = _lines(sentences), [np.zeros(0)]
        while batch := list(islice(rest, _BATCH_SENTENCES)):
            results.append(choose(self._totals(batch, bos, eos)))
        return np.concatenate(results)


def _remove_own(folder: str, owner: int) -> None:
    """A forked process leaves the folder to its parent."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _line(sentence: Sentence) -> str:
    if isinstance(sentence, bytes):
        return sentence.decode()
    return sentence if isinstance(sentence, str) else " ".join(sentence)


def _lines(sentences: Iterable[Sentence]) -> Iterator[str]:
    if isinstance(sentences, str | bytes):
        raise TypeError("Give an iterable of sentences, not one string.")
    return map(_line, sentences)


def _rows(sentences: Iterable[Sentence]) -> Ragged:
    """In a sentence to be scored, a line feed is a space."""
    return Ragged.of_strings(_line(sentence).replace("\n", " ") for sentence in sentences)
