"""The aligner's artifacts, and how to read them.

alignment              the corpus's links, as its text, and the candidates for them
  source-text          if it was made from raw text, the steps that cut it; and target-text
  model                each language's vocabulary and units
    iteration          the last one: the lexicon, and each language's totals
"""

import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.align.model.block import Model
from mtcore.models.align.model.kinds import KIND, VERSION
from mtcore.models.align.model.lexicon import Lexicon
from mtcore.models.align.model.parameters import Language, Totals
from mtcore.models.align.model.units import Units, unit_pages
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.stream import part_url
from storage.columns import Ragged, Rows
from storage.errors import InputError, check_version
from storage.fs import files
from storage.tables.arrays import Arrays, read_arrays, write_arrays
from storage.tables.paged import Paged

SIDES = ("source", "target")


class Words(NamedTuple):
    """The words that one side of a model was trained on."""

    vocabulary: Vocabulary
    units: Units

    @staticmethod
    def write(draft: Draft, side: str, pages: Iterable[Rows], prefixes: Sequence[int]) -> "Words":
        """`pages` are those of the vocabulary."""
        vocabulary = Vocabulary.store(draft.data(f"{side}-vocabulary"), pages)
        draft.write_pages(f"{side}-units", unit_pages(vocabulary, prefixes))
        return Words(vocabulary, Units.open(draft.data(f"{side}-units")))

    @staticmethod
    def read(model: Artifact, side: str) -> "Words":
        vocabulary = Vocabulary.open(model.data(f"{side}-vocabulary"))
        return Words(vocabulary, Units.open(model.data(f"{side}-units")))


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
    return alignment.part("model", VERSION)


def write_candidates(folder: str, index: int, candidates: Ragged) -> None:
    write_arrays(part_url(files.join(folder, "candidates"), index), {"candidates": candidates})


def read_candidates(alignment: Artifact, index: int) -> Ragged:
    """The candidate links of the pairs in one part of the text."""
    return read_arrays(part_url(alignment.data("candidates"), index))["candidates"]


def read_lexicon(iteration: Artifact) -> Lexicon:
    return Lexicon(iteration.table("lexicon"), Paged.open(Arrays(iteration.data("rows")), "sizes"))


def read_totals(iteration: Artifact, side: str) -> Totals:
    arrays = Arrays(iteration.data(f"{side}-totals"))
    return Totals(Paged.open(arrays, "pairs"), Paged.open(arrays, "nulls"), arrays.column("jumps"))


def model_after(iteration: Artifact | None, source: Units, target: Units, held_bytes: int) -> Model:
    """The parameters that an iteration's counts give. With none, the uniform start.

    A lexicon of up to `held_bytes` is read whole.
    """
    totals = [read_totals(iteration, side) if iteration else None for side in SIDES]
    return Model(
        Language.of(source, target, totals[0]),
        Language.of(target, source, totals[1]),
        read_lexicon(iteration).holding(held_bytes) if iteration else None,
    )
