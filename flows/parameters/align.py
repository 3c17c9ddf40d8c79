"""The parameters of `align`."""

from typing import Literal

from pydantic import Field

from flows.parameters.base import PairParameters
from mtcore.align.settings import (
    AlignSettings,
    Linking,
    Symmetrization,
)


class Parameters(PairParameters):
    """Train a word alignment model on parallel text, and link the words of each pair."""

    raw: bool = Field(
        False,
        title="Raw text",
        description="Cut the text into tokens first. The model then takes raw text too.",
    )
    symmetrize: Symmetrization = Field(
        Linking.symmetrization,
        title="Symmetrization",
        description="How the two directions become one set of links.",
    )
    threshold: float = Field(
        Linking.threshold,
        gt=0,
        lt=1,
        title="Threshold",
        description="The least posterior of a link. A higher one gives fewer and surer links.",
    )
    ibm1_iterations: int = Field(
        AlignSettings.ibm1_iterations,
        ge=1,
        le=50,
        title="IBM Model 1 iterations",
        description="The first iterations, which learn only the lexicon.",
    )
    hmm_iterations: int = Field(
        AlignSettings.hmm_iterations,
        ge=1,
        le=50,
        title="HMM iterations",
        description="The later iterations, which learn word order too.",
    )
    tables: Literal["auto", "local", "served"] = Field(
        "auto",
        title="Tables",
        description="Whether each worker reads the lexicon itself, or asks the worker that "
        "serves it. auto serves a lexicon that is too large for one worker.",
    )


EXAMPLE = "mtflows align --source train.de --target train.en --out runs/align"
