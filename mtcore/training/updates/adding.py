"""Adds new pairs to a stored system's corpus, links, phrase table and language model.

Only the new pairs are tokenized, aligned and cut into phrases. The language model is estimated
again from the stored text, since its smoothing needs all counts and it costs little. So are
the models that rest on little text. All others, and the weights, stay as they are.
"""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.corpus import trimming
from mtcore.corpus.compressed import file_url
from mtcore.corpus.encoded import encode
from mtcore.corpus.preparing import tokenize_text
from mtcore.corpus.rawtext import SIDES
from mtcore.corpus.text import Text, text_of_stream
from mtcore.corpus.trimming import CorpusSide, stream, trim_corpus
from mtcore.corpus.uses import with_plural_counts
from mtcore.mapreduce.engine import Engine
from mtcore.models.align.train.training import extend_alignment
from mtcore.models.bilingual.linked import LinkedCorpus
from mtcore.models.lm.estimate.training import train_lm
from mtcore.models.lm.settings import LmSettings
from mtcore.models.meaning import stored as meaning
from mtcore.models.meaning.training import SAMPLE_BYTES, learn_meaning
from mtcore.models.phrases.updating import add_to_phrase_table
from mtcore.search.features.domains import OWN, parts_of
from mtcore.training.data import TrainingData
from mtcore.training.domains import train_domain
from mtcore.training.parameters import TrainParameters
from mtcore.training.updates import ledger
from mtcore.training.updates.planning import Plan
from mtcore.translator.lessons import aligning
from mtcore.translator.system import create_system
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.fs import files

# The chain makes these again from the whole input.
_REMADE = {"memory", "glossary", aligning.PART, "cleaned", "background-cleaned"}


class Added(NamedTuple):
    corpus: Artifact
    alignment: Artifact
    system: Artifact  # without the parts that are remade


@dataclasses.dataclass
class Addition:
    """Stages in `folder`. Those below its "new" last only as long as the run."""

    engine: Engine
    plan: Plan
    parameters: TrainParameters
    folder: str

    def url(self, *names: str) -> str:
        return files.join(self.folder, *names)

    def add(self, data: TrainingData) -> Added:
        """`data` has all the pairs to train on, old and new."""
        texts = [text for text in (data.source, data.target, data.uses) if text]
        engine, stored = self.engine, self.plan.system
        corpus, alignment = (stored.artifact.part(name, None) for name in ("corpus", "alignment"))
        parts = {name: part for name, part in sorted(stored.parts.items()) if name not in _REMADE}
        lines = self.plan.new_lines
        if self.parameters.clean:  # which has dropped lines
            lines = ledger.changes(engine, self.plan.ledger, texts[:2]).new_lines
        if len(lines) and (new := self._prepared(ledger.chosen_lines(engine, texts, lines))):
            source, target = (encode(engine, stream(new, side)) for side in SIDES)
            known, url = len(alignment.text or []), self.url("alignment")
            corpus = _joined(engine, corpus, new, self.url("corpus"))
            alignment = extend_alignment(engine, alignment, source, target, url)
            linked = source, target, text_of_stream((alignment.text or [])[known:])
            url = self.url("phrases")
            parts["phrases"] = add_to_phrase_table(engine, parts["phrases"], *linked, url)
            parts |= self._estimated_again(corpus, alignment)
        url = self.url("untuned")
        system = create_system(engine, url, parts["phrases"], [], stored.design, parts)
        return Added(corpus, alignment, system)

    def _estimated_again(self, corpus: Artifact, alignment: Artifact) -> dict[str, Artifact]:
        engine, settings = self.engine, LmSettings(order=self.parameters.lm_order)
        text, url = stream(corpus, "monolingual"), self.url("lm")
        parts = {
            "lm0": train_lm(engine, encode(engine, text), url, settings.for_decoding(text.size))
        }
        texts = [*(stream(corpus, side) for side in SIDES), text_of_stream(alignment.text)]
        if text.size <= SAMPLE_BYTES:  # Of a larger corpus it sees only a sample anyway.
            parts[meaning.PART] = learn_meaning(
                engine, LinkedCorpus(*texts), self.url(meaning.PART)
            )
        if parts_of(OWN)[0] in self.plan.system.parts:
            own = [_without_background(each, corpus) for each in texts]
            parts |= train_domain(engine, OWN, own, self.folder, settings)
        return parts

    def _prepared(self, texts: Sequence[Text]) -> Artifact | None:
        """The corpus of the new pairs, by the system's text steps, unless none is usable."""
        engine, given, uses = self.engine, texts[:2], texts[2:]
        sides = [CorpusSide(text, text) for text in given]
        if not self.parameters.tokenized:
            steps = [self.plan.system.parts[f"{side}-text"] for side in SIDES]
            languages, cut = [each.parameters["language"] for each in steps], []
            for side, text, language in zip(SIDES, given, languages, strict=True):
                tokens = tokenize_text(engine, f"new {side}", text, language, self.url("new", side))
                cut.append(text_of_stream(tokens.text))
            cut = with_plural_counts(engine, cut, uses[0], languages[1]) if uses else cut
            sides = list(map(CorpusSide, given, cut, steps))
        with contextlib.suppress(trimming.NothingToTrainOn):
            url, longest = self.url("new", "corpus"), self.parameters.max_length
            return trim_corpus(engine, sides[0], sides[1], url, longest, hold_out=False)
        return None


def _joined(engine: Engine, old: Artifact, new: Artifact, out: str) -> Artifact:
    """A corpus whose streams have the old one's files and then the new one's."""

    def build(draft: Draft) -> None:
        listed = [corpus.arrays("streams") for corpus in (old, new)]
        copies = []
        for name in listed[0]:
            urls = [
                file_url(corpus.data(name), at)
                for corpus, streams in zip((old, new), listed, strict=True)
                for at in range(len(streams[name]))
            ]
            copies += [(url, file_url(draft.data(name), at)) for at, url in enumerate(urls)]
        engine.gather(engine.bag(copies).map(_copy), "Joining the corpus")
        draft.write_arrays(
            "streams", {n: np.vstack([each[n] for each in listed]) for n in listed[0]}
        )
        draft.statistics = {n: count + new.statistics[n] for n, count in old.statistics.items()}

    return engine.stage(
        "join corpus",
        out,
        kind=trimming.KIND,
        version=trimming.VERSION,
        parameters={"whole_lines": old.statistics["pairs"]} | old.parameters,
        inputs=[old.fingerprint, new.fingerprint],
        build=build,
    )


def _copy(urls: tuple[str, str]) -> None:
    files.copy(*urls)


def _without_background(text: Text, corpus: Artifact) -> Text:
    """The background lies between the user's first pairs and those that updates added."""
    firsts = np.cumsum([0, *(split.lines for split in text.splits)])
    added = text.splits[int(np.searchsorted(firsts, corpus.parameters["whole_lines"])) :]
    return text.head(corpus.parameters["own_lines"]) + Text(added)
