"""The parameters of `perplexity`."""

from typing import Self

from pydantic import Field, model_validator

from flows.parameters.base import FlowParameters, Inputs, Url
from flows.parameters.units import DocumentParameters


class Parameters(DocumentParameters, FlowParameters):
    """Score each line or document, keep those within limits, or split them into buckets."""

    model: Url = Field(
        title="Language model",
        description="From lm, interpolate or import, or an ARPA or KenLM binary file.",
    )
    input: Inputs = Field(title="Text", description="Tokenized lines, or JSONL or Parquet records.")
    min_perplexity: float | None = Field(
        None, ge=0, title="Least perplexity", description="Keep only those with at least this."
    )
    max_perplexity: float | None = Field(
        None, gt=0, title="Greatest perplexity", description="Keep only those with at most this."
    )
    buckets: bool = Field(
        False,
        title="Buckets",
        description="Also write the parts head, middle and tail: thirds, by rising perplexity.",
    )

    @model_validator(mode="after")
    def _limits_in_order(self) -> Self:
        if self.max_perplexity and (self.min_perplexity or 0) > self.max_perplexity:
            raise ValueError("--min-perplexity is above --max-perplexity, so no line could pass")
        return self


EXAMPLE = "mtflows perplexity --model runs/lm --input web.en --max-perplexity 500 --out runs/clean"
