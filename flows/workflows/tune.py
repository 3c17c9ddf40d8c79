"""The `tune` flow."""

from typing import TYPE_CHECKING

from pydantic import Field

from flows.parameters import FlowParameters, Inputs, Url
from flows.summary import Summary

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Tune a system's weights for BLEU on a dev set, with k-best batch MIRA."""

    model: Url = Field(title="System", description="A system from train, tune or import.")
    source: Inputs = Field(title="Dev source", description="Text to translate, a sentence a line.")
    target: Inputs = Field(
        title="Dev references",
        description="Its translation, line for line. Repeat the flag for each further reference.",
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
        description="The most times that the dev set is decoded. Tuning stops when BLEU stalls.",
    )


EXAMPLE = "mtflows tune --model runs/imported --source dev.de --target dev.en --out runs/tuned"


def run(parameters: Parameters, engine: "Engine") -> Summary:
    from mtcore.corpus.text import scan_parallel
    from mtcore.decode.system import System
    from mtcore.tune.tuning import TuneSettings, tune_system

    system = System.open(parameters.model).artifact
    sides = [parameters.source, *([reference] for reference in parameters.target)]
    source, *references = scan_parallel(engine, sides, parameters.encoding)
    settings = TuneSettings(parameters.seed, parameters.nbest, parameters.iterations)
    artifact = tune_system(engine, system, source, references, parameters.out, settings)
    tuning = artifact.statistics["tuning"]
    facts = {
        "Dev BLEU": f"{tuning['bleu']:.2f}, from {tuning['dev_bleu'][0]:.2f}",
        "Iterations": str(len(tuning["dev_bleu"])),
    }
    return Summary(
        artifact, facts=facts, next_command=["mtflows", "translate", "--model", parameters.out]
    )
