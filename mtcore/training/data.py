"""The texts that a system is trained, tuned and tested on."""

import functools
import operator
from collections.abc import Sequence
from typing import NamedTuple

from mtcore.corpus.bitext import Bitext, scan_pairs, scan_sides
from mtcore.corpus.preparing import choose_workers
from mtcore.corpus.text import Text, scan
from mtcore.corpus.trimming import stream
from mtcore.mapreduce.engine import Engine
from mtcore.training.base.starting import empty_corpus
from mtcore.training.direction import check_direction, sample
from mtcore.training.parameters import TrainParameters
from mtcore.training.tuning.rounds import check_dev_set
from storage.artifacts.artifact import Artifact


class TrainingData(NamedTuple):
    """`dev` and `test` are each empty, or a source text and then its references."""

    source: Text
    target: Text
    bitext: Bitext  # as it was read, with its languages and what was left out
    dev: Sequence[Text] = ()
    test: Sequence[Text] = ()
    lm_text: Text | None = None
    background: Sequence[Text] = ()  # empty, or a source and a target
    uses: Text | None = None  # of the own pairs

    def joined(self) -> list[Text]:
        """Each side's own lines, and then its background."""
        own = [self.source, self.target]
        return list(map(operator.add, own, self.background)) if self.background else own


def read_data(parameters: TrainParameters, engine: Engine) -> TrainingData:
    """Every input is read and checked here, before any training."""
    p = parameters
    if not p.tokenized:
        choose_workers(
            engine,
            p.corpus_inputs + p.lm_text + p.background + p.background_source + p.background_target,
        )
    dev, test = (
        scan_sides(engine, sides[0], sides[1], p.encoding) if sides[0] else []
        for sides in ([p.dev_source, p.dev_target], [p.test_source, p.test_target])
    )
    if dev:
        check_dev_set(dev[0], dev[1:])
    lm_text = scan(engine, p.lm_text, p.encoding) if p.lm_text else None
    if not p.has_corpus:
        bitext = empty_corpus(engine, (p.source_lang, p.target_lang))
        return TrainingData(bitext.source, bitext.target, bitext, dev, test, lm_text)
    bitext = p.read(engine, tagged=not p.tokenized, for_cleaning=p.clean)
    source, target = bitext.source, bitext.target
    for name, sides in ("dev", dev), ("test", test):
        if sides:
            check_direction(name, sides, sample(source), sample(target))
    background = _background(engine, p, bitext)
    return TrainingData(source, target, bitext, dev, test, lm_text, background, bitext.uses)


def _background(engine: Engine, p: TrainParameters, own: Bitext) -> list[Text]:
    corpora = []
    if p.background_source:
        corpora.append(
            scan_sides(engine, p.background_source, p.background_target, p.encoding, p.clean)
        )
    for url in p.background:
        choice = p.choice(binding=False)
        pairs = scan_pairs(
            engine, (), (), [url], p.encoding, own.languages, choice, not p.tokenized, p.clean
        )
        corpora.append([pairs.source, pairs.target])
    for sides in corpora:
        check_direction("background", sides, sample(own.source), sample(own.target))
    return [functools.reduce(operator.add, side) for side in zip(*corpora, strict=True)]


def dev_set(corpus: Artifact, given: Sequence[Text]) -> Sequence[Text]:
    if given or not corpus.statistics["held_out_pairs"]:
        return given
    return [stream(corpus, "dev-source"), stream(corpus, "dev-target")]
