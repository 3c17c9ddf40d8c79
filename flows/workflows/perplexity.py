"""The `perplexity` flow."""

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from flows.parameters import FlowParameters, Inputs, Url
from flows.summary import Summary

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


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


def run(parameters: Parameters, engine: "Engine") -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.lm.filtering import Limits, score_text
    from mtcore.lm.model import StoredModel
    from mtcore.lm.scorer import Perplexity

    model = StoredModel.open(parameters.model)
    text = scan(engine, parameters.input, parameters.encoding)
    limits = Limits(parameters.min_perplexity, parameters.max_perplexity)
    filtering = limits != Limits()
    scored = score_text(engine, model, text, parameters.out, limits if filtering else None)
    facts = Perplexity(**scored.statistics["sums"]).facts()
    if filtering:
        facts["Lines kept"] = f"{scored.statistics['lines_written']:,} of {text.lines:,}"
    return Summary(scored, facts=facts, next_command=["mtflows", "export", parameters.out])
