"""The `interpolate` flow."""

from flows.cli.summary import Summary
from flows.parameters.interpolate import Parameters
from flows.workflows.lm import summary
from mtcore.corpus.reading.records import lines_of, scan_documents
from mtcore.corpus.units import Cutting
from mtcore.lm.mix.interpolation import interpolate
from mtcore.lm.opening import open_model, stored_folder
from mtcore.mapreduce.engine import Engine
from storage.fs import files


def run(parameters: Parameters, engine: Engine) -> Summary:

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
