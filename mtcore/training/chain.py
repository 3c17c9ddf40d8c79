"""From a parallel corpus to a tuned and tested system. Each stage is an artifact of its own."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mtcore.corpus.encoded import Corpus, encode
from mtcore.corpus.preparing import learn_steps, prepare_text, tokenize_text
from mtcore.corpus.rawtext import SIDES, load_steps
from mtcore.corpus.text import Text, text_of_stream
from mtcore.corpus.trimming import CorpusSide, stream, trim_corpus
from mtcore.corpus.uses import uses_of_kept, with_plural_counts
from mtcore.mapreduce.engine import Engine
from mtcore.models.align.model.stored import model_of
from mtcore.models.align.settings import PHRASE_LINKING, AlignSettings
from mtcore.models.align.train.training import align_corpus
from mtcore.models.bilingual.linked import LinkedCorpus
from mtcore.models.classes.training import train_classes
from mtcore.models.lm.estimate.training import train_lm
from mtcore.models.lm.settings import LmSettings
from mtcore.models.meaning import stored as meaning
from mtcore.models.meaning.training import learn_meaning
from mtcore.models.phrases.building import build_phrase_table
from mtcore.models.phrases.settings import FOR_SYSTEMS
from mtcore.search.features.domains import OWN
from mtcore.search.neural.network import PART as BASE
from mtcore.search.settings import Search
from mtcore.training import trial
from mtcore.training.base import starting
from mtcore.training.base.balancing import tune_joined
from mtcore.training.data import TrainingData, dev_set, read_data
from mtcore.training.domains import train_domain
from mtcore.training.evaluation.evaluation import EvaluationSettings, evaluate
from mtcore.training.evaluation.metrics import Tokenizer
from mtcore.training.parameters import TrainParameters
from mtcore.training.rehearsal import compiling_ahead
from mtcore.training.tuning.settings import LABELS, TuneSettings
from mtcore.training.updates import ledger
from mtcore.training.updates.adding import Addition
from mtcore.training.updates.planning import Plan, WholeRunNeeded, plan_update, recipe_of
from mtcore.training.versions import Policy, add_version
from mtcore.translator import system as systems
from mtcore.translator.decoding import decode_text
from mtcore.translator.glossary.reading import read_glossary
from mtcore.translator.glossary.stored import store_glossary
from mtcore.translator.glossary.terms import Glossary
from mtcore.translator.lessons import aligning
from mtcore.translator.lessons.folder import FOLDER as LESSONS
from mtcore.translator.lessons.folder import has_lessons
from mtcore.translator.lessons.teaching import store_studies
from mtcore.translator.memory.building import store_segments
from mtcore.translator.system import Design
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import newest_kind
from storage.artifacts.versions import Versions
from storage.errors import UsageError
from storage.fs import files

ALIGNMENT = AlignSettings(PHRASE_LINKING)
CLASSES = (200,)  # a language model of word classes for each number
CLASS_LM = LmSettings(order=7, prune=(0, 0, 0, 1), of_classes=True)

log = logging.getLogger("mtflows")


class Trained(NamedTuple):
    """With `keep_versions`, `system` is the newest of `versions`, whether promoted or not."""

    system: Artifact
    data: TrainingData
    versions: Versions | None
    update: str = ""  # what came of `update`


def train(engine: Engine, parameters: TrainParameters) -> Trained:
    """The system at `parameters.out`. Its parts are its models and all its other stages."""
    with engine.output(parameters.out), compiling_ahead(engine):
        _check_folder(parameters)
        chain = _Chain(engine, parameters)
        with starting.sparing_warnings(parameters.has_corpus):
            engine.run.take_steps(chain.steps_to_update() if parameters.update else chain.steps())
        return Trained(chain.system, chain.data, chain.versions, chain.update)


def _check_folder(parameters: TrainParameters) -> None:
    """The last stage would refuse it too, but only after all the others."""
    kind = newest_kind(parameters.out)
    if kind not in (None, "versions" if parameters.keep_versions else "system"):
        remedy = {"versions": "Give --keep-versions, or", "system": "Leave out --keep-versions, or"}
        raise UsageError(
            f"{parameters.out} holds an artifact of kind '{kind}'. "
            f"{remedy.get(kind or '', 'Remove it, or')} choose another --out."
        )


class _Chain:
    """Each step leaves what it made here, for the steps after it."""

    data: TrainingData
    dev: Sequence[Text]
    corpus: Artifact
    source: Corpus
    target: Corpus
    phrases: Artifact
    language_models: list[Artifact]
    system: Artifact
    plan: Plan
    glossary: Glossary | None = None
    update = ""

    def __init__(self, engine: Engine, parameters: TrainParameters) -> None:
        self.engine, self.parameters = engine, parameters
        self.versions = Versions.at(parameters.out) if parameters.keep_versions else None
        self.folder = self.versions.workshop if self.versions else parameters.out
        self.stages: dict[str, Artifact] = {}
        self.parts: dict[str, Artifact] = {}  # what decoding reads beside the models
        self.history: dict[str, Any] = {}  # what an update keeps of the system's statistics

    def steps(self) -> dict[str, Callable[[], None]]:
        """In order, under the titles that progress shows."""
        asked, lessons = self.parameters, files.join(self.parameters.out, LESSONS)
        steps = {
            "Reading the input": self.read,
            "Fetching and converting the base": self.fetch_base if asked.base else None,
            "Cleaning the corpus": self.clean if asked.clean else None,
            "Preparing the corpus": self.prepare,
            "Aligning words and estimating language models": self.estimate,
            "Training the models of high effort": self.add_models
            if asked.effort == "high" and not asked.base
            else None,
            "Fine-tuning the base": self.fine_tune
            if asked.effort == "high" and asked.base
            else None,
            "Extracting phrases": self.extract,
            "Tuning": self.tune if asked.tune else None,
            "Storing the memory and the glossary": self.assemble,
            "Testing": self.test if asked.test_source else None,
            "Publishing the system": self.publish,
            "Comparing with the current version": self.add_version if self.versions else None,
            "Carrying the lessons over": self.realign if has_lessons(lessons) else None,
        }
        return {title: step for title, step in steps.items() if step}

    def steps_to_update(self) -> dict[str, Callable[[], None]]:
        """Those after the input is read, which decides whether there can be an update."""
        self.read()
        steps = {title: step for title, step in self.steps().items() if step != self.read}
        try:
            self.plan = plan_update(self.engine, self.folder, self.parameters, self.data)
        except WholeRunNeeded as reason:
            self.update = f"a whole run, since {reason}"
            log.warning("This is %s.", self.update)
            return steps
        count = len(self.plan.new_lines)
        self.update = f"{count:,} new pair{'s' * (count != 1)}"
        if self.data.bitext.source.lines == self.plan.whole_pairs:
            return steps  # They find their stages done.
        last = self.assemble, self.test, self.publish, self.add_version, self.realign
        return (
            {title: step for title, step in steps.items() if step == self.clean}
            | {"Adding the new pairs": self.add_pairs}
            | {title: step for title, step in steps.items() if step in last}
        )

    def add_pairs(self) -> None:
        """In place of all steps that train. `assemble` makes its parts from the whole input."""
        engine, data, plan = self.engine, self.data, self.plan
        self._note_pairs(plan.whole_pairs)
        if not self.parameters.tokenized:
            url = self.url("source-tokens")
            tokens = tokenize_text(engine, "source", data.joined()[0], self.languages[0], url)
            self.keep("source-tokens", tokens)
        addition = Addition(engine, plan, self.parameters, self.folder)
        self.corpus, alignment, system = addition.add(data)
        self.stages |= {"corpus": self.corpus, "alignment": alignment, "untuned": system}
        self.system, self.dev = system, dev_set(self.corpus, data.dev)
        stored = plan.system.artifact
        self.history |= _of_tuning(stored)
        for name in {"pretrained", "fine-tune", "lm-tokens"}.intersection(stored.parts):
            self.keep(name, stored.part(name, None))

    def _note_pairs(self, whole_pairs: int | None = None) -> None:
        data, url = self.data, self.url(ledger.PART)
        sides, recipe = [data.bitext.source, data.bitext.target], recipe_of(self.parameters, data)
        noted = ledger.write_ledger(self.engine, sides, data.dev, recipe, url, whole_pairs)
        self.keep(ledger.PART, noted)

    def url(self, name: str) -> str:
        return files.join(self.folder, name)

    def keep(self, name: str, artifact: Artifact) -> Artifact:
        """What the system does not pin is removed when the run ends, and so cannot be skipped."""
        self.stages[name] = artifact
        return artifact

    def read(self) -> None:
        self.data = read_data(self.parameters, self.engine)
        self.languages = self.data.bitext.languages
        if url := self.parameters.glossary:
            self.glossary = read_glossary(url, self.languages, self.parameters.encoding)

    def fetch_base(self) -> None:
        from mtcore.training.base.converting import stored_base

        asked, url = self.parameters, self.url("pretrained")
        assert asked.base
        self.pretrained, base = stored_base(
            self.engine, asked.base, self.languages, asked.effort == "high", url
        )
        self.parts[BASE] = self.keep("pretrained", base)

    def fine_tune(self) -> None:
        from mtcore.training.base.fine_tuning import fine_tune

        source, target = (load_steps(self.parts[f"{side}-text"]) for side in SIDES)
        texts, url = (self.data[:2], self.dev), self.url("fine-tune")
        base = fine_tune(
            self.engine, self.pretrained, self.parts[BASE], (source, target), *texts, url
        )
        if self.keep("fine-tune", base).statistics["won"]:
            self.parts[BASE] = base

    def clean(self) -> None:
        from mtcore.clean.stages import clean_pairs, kept_sides

        cleaned = clean_pairs(self.engine, self.data.source, self.data.target, self.url("cleaned"))
        source, target = kept = kept_sides(self.keep("cleaned", cleaned))
        if uses := self.data.uses:
            source, target, uses = uses_of_kept(self.engine, [*self.data[:2], uses], kept)
        self.data = self.data._replace(source=source, target=target, uses=uses)
        if self.data.background:
            (source, target), name = self.data.background, "background-cleaned"
            cleaned = self.keep(name, clean_pairs(self.engine, source, target, self.url(name)))
            self.data = self.data._replace(background=kept_sides(cleaned))

    def prepare(self) -> None:
        engine, asked, data = self.engine, self.parameters, self.data
        source, target = self._sides()
        hold_out, own = asked.tune and not data.dev, data.source.lines if data.background else None
        corpus = trim_corpus(
            engine, source, target, self.url("corpus"), asked.max_length, hold_out, own
        )
        if held := corpus.statistics["held_out_pairs"]:
            log.info("No dev set was given, so %s pairs are set aside for tuning.", f"{held:,}")
        elif hold_out and asked.has_corpus:
            log.warning(
                "No dev set was given, and the corpus is too small to set one aside. "
                "The system keeps its default weights."
            )
        self.corpus, self.dev = self.keep("corpus", corpus), dev_set(corpus, data.dev)
        self.source = encode(engine, stream(corpus, "source"))
        self.target = encode(engine, stream(corpus, "target"))
        self._note_pairs()

    def _sides(self) -> list[CorpusSide]:
        engine, texts = self.engine, self.data.joined()
        if self.parameters.tokenized:
            return [CorpusSide(text, text) for text in texts]
        tokens = [
            self.keep(name, tokenize_text(engine, side, text, language, self.url(name)))
            for side, text, language in zip(SIDES, texts, self.languages, strict=True)
            for name in [f"{side}-tokens"]
        ]
        sides: list[CorpusSide] = []
        cut = [text_of_stream(own.text) for own in tokens]
        if uses := self.data.uses:
            cut = with_plural_counts(engine, cut, uses, self.languages[1])
        for side, text, own, other in zip(SIDES, texts, tokens, [tokens[1], None], strict=True):
            url = self.url(f"{side}-text")
            steps = (
                learn_steps(engine, side, own, url, other)
                if self.parameters.has_corpus
                else starting.blank_steps(engine, side, own.parameters["language"], url)
            )
            self.parts[f"{side}-text"] = self.keep(f"{side}-text", steps)
            sides.append(CorpusSide(text, cut[len(sides)], steps))
        return sides

    def estimate(self) -> None:
        self.engine.side_by_side(self._align, self._model_target)

    def _align(self) -> None:
        sides, url = (self.source, self.target), self.url("alignment")
        steps: dict[str, Artifact] = {
            name: self.parts[name] for name in ("source-text", "target-text") if name in self.parts
        }
        self.keep("alignment", align_corpus(self.engine, *sides, url, ALIGNMENT, steps))

    def _model_target(self) -> None:
        engine, settings = self.engine, LmSettings(order=self.parameters.lm_order)
        monolingual = encode(engine, stream(self.corpus, "monolingual"))
        models = [
            train_lm(
                engine, monolingual, self.url("lm"), settings.for_decoding(monolingual.text.size)
            )
        ]
        if self.data.lm_text:
            extra = encode(engine, self._as_tokens(self.data.lm_text))
            models.append(
                train_lm(
                    engine, extra, self.url("extra-lm"), settings.for_decoding(extra.text.size)
                )
            )
        for count in CLASSES:
            classes = train_classes(engine, monolingual, self.url(f"classes-{count}"), count)
            self.parts[f"lm{len(models)}-classes"] = classes
            text = encode(engine, text_of_stream(classes.text))
            url = self.url(f"class-lm-{count}")
            models.append(train_lm(engine, text, url, CLASS_LM.for_decoding(monolingual.text.size)))
        self.language_models = models

    def _as_tokens(self, text: Text) -> Text:
        if self.parameters.tokenized:
            return text
        processor, url = self.parts["target-text"], self.url("lm-tokens")
        tokens = prepare_text(self.engine, "--lm-text", text, processor, url)
        return text_of_stream(self.keep("lm-tokens", tokens).text)

    def add_models(self) -> None:
        from mtcore.training.effort import train_more_models

        links = text_of_stream(self.stages["alignment"].text)
        corpus = LinkedCorpus(self.source.text, self.target.text, links)
        models, stages = train_more_models(self.engine, corpus, self.folder)
        self.parts |= models
        self.stages |= stages

    def extract(self) -> None:
        engine, models, url = self.engine, self.language_models, self.url("phrases")
        links = text_of_stream(self.stages["alignment"].text)
        self.phrases = build_phrase_table(engine, self.source, self.target, links, url, FOR_SYSTEMS)
        if self.data.background:
            own = [
                t.head(self.data.source.lines) for t in (self.source.text, self.target.text, links)
            ]
            settings = LmSettings(order=self.parameters.lm_order)
            self.parts |= train_domain(engine, OWN, own, self.folder, settings)
        corpus = LinkedCorpus(self.source.text, self.target.text, links)
        if self.parameters.has_corpus:
            self.parts[meaning.PART] = learn_meaning(engine, corpus, self.url(meaning.PART))
        design = Design(search=Search(rewrite_unknown=self.parameters.unknown == "split"))
        if BASE in self.parts:
            design = starting.with_base(design, self.parameters.has_corpus)
        pairs = self.corpus.statistics["pairs"]
        if self.parameters.tune and not self.dev and trial.LEAST_PAIRS <= pairs <= trial.MOST_PAIRS:
            design = self._tried_out(design, [self.source.text, self.target.text, links])
        url = self.url("untuned")
        system = systems.create_system(engine, url, self.phrases, models, design, self.parts)
        self.system = self.keep("untuned", system)

    def _tried_out(self, design: Design, aligned: list[Text]) -> Design:
        models = {f"lm{index}": model for index, model in enumerate(self.language_models)}
        parts, settings = models | self.parts, LmSettings(order=self.parameters.lm_order)
        given, url = self.data.joined(), self.url("trial")
        tried = trial.try_out(self.engine, given, aligned, parts, design, settings, url)
        return replace(design, confidence=self.keep("trial", tried).statistics.get("confidence"))

    def tune(self) -> None:
        if self.dev:
            asked, url = self.parameters, self.url("tune")
            settings = TuneSettings(asked.seed, metric=asked.metric)
            tuned = tune_joined(self.engine, self.system, self.dev, url, settings)
            self.system = self.keep("tune", tuned)

    def assemble(self) -> None:
        """These parts join the system after tuning, which must not see them."""
        engine, data = self.engine, self.data
        parts = {aligning.PART: model_of(self.stages["alignment"])}
        if tokens := self.stages.get("source-tokens"):
            sides, url = [text for text in (*data[:2], data.uses) if text], self.url("memory")
            parts["memory"] = store_segments(engine, sides, tokens, self.languages, url)
        if self.glossary:
            parts["glossary"] = store_glossary(engine, self.glossary, self.url("glossary"))
        system = systems.add_parts(engine, self.system, parts, self.url("assembled"))
        self.system = self.keep("assembled", system)

    def realign(self) -> None:
        store_studies(self.parameters.out)

    def test(self) -> None:
        source, *references = self.data.test
        decoded = self.keep("test", decode_text(self.engine, self.system, source, self.url("test")))
        translations, url = text_of_stream(decoded.text), self.url("evaluation")
        settings = scoring(self.parameters)
        self.keep("evaluation", evaluate(self.engine, translations, references, url, settings))

    def publish(self) -> None:
        # Stages that ran side by side ended in any order.
        stages, asked, system = dict(sorted(self.stages.items())), self.parameters, self.system

        def build(draft: Draft) -> None:
            draft.parts.update(stages)
            systems.System(system).write(draft)
            draft.statistics |= self.history
            draft.statistics["corpus"] = self.data.bitext.counted_in(self.corpus.statistics)
            if self.data.background:
                draft.statistics["corpus"]["background_pairs"] = self.data.background[0].lines
            origin = "given" if self.data.dev else "held out" if self.dev else "none"
            draft.statistics["dev_set"] = origin
            if "tune" in stages:
                draft.statistics |= _of_tuning(stages["tune"])
            if not asked.has_corpus:
                counts = dict.fromkeys(self.corpus.statistics, 0)
                draft.statistics["corpus"] |= counts
            if "evaluation" in stages:
                draft.statistics["test"] = stages["evaluation"].statistics["metrics"]
            if "test" in stages and not asked.tokenized:
                tested = stages["test"].statistics
                draft.statistics["test_memory"] = {
                    "answered": tested["memory_lines"],
                    "lines": tested["lines"],
                }

        self.system = self.engine.stage(
            "publish",
            self.folder,
            kind=systems.KIND,
            version=systems.VERSION,
            parameters={
                "tokenized": asked.tokenized,
                "source_lang": self.languages[0],
                "target_lang": self.languages[1],
            },
            inputs=[stage.fingerprint for stage in stages.values()]
            + [f"{count} {reason}" for reason, count in self.data.bitext.left_out.items()],
            build=build,
        )

    def add_version(self) -> None:
        asked = self.parameters
        assert self.versions and asked.keep_versions
        policy = Policy(asked.keep_versions, asked.margin, scoring(asked), LABELS[asked.metric])
        self.versions = add_version(self.engine, self.versions, self.system, self.dev, policy)
        self.system = self.versions.open(self.versions.history[-1]["name"])


def _of_tuning(system: Artifact) -> dict[str, Any]:
    return {name: own for name, own in system.statistics.items() if name in ("tuning", "parts")}


def scoring(parameters: TrainParameters) -> EvaluationSettings:
    tokenizer: Tokenizer | None = "none" if parameters.tokenized else None
    return EvaluationSettings(tokenizer, chrf_words=parameters.metric == "chrf")
