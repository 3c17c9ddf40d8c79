"""The aligner's artifacts, and how to read them.

alignment              the corpus's links, as its text
  model                each language's vocabulary and units
    iteration          the last one: the lexicon, and each language's totals
"""

from typing import NamedTuple

from mtcore.align.block import Model
from mtcore.align.lexicon import Lexicon
from mtcore.align.parameters import Totals, estimate_language
from mtcore.align.units import Units
from mtcore.corpus.vocabulary import Vocabulary
from storage.artifact import Artifact, Draft

KIND, MODEL_KIND, ITERATION_KIND = "alignment", "alignment-model", "alignment-iteration"
VERSION = 1
SIDES = ("source", "target")


class Words(NamedTuple):
    """The words that one side of a model was trained on."""

    vocabulary: Vocabulary
    units: Units

    def write(self, draft: Draft, side: str) -> None:
        draft.write_arrays(f"{side}-vocabulary", self.vocabulary.arrays())
        draft.write_arrays(f"{side}-units", self.units._asdict())

    @staticmethod
    def read(model: Artifact, side: str) -> "Words":
        vocabulary = Vocabulary.of_arrays(model.arrays(f"{side}-vocabulary"))
        return Words(vocabulary, Units(**model.arrays(f"{side}-units")))


def model_of(artifact: Artifact) -> Artifact:
    """The model of an alignment, or the model itself."""
    return artifact if artifact.kind == MODEL_KIND else artifact.part("model", VERSION)


def read_totals(iteration: Artifact) -> list[Totals]:
    return [Totals(**iteration.arrays(f"{side}-totals")) for side in SIDES]


def model_after(iteration: Artifact | None, source: Units, target: Units) -> Model:
    """The parameters that an iteration's counts give. With none, the uniform start."""
    if iteration is None:
        return Model(
            estimate_language(source, target, None), estimate_language(target, source, None), None
        )
    source_totals, target_totals = read_totals(iteration)
    return Model(
        estimate_language(source, target, source_totals),
        estimate_language(target, source, target_totals),
        Lexicon(iteration.table("lexicon"), iteration.arrays("rows")["sizes"]),
    )
