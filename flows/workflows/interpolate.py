"""The `interpolate` flow."""

from flows.cli.summary import Summary
from flows.parameters.interpolate import Parameters
from flows.workflows.lm import summary
from mtcore.corpus.text import scan
from mtcore.lm.mix.interpolation import interpolate
from mtcore.lm.store.model import StoredModel
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

    models = [StoredModel.open(url) for url in parameters.model]
    text = scan(engine, parameters.held_out, parameters.encoding) if parameters.held_out else None
    mixed = interpolate(engine, models, parameters.out, text, parameters.weights)
    facts = {"Weights": " ".join(f"{weight:.4f}" for weight in mixed.statistics["weights"])}
    if text is not None:
        facts["Held-out perplexity"] = f"{mixed.statistics['held_out_perplexity']:.3f}"
    return summary(mixed, facts)
