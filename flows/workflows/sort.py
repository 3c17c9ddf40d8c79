"""The `sort` flow."""

from flows.cli.summary import Summary
from flows.parameters.sort import Parameters
from mtcore.corpus.text import scan
from mtcore.mapreduce.engine import Engine
from mtcore.sort.order import LineOrder
from mtcore.sort.sorting import sort_text


def run(parameters: Parameters, engine: Engine) -> Summary:

    order = LineOrder(**parameters.model_dump(include=set[str](LineOrder.__match_args__)))
    text = scan(engine, parameters.input, parameters.encoding, raw=True)
    artifact = sort_text(engine, text, parameters.out, order)
    facts = {"Lines": f"{artifact.statistics['lines']:,}"}
    if order.unique:
        facts["Left out as repeats"] = f"{text.lines - artifact.statistics['lines']:,}"
    return Summary(artifact, facts=facts, next_command=["mtflows", "export", parameters.out])
