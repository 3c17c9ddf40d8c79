"""The `interpolate` flow."""

from typing import TYPE_CHECKING

from pydantic import Field

from flows.parameters import FlowParameters, Inputs, OptionalInputs
from flows.summary import Summary

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Mix language models linearly into one, with weights tuned on held-out text."""

    model: Inputs = Field(title="Models", description="Two or more, from lm or import.")
    held_out: OptionalInputs = Field(
        [], title="Held-out text", description="Tokenized text like that which will be scored."
    )
    weights: list[float] = Field(
        [], title="Weights", description="Instead of tuning: one for each model, at any scale."
    )


EXAMPLE = "mtflows interpolate --model runs/news runs/web --held-out dev.en --out runs/mixed"


def run(parameters: Parameters, engine: "Engine") -> Summary:
    from flows.workflows.lm import summary
    from mtcore.corpus.text import scan
    from mtcore.lm.interpolation import interpolate
    from mtcore.lm.model import StoredModel

    models = [StoredModel.open(url) for url in parameters.model]
    text = scan(engine, parameters.held_out, parameters.encoding) if parameters.held_out else None
    mixed = interpolate(engine, models, parameters.out, text, parameters.weights)
    facts = {"Weights": " ".join(f"{weight:.4f}" for weight in mixed.statistics["weights"])}
    if text is not None:
        facts["Held-out perplexity"] = f"{mixed.statistics['held_out_perplexity']:.3f}"
    return summary(mixed, facts)
