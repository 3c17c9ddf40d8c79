"""The `regression` flow."""

from flows.cli.summary import Summary
from flows.parameters.regression import Parameters
from mtcore.corpus.text import scan
from mtcore.learn.regression import train_regression
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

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
