"""Tune weights: decode the dev set, merge the n-best lists, optimize, and repeat."""

import dataclasses
import functools
import logging
import pickle
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.corpus.encoded import Block
from mtcore.corpus.text import Text, text_of_stream
from mtcore.corpus.trimming import stream
from mtcore.corpus.vocabulary import split_tokens
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.served_tables import Serving, serve_tables
from mtcore.models.bilingual.linked import LinkedCorpus
from mtcore.models.meaning import stored as meaning
from mtcore.models.meaning.training import learn_meaning
from mtcore.search.consensus import CANDIDATES
from mtcore.search.features.domains import DEV, parts_of
from mtcore.search.features.stored_ngrams import ngram_models
from mtcore.search.neural.joined import decoder_of
from mtcore.search.results import Batch
from mtcore.search.sentences import check_lengths
from mtcore.search.weights import FeatureList
from mtcore.training.trust import fit_confidence
from mtcore.training.tuning.metrics import Bleu, Chrf, Metric
from mtcore.training.tuning.mira import optimize
from mtcore.training.tuning.pool import candidate_rows, merge, pool_of
from mtcore.training.tuning.settings import LABELS, TuneSettings
from mtcore.translator import system as systems
from mtcore.translator.decoding import blocks_to_decode, room_for
from mtcore.translator.system import Design, System
from mtcore.translator.translator import Translator
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.columns import Rows, concatenate, take
from storage.errors import CorruptionError, InputError
from storage.fs import files

ITERATION_KIND = "tuning-iteration"
MOST_LINES = 20_000
LEAST_GAIN = 0.05  # points of the metric that count as progress
_CHECK_BYTES = 1 << 20
_KEPT_BLOCKS = 4  # for each worker
_FEWEST_LINES = 4  # in a batch that is cut to make its n-grams fit

_log = logging.getLogger("mtflows")


class DevBatch(NamedTuple):
    first_line: int
    batch: Batch
    metric: Metric
    references: Any


def tune_system(
    engine: Engine,
    system: Artifact,
    source: Text,
    references: Sequence[Text],
    out: str,
    settings: TuneSettings,
    prepared: bool = False,
) -> Artifact:
    """`system` with the weights of the iteration whose dev score was highest.

    The result is a whole system, so `out` may be the folder of `system` itself.
    """
    check_dev_set(source, references)
    inputs = [system.fingerprint, *(text.fingerprint for text in (source, *references))]
    parameters = {**dataclasses.asdict(settings), "prepared": prepared}
    trained_with = {name: value for name, value in system.parameters.items() if name != "design"}

    label = LABELS[settings.metric]

    def iterations(start: System) -> tuple[list[Artifact], FeatureList]:
        """The workers let go of the dev set's entries, and of the models, when this returns."""
        with serve_tables(engine, start.tables(), "auto") as serving:
            room = room_for(engine, serving.in_parts)._replace(searched_once=False)
            translator = Translator(start.artifact, room, prepared)
            tuner = _Tuner(engine, translator, serving, [source, *references], settings)
            aims: list[float] = []
            while len(aims) < settings.iterations and not _stalled(aims, settings.patience):
                number = len(aims) + 1
                iteration = engine.stage(
                    f"tune-{number}",
                    files.join(out, f"iteration-{number}"),
                    kind=ITERATION_KIND,
                    version=1,
                    parameters=parameters | {"iteration": number},
                    inputs=[start.artifact.fingerprint, *inputs[1:]],
                    build=tuner.iterate,
                )
                tuner.done.append(iteration)
                aims.append(iteration.statistics["aim"])
                score = iteration.statistics[settings.metric]
                _log.info("Tuning iteration %d: dev %s %.2f", number, label, score)
        return tuner.done, translator.decoder.features

    def build(draft: Draft) -> None:
        start = _starting_system(engine, System(system), out)
        done, features = iterations(start)
        scores = [each.statistics[settings.metric] for each in done]
        best = int(np.argmax([each.statistics["aim"] for each in done]))
        search = start.design.search
        weights = _normalized(np.array(done[best].statistics["weights"]), features.tuned)
        if settings.metric == "chrf":
            search = dataclasses.replace(search, consensus=CANDIDATES, consensus_recall=1.0)
        design, url = Design(features.named(weights), search), files.join(out, "weighed")
        weighed = systems.create_system(
            engine, url, start.parts["phrases"], [], design, start.parts
        )
        confidence = fit_confidence(engine, weighed, [source, *references], prepared)
        systems.write_system(draft, dataclasses.replace(design, confidence=confidence), start.parts)
        System(system).write_history(draft)
        draft.statistics["dev_set"] = "given"
        draft.statistics["tuning"] = {
            "metric": label,
            f"dev_{label.lower()}": scores,
            "best": best,
            label.lower(): scores[best],
        }

    return engine.stage(
        "tune",
        out,
        kind=systems.KIND,
        version=systems.VERSION,
        revision=2,
        parameters={**trained_with, **parameters},
        inputs=inputs,
        build=build,
    )


