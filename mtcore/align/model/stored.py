"""The aligner's artifacts, and how to read them.

alignment              the corpus's links, as its text, and the candidates for them
  source-text          if it was made from raw text, the steps that cut it; and target-text
  model                each language's vocabulary and units
    iteration          the last one: the lexicon, and each language's totals
"""

import sys
from typing import NamedTuple

from mtcore.align.model.block import Model
from mtcore.align.model.lexicon import Lexicon
from mtcore.align.model.parameters import Totals, estimate_language
from mtcore.align.model.units import Units
from mtcore.corpus.vocabulary import Vocabulary
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import part_url
from storage.columns import Ragged
from storage.errors import InputError, check_version
from storage.fs import files
from storage.tables.arrays import read_arrays, write_arrays

KIND, MODEL_KIND, ITERATION_KIND = "alignment", "alignment-model", "alignment-iteration"
VERSION = 2  # Version 1 never had text steps, and is the same in all else.
MODEL_VERSION = 1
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


def open_owner(url: str) -> Artifact:
    """The artifact at `url`, or its current version."""
    artifact = Artifact.open(url, None, sys.maxsize)
    return artifact.part("current", None) if "current" in artifact.parts else artifact


def open_alignment(url: str) -> Artifact:
    """The alignment at `url`, or that of the system there."""
    artifact = open_owner(url)
    if "alignment" in artifact.parts:
        artifact = artifact.part("alignment", None)
    if artifact.kind != KIND:
        raise InputError(
            f"{url} holds an artifact of kind '{artifact.kind}', which has no alignment model. "
            "Give the --out of `align`."
        )
    check_version(artifact.url, artifact.version, VERSION)
    return artifact


def model_of(alignment: Artifact) -> Artifact:
    return alignment.part("model", MODEL_VERSION)


def write_candidates(folder: str, index: int, candidates: Ragged) -> None:
    write_arrays(part_url(files.join(folder, "candidates"), index), {"candidates": candidates})


def read_candidates(alignment: Artifact, index: int) -> Ragged:
    """The candidate links of the pairs in one part of the text."""
    return read_arrays(part_url(alignment.data("candidates"), index))["candidates"]


def read_lexicon(iteration: Artifact) -> Lexicon:
    return Lexicon(iteration.table("lexicon"), iteration.arrays("rows")["sizes"])


def read_totals(iteration: Artifact) -> list[Totals]:
    return [Totals(**iteration.arrays(f"{side}-totals")) for side in SIDES]


def model_after(iteration: Artifact | None, source: Units, target: Units, held_bytes: int) -> Model:
    """The parameters that an iteration's counts give. With none, the uniform start.

    A lexicon of up to `held_bytes` is read whole.
    """
    if iteration is None:
        return Model(
            estimate_language(source, target, None), estimate_language(target, source, None), None
        )
    source_totals, target_totals = read_totals(iteration)
    return Model(
        estimate_language(source, target, source_totals),
        estimate_language(target, source, target_totals),
        read_lexicon(iteration).holding(held_bytes),
    )
