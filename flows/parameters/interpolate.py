"""The parameters of `interpolate`."""

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs, OptionalInputs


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
