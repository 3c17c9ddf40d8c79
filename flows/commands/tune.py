"""The `tune` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs, Url
from mtcore.training.tuning.settings import MetricName

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Tune a system's weights for BLEU or chrF++ on a dev set, with k-best batch MIRA."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    source: Inputs = Field(title="Dev source", description="Text to translate, a sentence a line.")
    target: Inputs = Field(
        title="Dev references",
        description="Its translation, line for line. Repeat the flag for each further reference.",
    )
    metric: MetricName | None = Field(
        None,
        title="Metric",
        description="What to tune for. chrf is chrF++. Default: as the system was tuned, or bleu.",
    )
    seed: int = Field(1, ge=0, title="Seed", description="Orders the sentences in each epoch.")
    nbest: int = Field(
        100, ge=2, le=1000, title="List size", description="Candidates for a line in an iteration."
    )
    iterations: int = Field(
        10,
        ge=2,
        le=100,
        title="Iterations",
        description="The most times that the dev set is decoded. Tuning stops when gains end.",
    )


EXAMPLE = "mtflows tune --model runs/imported --source dev.de --target dev.en --out runs/tuned"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from flows.report.contents import tuning_curve
    from flows.report.page import HTML, read_page
    from flows.report.retuning import report_tuning
    from mtcore.corpus.text import scan_parallel
    from mtcore.training.base.balancing import tune_joined
    from mtcore.training.direction import check_direction, known_words
    from mtcore.training.tuning.settings import TuneSettings, metric_of
    from mtcore.translator.system import System
    from storage.fs import files

    system = System.open(parameters.model).artifact
    sides = [parameters.source, *([reference] for reference in parameters.target)]
    source, *references = scan_parallel(engine, sides, parameters.encoding)
    check_direction("dev", [source, *references], *known_words(system))
    metric = parameters.metric or metric_of(system.statistics.get("tuning", {}))
    settings = TuneSettings(parameters.seed, parameters.nbest, parameters.iterations, metric=metric)
    artifact = tune_joined(engine, system, [source, *references], parameters.out, settings)
    label, scores = tuning_curve(artifact.statistics["tuning"])
    best = scores[artifact.statistics["tuning"]["best"]]
    facts = {
        f"Dev {label}": f"{best:.2f}, from {scores[0]:.2f}",
        "Iterations": str(len(scores)),
    }
    summary = Summary(artifact, facts, ["mtflows", "translate", "--model", parameters.out])
    if report_tuning(engine, artifact, [source, *references], system):
        facts["Report"], summary.report = files.join(parameters.out, HTML), read_page(artifact.url)
    return summary
