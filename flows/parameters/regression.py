"""The parameters of `regression`."""

from pydantic import Field

from flows.parameters.csv import CsvParameters


class Parameters(CsvParameters):
    """Fit one column of CSV files to the others by weighted least squares, with an intercept."""

    target_column: str = Field(description="The column to predict, by name or by number from 1.")
    weight_column: str | None = Field(None, description="The rows' weights. Default: all 1.")
    tolerance: float = Field(
        1e-10, ge=0, lt=1, description="Singular values below this share of the largest count as 0."
    )


EXAMPLE = "mtflows regression --input houses.csv --target-column price --out runs/prices"
