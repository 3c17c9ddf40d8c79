"""Language models from Python, with no Prefect server. Names follow the `kenlm` module's."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from mtcore.corpus.units import SPACE, cut_characters
from mtcore.inputs.sentences import each_sentence
from mtcore.models.lm.binary.model import BinaryModel
from mtcore.models.lm.binary.stepping import FullScore, State, Stepping
from mtcore.models.lm.opening import File, Folder, Stage, is_binary, open_model
from mtcore.models.lm.query.perplexity import perplexities
from mtcore.models.lm.query.sentences import Totals
from mtcore.models.lm.settings import LmSettings, Method, Units
from mtcore.models.lm.store.tree import BEGIN, UNKNOWN
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, take
from storage.errors import UsageError
from storage.fs import files

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine

__all__ = ["FullScore", "LanguageModel", "State"]

Sentence = str | bytes | Sequence[str]
Path = str | os.PathLike[str]

_BATCH_SENTENCES = 10_000


class LanguageModel(Stepping):
    """The model that `lm`, `interpolate` or `import` wrote, an ARPA file or a KenLM binary file.

    A sentence is a tokenized string or a list of tokens. Scores are log10 probabilities.
    A model of characters cuts each sentence itself. A file does not say its `units`, so give them.
    """

    def __init__(self, path: Path, *, units: Units | None = None) -> None:
        self._use(open_model(files.absolute(path)), units)

    def _use(self, model: Folder | File, units: Units | None = None) -> None:
        self._model = model
        self.path: str = model.name
        self.units: Units = _known(units or model.units)
        self.order: int = model.order

    @classmethod
    def _built(cls, stage: Stage, out: Path | None, engine: "Engine | None") -> "LanguageModel":
        """With no `out`, the model lies in a temporary folder for as long as it is in use."""
        built = cls.__new__(cls)
        built._use(Folder.build(stage, None if out is None else files.absolute(out), engine))
        return built

    def __getstate__(self) -> dict[str, Any]:
        loaded = ("_binary", "_step")
        return {name: value for name, value in vars(self).items() if name not in loaded}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, path=state["_model"].name)

    @functools.cached_property
    def _binary(self) -> BinaryModel:  # type: ignore[override]
        return self._model.binary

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
        units: Units = "words",
    ) -> "LanguageModel":
        """Reads `sentences` once, and never holds them all. The options are those of `lm`."""
        from mtcore.corpus.encoded import encode
        from mtcore.corpus.text import text_of
        from mtcore.models.lm.estimate.training import train_lm

        settings = LmSettings(order, smoothing, tuple(prune), prune_entropy, units=_known(units))

        def stage(engine: "Engine", out: str) -> Artifact:
            corpus = encode(engine, text_of(engine, _cut(sentences, units)))
            fixed = None if vocabulary is None else text_of(engine, vocabulary, "The vocabulary")
            return train_lm(engine, corpus, out, settings, fixed)

        return cls._built(stage, out, engine)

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
        from mtcore.models.lm.mix.interpolation import interpolate

        stored = [each._model.stored for each in models]

        def stage(engine: "Engine", out: str) -> Artifact:
            text = None if held_out is None else text_of(engine, _cut(held_out, models[0].units))
            return interpolate(engine, stored, out, text, weights)

        return cls._built(stage, out, engine)

    @property
    def statistics(self) -> dict[str, object]:
        if isinstance(self._model, File) and is_binary(self._model.url):
            return {"ngrams": self._binary.ngrams}
        return self._model.stored.artifact.statistics

    def __contains__(self, word: str) -> bool:
        if isinstance(self._model, File):
            return self._binary.ids[word] != UNKNOWN
        return bool(self._model.stored.find(Ragged.of_strings([_line(word)]))[0] != UNKNOWN)

    def score(self, sentence: Sentence, bos: bool = True, eos: bool = True) -> float:
        """With `bos` the sentence follows <s>, and with `eos` it is followed by </s>."""
        return float(self._totals([sentence], bos, eos).scores[0])

    def perplexity(self, sentence: Sentence) -> float:
        return float(perplexities(self._totals([sentence], True, True))[0])

    def full_scores(
        self, sentence: Sentence, bos: bool = True, eos: bool = True
    ) -> Iterator[FullScore]:
        """For each word and then </s>."""
        tokens = self._model.scorer.mark(self._rows([sentence]), bos, eos)
        scores, lengths = self._model.scorer.score_tokens(tokens)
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
        history = self._model.scorer.mark(self._rows([context]), bos, False)[:-1]
        if isinstance(self._model, File):
            words, begin = self._binary.words, self._binary.ids["<s>"] or -1
            scores = self._binary.distribution(history)
        else:
            from mtcore.models.lm.query.continuations import distribution

            words, begin = self._model.stored.words.by_id, BEGIN
            scores = distribution(self._model.stored, history)
        ranks = np.argsort(-scores, kind="stable")
        ranks = ranks[ranks != begin][:top]
        return list(zip(take(words, ranks).to_strings(), scores[ranks].tolist(), strict=True))

    def write_arpa(self, path: Path) -> None:
        """A name that ends in .gz, .bz2, .xz or .zst is compressed."""
        from mtcore.models.lm.formats.exporting import arpa_text

        files.write_pieces(files.absolute(path), arpa_text(self._model.stored.artifact))

    def _rows(self, sentences: Iterable[Sentence]) -> Ragged:
        """In a sentence to be scored, a line feed is a space."""
        lines = (_line(sentence, self.units).replace("\n", " ") for sentence in sentences)
        rows = Ragged.of_strings(lines)
        return cut_characters(rows) if self.units == "characters" else rows

    def _totals(self, sentences: Iterable[Sentence], bos: bool, eos: bool) -> Totals:
        return self._model.scorer.score_lines(self._rows(sentences), bos, eos)

    def _batched(
        self,
        sentences: Iterable[Sentence],
        bos: bool,
        eos: bool,
        choose: Callable[[Totals], np.ndarray],
    ) -> np.ndarray:
        results = [choose(self._totals(batch, bos, eos)) for batch in _batches(sentences)]
        return np.concatenate([np.zeros(0), *results])


def _known(units: Units) -> Units:
    if units not in get_args(Units):
        raise UsageError(f"units must be {' or '.join(get_args(Units))}, not {units!r}.")
    return units


def _line(sentence: Sentence, units: Units = "words") -> str:
    """In a list of tokens, a space is a token too, as in `list("a dog")`."""
    if isinstance(sentence, str | bytes):
        return sentence.decode() if isinstance(sentence, bytes) else sentence
    if not isinstance(sentence, Iterable) or isinstance(sentence, Mapping):
        raise TypeError(
            f"A sentence is a string or a list of tokens, not {sentence!r:.60}. Leave out missing "
            "values, and give only the text of a record."
        )
    if units == "characters":
        return "".join(sentence)
    return " ".join([SPACE if token in (" ", "\t") else token for token in sentence])


def _batches(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    rest = each_sentence(sentences)
    return iter(lambda: list(islice(rest, _BATCH_SENTENCES)), [])


def _cut(sentences: Iterable[Sentence], units: Units) -> Iterator[str]:
    for batch in _batches(sentences):
        lines = [_line(sentence, units) for sentence in batch]
        if units == "characters":
            rows = Ragged.of_strings(line.removesuffix("\n") for line in lines)
            lines = cut_characters(rows).to_strings()
        yield from lines
