"""From a parallel corpus to a tuned and tested system. Each stage is an artifact of its own."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mtcore.align.settings import PHRASE_LINKING, AlignSettings
from mtcore.align.train.training import align_corpus
from mtcore.classes.training import train_classes
from mtcore.corpus.cleaning import Side, clean_corpus, stream
from mtcore.corpus.encoded import Corpus, encode
from mtcore.corpus.text import Text, text_of_stream
from mtcore.evaluate.evaluation import EvaluationSettings, evaluate
from mtcore.lm.estimate.training import train_lm
from mtcore.lm.settings import LmSettings
from mtcore.mapreduce.engine import Engine
from mtcore.phrases.building import build_phrase_table
from mtcore.phrases.settings import FOR_SYSTEMS, PhraseSettings
from mtcore.phrases.table import PhraseTable
from mtcore.system import artifact as systems
from mtcore.system.artifact import Design, Search
from mtcore.system.decoding import decode_text
from mtcore.system.tuning import TuneSettings, check_dev_set, tune_system
from storage.artifacts.artifact import Artifact, Draft
from storage.fs import files

CLASS_LM = LmSettings(order=7, prune=(0, 0, 0, 1), of_classes=True)

log = logging.getLogger("mtflows")


class TrainingData(NamedTuple):
    """`dev` and `test` are each empty, or a source text and then its references."""

    source: Text
    target: Text
    dev: Sequence[Text] = ()
    test: Sequence[Text] = ()
    lm_text: Text | None = None


@dataclass(frozen=True)
class TrainSettings:
    tokenized: bool = False
    source_lang: str = "en"
    target_lang: str = "en"
    max_length: int = 100
    align: AlignSettings = field(default_factory=lambda: AlignSettings(PHRASE_LINKING))
    phrases: PhraseSettings = FOR_SYSTEMS
    lm: LmSettings = field(default_factory=LmSettings)
    classes: tuple[int, ...] = (200,)  # a language model of word classes for each number
    search: Search = field(default_factory=lambda: Search(rewrite_unknown=True))
    tuning: TuneSettings | None = field(default_factory=TuneSettings)


def train_system(engine: Engine, data: TrainingData, out: str, settings: TrainSettings) -> Artifact:
    """The system at `out`. Its parts are its models and all its other stages."""
    if data.dev:
        check_dev_set(data.dev[0], data.dev[1:])
    with engine.output(out):
        run = _Run(engine, files.absolute(out), settings)
        corpus = run.prepare(data)
        system = run.build_system(corpus, data.lm_text)
        dev = dev_set(corpus, data.dev)
        if settings.tuning and dev:
            url = run.url("tune")
            system = run.keep(
                "tune", tune_system(engine, system, dev[0], dev[1:], url, settings.tuning)
            )
        if data.test:
            run.test(system, data.test)
        origin = "given" if data.dev else "held out" if dev else "none"
        return run.publish(system, origin, out)


def dev_set(corpus: Artifact, given: Sequence[Text]) -> Sequence[Text]:
    if given or not corpus.statistics["held_out_pairs"]:
        return given
    return [stream(corpus, "dev-source"), stream(corpus, "dev-target")]


class _Run:
    def __init__(self, engine: Engine, folder: str, settings: TrainSettings) -> None:
        self._engine, self._folder, self._settings = engine, folder, settings
        self._parts: dict[str, Artifact] = {}

    def url(self, name: str) -> str:
        return files.join(self._folder, name)

    def keep(self, name: str, artifact: Artifact) -> Artifact:
        """What the system does not pin is removed when the run ends, and so cannot be skipped."""
        self._parts[name] = artifact
        return artifact

    def prepare(self, data: TrainingData) -> Artifact:
        settings = self._settings
        source = self._side("source", data.source, settings.source_lang)
        target = self._side("target", data.target, settings.target_lang)
        hold_out = bool(settings.tuning and not data.dev)
        url = self.url("corpus")
        corpus = clean_corpus(self._engine, source, target, url, settings.max_length, hold_out)
        if held := corpus.statistics["held_out_pairs"]:
            log.info("No dev set was given, so %s pairs are set aside for tuning.", f"{held:,}")
        elif hold_out:
            log.warning(
                "No dev set was given, and the corpus is too small to set one aside. "
                "The system keeps its default weights."
            )
        return self.keep("corpus", corpus)

    def _side(self, name: str, text: Text, language: str) -> Side:
        if self._settings.tokenized:
            return Side(text, text)
        from mtcore.corpus.preparing import learn_casing, tokenize_text

        tokens = tokenize_text(self._engine, name, text, language, self.url(f"{name}-tokens"))
        processor = learn_casing(self._engine, name, tokens, self.url(f"{name}-text"))
        self.keep(f"{name}-tokens", tokens)
        return Side(text, text_of_stream(tokens.text), self.keep(f"{name}-text", processor))

    def build_system(self, corpus: Artifact, lm_text: Text | None) -> Artifact:
        engine, settings = self._engine, self._settings
        source, target = (encode(engine, stream(corpus, side)) for side in ("source", "target"))
        alignment = align_corpus(engine, source, target, self.url("alignment"), settings.align)
        links = text_of_stream(self.keep("alignment", alignment).text)
        url = self.url("phrases")
        phrases = build_phrase_table(engine, source, target, links, url, settings.phrases)
        parts = {name: part for name, part in self._parts.items() if name.endswith("-text")}
        monolingual = encode(engine, stream(corpus, "monolingual"))
        models = [train_lm(engine, monolingual, self.url("lm"), settings.lm)]
        if lm_text:
            extra = encode(engine, self._as_tokens(lm_text))
            models.append(train_lm(engine, extra, self.url("extra-lm"), settings.lm))
        views = ["words"] * len(models) + ["classes"] * len(settings.classes)
        for count in settings.classes:
            parts[f"lm{len(models)}-classes"], model = self._class_model(monolingual, count)
            models.append(model)
        design = Design(systems.default_weights(PhraseTable.open(phrases), views), settings.search)
        system = systems.create_system(engine, self.url("untuned"), phrases, models, design, parts)
        return self.keep("untuned", system)

    def _class_model(self, corpus: Corpus, count: int) -> tuple[Artifact, Artifact]:
        engine = self._engine
        classes = train_classes(engine, corpus, self.url(f"classes-{count}"), count)
        text, url = encode(engine, text_of_stream(classes.text)), self.url(f"class-lm-{count}")
        return classes, train_lm(engine, text, url, CLASS_LM)

    def _as_tokens(self, text: Text) -> Text:
        if self._settings.tokenized:
            return text
        from mtcore.corpus.preparing import prepare_text

        processor, url = self._parts["target-text"], self.url("lm-tokens")
        tokens = prepare_text(self._engine, "--lm-text", text, processor, url)
        return text_of_stream(self.keep("lm-tokens", tokens).text)

    def test(self, system: Artifact, test: Sequence[Text]) -> None:
        decoded = self.keep("test", decode_text(self._engine, system, test[0], self.url("test")))
        settings = scoring(self._settings)
        translations, url = text_of_stream(decoded.text), self.url("evaluation")
        self.keep("evaluation", evaluate(self._engine, translations, test[1:], url, settings))

    def publish(self, system: Artifact, dev_origin: str, out: str) -> Artifact:
        parts, settings = self._parts, self._settings

        def build(draft: Draft) -> None:
            draft.parts.update(parts)
            systems.System(system).write(draft)
            draft.statistics["corpus"] = parts["corpus"].statistics
            draft.statistics["dev_set"] = dev_origin
            if "tune" in parts:
                draft.statistics["tuning"] = parts["tune"].statistics["tuning"]
            if "evaluation" in parts:
                draft.statistics["test"] = parts["evaluation"].statistics["metrics"]

        return self._engine.stage(
            "publish",
            out,
            kind=systems.KIND,
            version=systems.VERSION,
            parameters={
                name: getattr(settings, name)
                for name in ("tokenized", "source_lang", "target_lang")
            },
            inputs=[part.fingerprint for part in parts.values()],
            build=build,
        )


def scoring(settings: TrainSettings) -> EvaluationSettings:
    if settings.tokenized:
        return EvaluationSettings("none")
    return EvaluationSettings("zh" if settings.target_lang == "zh" else "13a")
