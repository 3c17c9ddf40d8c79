"""The parameters of `lm`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from flows.parameters.base import FlowParameters, OptionalInputs, listed
from flows.parameters.units import DocumentParameters


def _split_counts(value: object) -> list[object]:
    """Also take "0 0 1" and "0,0,1" as one value."""
    return [
        count
        for item in listed(value)
        for count in (item.replace(",", " ").split() if isinstance(item, str) else [item])
    ]


class Parameters(DocumentParameters, FlowParameters):
    """Estimate an n-gram language model from tokenized text, or from saved counts."""

    input: OptionalInputs = Field([], title="Text", description="Tokenized, a sentence a line.")
    counts: OptionalInputs = Field(
        [],
        title="Saved counts",
        description="Instead of text: from `count --sentence-markers`. Several are added up.",
    )
    order: int = Field(5, ge=1, le=32, title="Order", description="Words in the longest n-gram.")
    smoothing: Literal["kneser-ney", "stupid-backoff"] = Field(
        "kneser-ney",
        title="Smoothing",
        description="Interpolated modified Kneser-Ney, or stupid backoff's unnormalized scores.",
    )
    prune: Annotated[list[int], BeforeValidator(_split_counts)] = Field(
        [],
        title="Prune by count",
        description="For each order, drop n-grams seen at most this often, such as 0 0 1. "
        "The last count holds for higher orders too.",
    )
    prune_entropy: float = Field(
        0.0,
        ge=0,
        lt=1,
        title="Prune by entropy",
        description="Drop n-grams whose loss raises perplexity by less than this fraction, "
        "such as 1e-7.",
    )
    vocabulary: OptionalInputs = Field(
        [], title="Fixed vocabulary", description="A file of words. All others count as <unk>."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.input) == bool(self.counts):
            raise ValueError("Give either text with --input, or saved counts with --counts")
        return self


EXAMPLE = "mtflows lm --input train.en --order 5 --out runs/lm"
