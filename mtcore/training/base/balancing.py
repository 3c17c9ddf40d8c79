"""Tunes a system with a base, and then settles how far it may stitch sentences.

Tuning counts matching words, and cannot see that a sentence which is stitched from phrases has
lost its verb. So the weight that keeps drafts whole is raised as far as the dev set allows. The
stage also scores each part alone, and the memory stands alone if nothing joined is as good.
"""

import dataclasses
import itertools
import logging
from collections.abc import Mapping, Sequence

import numpy as np

from mtcore.corpus.encoded import Block
from mtcore.corpus.text import Text
from mtcore.mapreduce.engine import Engine
from mtcore.mapreduce.served_tables import serve_tables
from mtcore.search.neural.agreement import AGREEMENT
from mtcore.search.neural.network import PART
from mtcore.search.neural.options import DRAFT, LABEL, STITCHING, DraftScores, StitchingScores
from mtcore.search.results import word_links
from mtcore.search.settings import Search
from mtcore.search.weights import Weights
from mtcore.text.passage import Sentence
from mtcore.training.trust import fit_confidence
from mtcore.training.tuning.rounds import tune_system
from mtcore.training.tuning.settings import TuneSettings
from mtcore.translator import system as systems
from mtcore.translator.decoding import blocks_to_decode, room_for
from mtcore.translator.system import Design, System
from mtcore.translator.translator import Translator
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.fs import files

MOST_LINES = 1000
UNBROKEN = (2.0, 0.6, 0.3, 0.15)  # the weights to try, in nats of the system's probabilities
TOLERANCE = 2.0  # points of chrF on sentences that whole drafts may cost

log = logging.getLogger("mtflows")


def tune_joined(
    engine: Engine, system: Artifact, dev: Sequence[Text], out: str, settings: TuneSettings
) -> Artifact:
    """What `tune_system` gives, but balanced if the system has a base.

    Its statistics then have the dev chrF of "memory", "base" and "both" under "parts".
    """
    if PART not in system.parts:
        return tune_system(engine, system, dev[0], dev[1:], out, settings)

    def build(draft: Draft) -> None:
        url = files.join(out, "joined")
        joined = System(tune_system(engine, system, dev[0], dev[1:], url, settings))
        memory = _memory_alone(engine, joined, dev, settings, out)
        weights, scores = _balance(engine, joined, memory, dev)
        chosen = joined if scores["both"] >= scores["memory"] else memory
        if chosen is memory:
            log.warning("The memory alone is better on the dev set, so the base is not used.")
            memory.write(draft)
        else:
            design, url = dataclasses.replace(joined.design, weights=weights), f"{url}-weighed"
            parts = joined.parts
            weighed = systems.create_system(engine, url, parts["phrases"], [], design, parts)
            design = dataclasses.replace(design, confidence=fit_confidence(engine, weighed, dev))
            systems.write_system(draft, design, parts)
        System(system).write_history(draft)
        if chosen is memory:
            draft.parts.pop(PART, None)
        tuning = chosen.artifact.statistics["tuning"]
        draft.statistics |= {"dev_set": "given", "tuning": tuning, "parts": scores}

    trained_with = {name: value for name, value in system.parameters.items() if name != "design"}
    with engine.output(out):
        return engine.stage(
            "tune with the base",
            out,
            kind=systems.KIND,
            version=systems.VERSION,
            revision=2,
            parameters=trained_with | dataclasses.asdict(settings),
            inputs=[system.fingerprint, *(text.fingerprint for text in dev)],
            build=build,
        )


