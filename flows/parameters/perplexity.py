"""The parameters of `perplexity`."""

from typing import Self

from pydantic import Field, model_validator

from flows.parameters.base import FlowParameters, Inputs, Url


class Parameters(FlowParameters):
    """Write each line's log10 probability and perplexity, or keep the lines within limits."""

    model: Url = Field(title="Language model", description="From lm, interpolate or import.")
    input: Inputs = Field(title="Text", description="Tokenized, a sentence a line.")
    min_perplexity: float | None = Field(
        None, ge=0, title="Least perplexity", description="Keep only lines with at least this."
    )
    max_perplexity: float | None = Field(
        None, gt=0, title="Greatest perplexity", description="Keep only lines with at most this."
    )

    @model_validator(mode="after")
    def _limits_in_order(self) -> Self:
        if self.max_perplexity and (self.min_perplexity or 0) > self.max_perplexity:
            raise ValueError("--min-perplexity is above --max-perplexity, so no line could pass")
        return self


EXAMPLE = "mtflows perplexity --model runs/lm --input web.en --max-perplexity 500 --out runs/clean"
