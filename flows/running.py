"""Running a flow's stages on an engine, with or without Prefect around them."""

import contextlib

from flows import catalog
from flows.cli.summary import Summary
from flows.flags.base import FlowParameters
from mtcore.mapreduce.observer import Observer


def run_stages(name: str, parameters: FlowParameters, observer: Observer) -> Summary:
    from mtcore.mapreduce.engine import Engine

    engine = Engine.of(parameters, observer)
    claim = engine.output(parameters.out) if parameters.claims_output else contextlib.nullcontext()
    with engine, claim:
        summary = catalog.load(name).run(parameters, engine)
        local, total = engine.traffic()
    if total:
        share = f"{local / total:.0%} of {total:,} bytes from chunk stores"
        summary.facts = {**summary.facts, "Read locally": share}
    return summary