def _balance(
    engine: Engine, joined: System, memory: System, dev: Sequence[Text]
) -> tuple[Weights, dict[str, float]]:
    """The first of the choices that is no worse than either part, and nearly the best."""
    sides = [text.head(min(MOST_LINES, text.lines)) for text in dev[:2]]
    sources, references = (text.read(0, text.lines).to_strings() for text in sides)
    choices = _choices(joined, memory)
    *outputs, base = _translations(engine, joined, sides[0], [*choices, _base_alone(joined)])
    [alone] = _translations(engine, memory, sides[0], [memory.design.weights])
    parts = {"memory": chrf(alone, references), "base": chrf(base, references)}
    scores = [chrf(output, references) for output in outputs]
    rows = [at for at, source in enumerate(sources) if len(source.split()) > LABEL]
    long = [chrf([own[at] for at in rows], [references[at] for at in rows]) for own in outputs]
    best = int(np.argmax(scores))
    fit = (
        at
        for at in range(min(best, len(UNBROKEN)))
        if scores[at] >= max(parts.values()) and long[at] >= long[best] - TOLERANCE
    )
    chosen = next(fit, best)
    return choices[chosen], parts | {"both": scores[chosen]}


def chrf(translations: Sequence[str], references: Sequence[str]) -> float:
    from sacrebleu.metrics import CHRF

    return CHRF().corpus_score(translations, [references]).score if references else 0.0


def _memory_alone(
    engine: Engine, joined: System, dev: Sequence[Text], settings: TuneSettings, out: str
) -> System:
    parts = {name: part for name, part in joined.parts.items() if name != PART}
    design = Design(search=Search(rewrite_unknown=joined.design.search.rewrite_unknown))
    url = files.join(out, "alone")
    plain = systems.create_system(engine, f"{url}-untuned", parts["phrases"], [], design, parts)
    return System(tune_system(engine, plain, dev[0], dev[1:], url, settings))


def _choices(joined: System, memory: System) -> list[Weights]:
    """From the most care for whole drafts to the least. In the last, drafts only fill gaps."""
    weights, scale = joined.design.weights, joined.decoder().scale
    tuned = StitchingScores(*weights[STITCHING.name])
    raised = [max(nats * scale, tuned.unbroken) for nats in UNBROKEN] + [tuned.unbroken]
    choices = [weights | {STITCHING.name: list(tuned._replace(unbroken=each))} for each in raised]
    scale = memory.decoder().scale
    own = {each.name: [0.1 * scale * w for w in each.weights] for each in (DRAFT, AGREEMENT)}
    own[STITCHING.name] = list(StitchingScores(0, -5 * scale, -3 * scale, 0, -scale))
    return [*choices, weights | memory.design.weights | own]


def _base_alone(joined: System) -> Weights:
    """Those under which the model's own best draft wins."""
    weights = {name: [1e-4 * w for w in own] for name, own in joined.design.weights.items()}
    first = DraftScores(*[0.0] * len(DRAFT.weights))._replace(whole=50, doubt=-10, planted=-1000)
    return weights | {DRAFT.name: list(first)}


def _translations(
    engine: Engine, system: System, source: Text, choices: Sequence[Weights]
) -> list[list[str]]:
    """Under each of the weights. Every draft is made once."""
    with serve_tables(engine, system.tables(), "auto") as serving:
        room = room_for(engine, serving.in_parts)._replace(searched_once=False)
        translator = Translator(system.artifact, room, exact_matches=False, lessons=False)
        blocks = blocks_to_decode(engine, [source], 0, translator.decoder.bulk)
        found = blocks.map(
            serving.wrap(_translate), engine.share(translator), engine.share(choices)
        )
        done = engine.gather(found, "Comparing the parts")
    return [list(itertools.chain(*own)) for own in zip(*done, strict=True)]


def _translate(
    block: Block, translator: Translator, choices: Sequence[Mapping[str, list[float]]]
) -> list[list[str]]:
    decoder, steps = translator.decoder, translator.source
    passages = translator.prepare(block.sides[0].to_strings())
    segments = [segment for passage in passages for segment in passage.segments]
    batch = decoder.fetch(segments, lambda _: "A dev line", True, steps.classes)
    outputs = []
    for weights in choices:
        found = decoder.candidates(batch, 1, decoder.features.vector(weights))
        texts = batch.vocabulary.decode(found.words).to_strings()
        sentences = map(Sentence, map(str.split, texts), word_links(batch, found))
        own = [list(itertools.islice(sentences, len(each.segments))) for each in passages]
        pairs = zip(passages, own, strict=True)
        outputs.append([steps.restore(*pair, translator.target).text for pair in pairs])
    return outputs
