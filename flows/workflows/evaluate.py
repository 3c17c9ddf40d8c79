"""The `evaluate` flow."""

from flows.cli.summary import Summary
from flows.parameters.evaluate import Parameters
from mtcore.corpus.text import scan_parallel
from mtcore.evaluate.evaluation import EvaluationSettings, evaluate
from mtcore.evaluate.exporting import describe
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

    others = [*parameters.reference, *filter(None, [parameters.baseline])]
    sides = [parameters.input, *([url] for url in others)]
    translations, *references = scan_parallel(engine, sides, parameters.encoding)
    baseline = references.pop() if parameters.baseline else None
    settings = EvaluationSettings(parameters.tokenize, parameters.lowercase)
    artifact = evaluate(engine, translations, references, parameters.out, settings, baseline)
    return Summary(artifact, facts={"Lines": f"{translations.lines:,}"}, output=describe(artifact))
