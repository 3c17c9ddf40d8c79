"""The parameters of `count`."""

from typing import Self

from pydantic import Field, model_validator

from flows.parameters.base import FlowParameters, Inputs
from flows.parameters.units import DocumentParameters


class Parameters(DocumentParameters, FlowParameters):
    """Count words, n-grams or listed phrases within each line, or add up saved counts."""

    input: Inputs = Field([], title="Text", description="Tokenized, a sentence a line.")
    counts: Inputs = Field(
        [], title="Saved counts", description="Counts to add: count's --out, or exported text."
    )
    order: int | None = Field(
        None,
        ge=1,
        le=100,
        title="Order",
        description="Count n-grams of 1 to this many words. Default: 1, or that of --counts.",
    )
    phrases: Inputs = Field(
        [], title="Phrases", description="Count only the phrases in this file, one a line."
    )
    min_count: int = Field(
        0, ge=0, lt=1 << 63, title="Minimum count", description="Leave out what is rarer than this."
    )
    sentence_markers: bool = Field(
        False,
        title="Sentence markers",
        description="Put <s> and </s> around each line, as `lm --counts` needs.",
    )
    top: int = Field(
        0, ge=0, title="Most frequent", description="Print this many of the most frequent."
    )

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if not (self.input or self.counts):
            raise ValueError("Give text with --input, or saved counts with --counts.")
        if self.phrases and self.counts:
            raise ValueError("--phrases are counted in --input. Add up --counts in a second run.")
        return self


EXAMPLE = "mtflows count --input train.en --order 3 --out runs/counts"
