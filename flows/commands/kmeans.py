"""The `kmeans` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import Url
from flows.flags.csv import CsvParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(CsvParameters):
    """Cluster the rows of CSV files by k-means, from k-means|| seeding."""

    k: int = Field(ge=1, title="Clusters", description="The number of clusters.")
    seed: int = Field(0, ge=0, description="Seeds the choice of the first centroids.")
    start: Url | None = Field(None, description="A CSV file of k centroids to start from.")
    max_iterations: int = Field(1000, ge=1, description="Stop here, converged or not.")
    tolerance: float = Field(
        0.0, ge=0, le=1e100, description="Stop when no centroid moves farther than this."
    )


EXAMPLE = "mtflows kmeans --input points.csv --k 8 --out runs/clusters"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.toolkit.learners.kmeans import KmeansSettings, train_kmeans

    text = scan(engine, parameters.input, parameters.encoding)
    start = scan(engine, [parameters.start], parameters.encoding) if parameters.start else None
    settings = KmeansSettings(
        k=parameters.k,
        seed=parameters.seed,
        max_iterations=parameters.max_iterations,
        tolerance=parameters.tolerance,
        columns=tuple(parameters.columns),
    )
    model = train_kmeans(engine, text, parameters.out, settings, start, parameters.csv_options())
    found = model.statistics
    facts = {
        "Points": f"{found['rows']:,} of {len(found['features']):,} columns",
        "Iterations": f"{found['iterations']:,}"
        + ("" if found["converged"] else ", not converged"),
        "Sum of squared distances": f"{found['inertia']:,.8g}",
    }
    return Summary(model, facts=facts, next_command=["mtflows", "export", model.url])
