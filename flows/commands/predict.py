"""The `predict` filter."""

from typing import Literal

from pydantic import Field

from flows.flags.base import ToolParameters, Url


class Parameters(ToolParameters):
    """Print a label for each line of text, or a cluster or a value for each row of CSV."""

    model: Url = Field(description="The result of `naive-bayes`, `kmeans` or `regression`.")
    scores: bool = Field(
        False, description="Add a tab and the label's probability, or the distance to the centroid."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. Default: found in the rows."
    )
    encoding: str = Field("utf-8", description="Of standard input.")


EXAMPLE = "mtflows predict --model runs/topics < posts.txt"


def run(parameters: Parameters) -> None:
    from mtcore.inputs.filters import answer, filter_batches
    from mtcore.toolkit.learners.prediction import predict_lines
    from storage.columns import Ragged

    batches = filter_batches(parameters.encoding)
    for lines in predict_lines(parameters.model, batches, parameters.scores, parameters.decimal):
        answer(Ragged.of_strings(lines))
