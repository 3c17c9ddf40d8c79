"""The `interpolate` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs, OptionalInputs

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


def run(parameters: Parameters, engine: Engine) -> Summary:
    from flows.commands.lm import summary
    from mtcore.corpus.records import lines_of, scan_documents
    from mtcore.corpus.units import Cutting
    from mtcore.models.lm.mix.interpolation import interpolate
    from mtcore.models.lm.opening import open_model, stored_folder
    from storage.fs import files

    opened = [
        stored_folder(engine, open_model(url), files.join(parameters.out, f"model{at}"))
        for at, url in enumerate(parameters.model)
    ]
    models, text = [folder.stored for folder in opened], None
    if parameters.held_out:
        documents = scan_documents(engine, parameters.held_out, parameters.encoding)
        text = lines_of(engine, documents, Cutting.of(opened[0].units))
    mixed = interpolate(engine, models, parameters.out, text, parameters.weights)
    facts = {"Weights": " ".join(f"{weight:.4f}" for weight in mixed.statistics["weights"])}
    if text is not None:
        facts["Held-out perplexity"] = f"{mixed.statistics['held_out_perplexity']:.3f}"
    return summary(mixed, facts)
