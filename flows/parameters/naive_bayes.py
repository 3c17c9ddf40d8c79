"""The parameters of `naive-bayes`."""

from typing import Literal

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs


class Parameters(FlowParameters):
    """Train a naive Bayes classifier of tokenized text."""

    input: Inputs = Field(title="Documents", description="Lines of a label, a tab and a text.")
    variant: Literal["multinomial", "bernoulli"] = Field(
        "multinomial", description="Count a word's tokens, or only whether a document has it."
    )
    alpha: float = Field(1.0, ge=1e-10, le=1e10, description="What smoothing adds to each count.")


EXAMPLE = "mtflows naive-bayes --input train.tsv --out runs/topics"
