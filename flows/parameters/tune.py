"""The parameters of `tune`."""

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs, Url
from mtcore.tune.settings import MetricName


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
