"""The `regression` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.csv import CsvParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(CsvParameters):
    """Fit one column of CSV files to the others by weighted least squares, with an intercept."""

    target_column: str = Field(description="The column to predict, by name or by number from 1.")
    weight_column: str | None = Field(None, description="The rows' weights. Default: all 1.")
    tolerance: float = Field(
        1e-10, ge=0, lt=1, description="Singular values below this share of the largest count as 0."
    )


EXAMPLE = "mtflows regression --input houses.csv --target-column price --out runs/prices"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.toolkit.learners.regression import train_regression

    model = train_regression(
        engine,
        scan(engine, parameters.input, parameters.encoding),
        parameters.out,
        parameters.target_column,
        parameters.weight_column,
        parameters.columns,
        parameters.tolerance,
        parameters.csv_options(),
    )
    found = model.statistics
    facts = {
        "Rows": f"{found['rows']:,}",
        "Features": f"{len(found['features']):,}, of rank {found['rank']:,}",
        "R squared": f"{found['r_squared']:.6f}",
        "Root mean square error": f"{found['root_mean_square_error']:.6g}",
    }
    return Summary(model, facts=facts, next_command=["mtflows", "export", model.url])
