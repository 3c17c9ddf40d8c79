"""Trains weighted least squares: each chunk maps to a triangular factor, and factors merge."""

import logging
from collections.abc import Sequence

import numpy as np

from mtcore.corpus.text import Text
from mtcore.formats.tables.numbers import CsvOptions
from mtcore.mapreduce.engine import Engine
from mtcore.toolkit.learners import regression_model
from mtcore.toolkit.learners.least_squares import Factor, factor, merge_factors, solve
from mtcore.toolkit.learners.matrix import Chunk, CsvFiles
from mtcore.toolkit.learners.rows import Schema
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.errors import InputError, UsageError

MAX_FEATURES = 2000
DEFAULT_TOLERANCE = 1e-10


def train_regression(
    engine: Engine,
    text: Text,
    out: str,
    target_column: str,
    weight_column: str | None = None,
    columns: Sequence[str] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    options: CsvOptions | None = None,
) -> Artifact:
    """Fit the target to `columns`, or to all the others, with an intercept."""
    options = options or CsvOptions()
    outputs = [target_column] if weight_column is None else [target_column, weight_column]

    def build(draft: Draft) -> None:
        table = CsvFiles(text, options, [*outputs, *columns])
        features, special = _columns(table, outputs, columns)
        weighted = weight_column is not None
        matrix = table.load(engine, features + special, weighted)
        factors = engine.bag(matrix.chunks).map(_factor, weighted)
        merged = engine.fold(factors, merge_factors, "Factoring")
        if not merged.weight:
            raise InputError(f"{table.name}: every weight in column {special[1]!r} is 0.")
        fit = solve(merged, tolerance)
        if fit.rank < len(features):
            logging.getLogger("mtflows").warning(
                f"The {len(features)} features have rank {fit.rank}: some are constant or "
                "collinear. Of the equally good fits, this is the one with the least coefficients."
            )
        draft.write_arrays("fit", {"weights": np.append(fit.intercept, fit.coefficients)})
        draft.statistics = {
            **Schema(features, table.head.names, table.head.delimiter)._asdict(),
            "target": special[0],
            "rows": matrix.rows,
            "rank": fit.rank,
            "r_squared": fit.r_squared,
            "root_mean_square_error": fit.root_mean_square_error,
        }

    parameters = {
        "target_column": target_column,
        "weight_column": weight_column,
        "columns": list(columns),
        "tolerance": tolerance,
        **options._asdict(),
    }
    with engine.output(out):
        return engine.stage(
            "regression",
            out,
            kind=regression_model.KIND,
            version=regression_model.VERSION,
            parameters=parameters,
            inputs=[text.fingerprint],
            build=build,
        )


def _columns(
    table: CsvFiles, outputs: list[str], columns: Sequence[str]
) -> tuple[list[str], list[str]]:
    special = [table.head.resolve(name) for name in outputs]
    features = [table.head.resolve(name) for name in columns] or [
        name for name in table.head.default_columns() if name not in special
    ]
    for name in special:
        if (features + special).count(name) > 1:
            raise UsageError(
                f"Column {name!r} can be only one of the target, the weight and a feature."
            )
    if not features:
        raise InputError(f"{table.name} has no column to predict {special[0]!r} from.")
    if len(features) > MAX_FEATURES:
        raise InputError(
            f"{table.name} has {len(features):,} features, and the limit is {MAX_FEATURES:,}. "
            "Choose some with --columns."
        )
    return list(dict.fromkeys(features)), special


def _factor(chunk: Chunk, weighted: bool) -> Factor:
    rows = chunk.read()
    return factor(rows[:, :-1], rows[:, -1]) if weighted else factor(rows, np.ones(len(rows)))