def _starting_system(engine: Engine, system: System, out: str) -> System:
    """With no consensus and no models of an earlier dev set, and with a model of meaning."""
    parts = {name: part for name, part in system.parts.items() if name not in parts_of(DEV)}
    if meaning.PART not in parts and (corpus := _training_corpus(system.artifact)):
        parts[meaning.PART] = learn_meaning(engine, corpus, files.join(out, meaning.PART))
    search = dataclasses.replace(system.design.search, consensus=0)
    if (parts.keys(), search) == (system.parts.keys(), system.design.search):
        return system
    features = decoder_of(parts, search).features
    design, url = (
        Design(features.named(features.vector(system.design.weights)), search),
        files.join(out, "plain"),
    )
    return System(systems.create_system(engine, url, parts["phrases"], [], design, parts))


def _training_corpus(system: Artifact) -> LinkedCorpus | None:
    """An imported system has none, and a user may have removed it to save room."""
    if not {"corpus", "alignment"} <= set(system.parts):
        return None
    try:
        corpus, alignment = system.part("corpus", None), system.part("alignment", None)
    except CorruptionError:
        _log.warning("%s has lost its corpus, so it cannot learn to keep negations.", system.url)
        return None
    return LinkedCorpus(
        stream(corpus, "source"), stream(corpus, "target"), text_of_stream(alignment.text)
    )


def check_dev_set(source: Text, references: Sequence[Text]) -> None:
    """Refuse what tuning would, so that a caller can do so before it trains."""
    for reference in references:
        if reference.lines != source.lines:
            raise InputError(
                f"{_name(source)} has {source.lines:,} lines but {_name(reference)} has "
                f"{reference.lines:,}. A dev set's sides must match line for line."
            )
    if source.lines > MOST_LINES:
        raise InputError(
            f"{_name(source)} has {source.lines:,} lines, and a dev set may have {MOST_LINES:,}. "
            "Keep 1,000 to 3,000 for tuning, and train on the rest."
        )
    for block in source.blocks(_CHECK_BYTES):
        check_lengths(split_tokens(block.read()), block.locate)


def _name(text: Text) -> str:
    return ", ".join(dict.fromkeys(split.name for split in text.splits))


def _stalled(scores: list[float], patience: int) -> bool:
    """The starting weights are no mark to beat: the first lists are too few to improve on them."""
    earlier, recent = scores[1:-patience], scores[-patience:]
    return bool(earlier) and max(recent) < max(earlier) + LEAST_GAIN


def _normalized(weights: np.ndarray, tuned: np.ndarray) -> np.ndarray:
    """As Moses does it: the weights that are `tuned` sum to 1 in size."""
    return np.where(tuned, weights / (np.abs(weights[tuned]).sum() or 1.0), weights)


