"""The `naive-bayes` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Train a naive Bayes classifier of tokenized text."""

    input: Inputs = Field(title="Documents", description="Lines of a label, a tab and a text.")
    variant: Literal["multinomial", "bernoulli"] = Field(
        "multinomial", description="Count a word's tokens, or only whether a document has it."
    )
    alpha: float = Field(1.0, ge=1e-10, le=1e10, description="What smoothing adds to each count.")


EXAMPLE = "mtflows naive-bayes --input train.tsv --out runs/topics"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.toolkit.learners.naive_bayes import train_naive_bayes

    text = scan(engine, parameters.input, parameters.encoding)
    model = train_naive_bayes(engine, text, parameters.out, parameters.variant, parameters.alpha)
    facts = {
        name.title(): f"{model.statistics[name]:,}" for name in ("documents", "labels", "words")
    }
    return Summary(model, facts=facts, next_command=["mtflows", "predict", "--model", model.url])
