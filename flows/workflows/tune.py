"""The `tune` flow."""

from flows.cli.summary import Summary
from flows.parameters.tune import Parameters
from flows.report.contents import tuning_curve
from flows.report.page import HTML, read_page
from flows.report.retuning import report_tuning
from mtcore.corpus.text import scan_parallel
from mtcore.decode.features.domains import DEV, parts_of
from mtcore.mapreduce.engine import Engine
from mtcore.system.artifact import System
from mtcore.system.training.direction import check_direction, known_words
from mtcore.system.training.tuning import tune_system
from mtcore.tune.settings import TuneSettings, metric_of
from storage.fs import files


def run(parameters: Parameters, engine: Engine) -> Summary:
    system = System.open(parameters.model).artifact
    sides = [parameters.source, *([reference] for reference in parameters.target)]
    source, *references = scan_parallel(engine, sides, parameters.encoding)
    check_direction("dev", [source, *references], *known_words(system))
    metric = parameters.metric or metric_of(system.statistics.get("tuning", {}))
    settings = TuneSettings(
        parameters.seed,
        parameters.nbest,
        parameters.iterations,
        metric=metric,
        learns_dev=parts_of(DEV)[0] in system.parts,
    )
    artifact = tune_system(engine, system, source, references, parameters.out, settings)
    label, scores = tuning_curve(artifact.statistics["tuning"])
    facts = {
        f"Dev {label}": f"{max(scores):.2f}, from {scores[0]:.2f}",
        "Iterations": str(len(scores)),
    }
    summary = Summary(artifact, facts, ["mtflows", "translate", "--model", parameters.out])
    if report_tuning(engine, artifact, [source, *references], system):
        facts["Report"], summary.report = files.join(parameters.out, HTML), read_page(artifact.url)
    return summary