class _Tuner:
    """What iterations share. A resumed run reads the lists of those that are `done`."""

    def __init__(
        self,
        engine: Engine,
        translator: Translator,
        serving: Serving,
        sides: list[Text],
        settings: TuneSettings,
    ) -> None:
        self.done: list[Artifact] = []
        self._engine, self._serving, self._settings = engine, serving, settings
        self._start, self._source = translator.decoder.weights, sides[0]
        self._tuned = translator.decoder.features.tuned
        self._metric = Chrf(translator.target.has_marks) if settings.metric == "chrf" else Bleu()
        models = ngram_models(translator.system.parts).values()
        self._ngram_bytes = sum(model.automaton_bytes for model in models)
        self._translator = engine.share(translator)
        self._blocks = blocks_to_decode(engine, sides, settings.nbest, translator.decoder.bulk)
        self._merged: list[Rows] = []  # the candidates of the first `_count` iterations
        self._count = 0

    @functools.cached_property
    def _fetched(self) -> Any:
        """The dev set can reach the same entries in every iteration, so they are fetched once.

        They wait in scratch files if large tables or a long dev set make them too many to hold.
        Each batch has its own part of the n-grams, unpacked, however small the tables are stored.
        """
        engine, fetch = self._engine, self._serving.wrap(_fetch)
        many = (
            self._serving.in_parts
            or self._blocks.count > _KEPT_BLOCKS * engine.slots
            or (not engine.in_process and _KEPT_BLOCKS * self._ngram_bytes > engine.task_bytes)
        )
        scratch = engine.scratch() if many else None
        fetching = self._blocks.map(fetch, self._translator, self._metric, self._source, scratch)
        return engine.persist(fetching, "Fetching the dev set's entries")

    def _decoded(self, weights: np.ndarray) -> Any:
        search = self._translator, _normalized(weights, self._tuned).tolist(), self._settings.nbest
        return self._fetched.map(self._serving.wrap(_decode_all), *search)

    def iterate(self, draft: Draft) -> None:
        number, weights = len(self.done), self._start
        if self.done:
            for iteration in self.done[self._count :]:
                self._merged = [merge([*self._merged, iteration.arrays("candidates")])]
            self._count, pool = number, pool_of(self._merged[0])
            random = np.random.default_rng([self._settings.seed, number])
            weights = np.array(self.done[-1].statistics["weights"])
            weights = optimize(pool, weights, self._tuned, random, self._metric.aim)
        decoded = self._decoded(weights)
        lists, totals = zip(*self._engine.gather(decoded, f"Tuning {number + 1}"), strict=True)
        draft.write_arrays("candidates", concatenate(lists))
        total = np.sum(totals, axis=0)
        draft.statistics = {
            "weights": weights.tolist(),
            self._settings.metric: 100 * self._metric.score(total),
            "aim": 100 * self._metric.aim(total),
        }


def _fetch(
    block: Block, translator: Translator, metric: Metric, source: Text, scratch: str | None
) -> list[DevBatch | str]:
    """The block's batches, or the URLs of their files. It is cut until each holds all it needs."""
    sides, start, most = [side.to_strings() for side in block.sides], 0, block.sides[0].rows
    fetched: list[DevBatch | str] = []
    while start < len(sides[0]):
        first = block.first_line + start
        size = min(most, len(sides[0]) - start)
        lines = [side[start : start + size] for side in sides]
        dev = _dev_batch(first, lines, translator, metric, source)
        if dev.batch.is_stepwise and size // 2 >= _FEWEST_LINES:
            most = -(-size // 2)
        else:
            fetched.append(_put_aside(dev, files.join(scratch, str(first))) if scratch else dev)
            start += size
        del dev
    return fetched


def _dev_batch(
    first: int, sides: list[list[str]], translator: Translator, metric: Metric, source: Text
) -> DevBatch:
    lines, *targets = sides
    segments = [
        each for passage in translator.prepare(lines, split=False) for each in passage.segments
    ]
    batch = translator.decoder.fetch(
        segments, lambda row: source.locate(first + row), reserved=translator.source.classes
    )
    tokens = [translator.target.tokens(target) for target in targets]
    return DevBatch(first, batch, metric, metric.references(tokens, batch.vocabulary))


def _put_aside(dev: DevBatch, url: str) -> str:
    with files.naming("write", url), files.creating(url) as file:
        pickle.dump(dev, file, pickle.HIGHEST_PROTOCOL)
    return url


def _taken_up(dev: DevBatch | str) -> DevBatch:
    if not isinstance(dev, str):
        return dev
    filesystem, path = files.locate(dev)
    with files.naming("read the scratch file", dev), filesystem.open(path) as file:
        return pickle.load(file)


def _decode_all(
    batches: list[DevBatch | str], translator: Translator, weights: list[float], count: int
) -> tuple[Rows, np.ndarray]:
    decoded = [_decode(_taken_up(dev), translator, weights, count) for dev in batches]
    lists, totals = zip(*decoded, strict=True)
    return concatenate(lists), np.sum(totals, axis=0)


def _decode(
    dev: DevBatch, translator: Translator, weights: list[float], count: int
) -> tuple[Rows, np.ndarray]:
    """The batch's candidates, and the statistics of each sentence's best."""
    found = translator.decoder.candidates(dev.batch, count, np.array(weights))
    statistics = dev.metric.statistics(found, dev.batch.vocabulary, dev.references)
    sentences = np.repeat(np.arange(len(found.offsets) - 1), np.diff(found.offsets))
    rows = candidate_rows(dev.first_line + sentences, found.features, statistics)
    return rows, take(statistics, found.offsets[:-1]).sum(axis=0)
