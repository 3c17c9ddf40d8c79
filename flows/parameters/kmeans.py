"""The parameters of `kmeans`."""

from pydantic import Field

from flows.parameters.base import Url
from flows.parameters.csv import CsvParameters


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
