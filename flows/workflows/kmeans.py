"""The `kmeans` flow."""

from flows.cli.summary import Summary
from flows.parameters.kmeans import Parameters
from mtcore.corpus.text import scan
from mtcore.learn.kmeans import KmeansSettings, train_kmeans
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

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
