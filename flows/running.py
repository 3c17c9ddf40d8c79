"""Running a flow's stages on an engine, with or without Prefect around them."""

import contextlib
from typing import TYPE_CHECKING

from flows import catalog
from flows.cli.summary import Summary
from flows.flags.base import FlowParameters
from mtcore.mapreduce.observer import Observer

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


def run_stages(
    name: str, parameters: FlowParameters, observer: Observer, engine: "Engine | None" = None
) -> Summary:
    """With no `engine`, on one of its own."""
    from mtcore.mapreduce.engine import Engine

    with contextlib.ExitStack() as stack:
        engine = engine or stack.enter_context(Engine.of(parameters))
        stack.enter_context(engine.new_run(observer))
        if parameters.claims_output:
            stack.enter_context(engine.output(parameters.out))
        summary = catalog.load(name).run(parameters, engine)
        local, total = engine.traffic()
    if total:
        share = f"{local / total:.0%} of {total:,} bytes from chunk stores"
        summary.facts = {**summary.facts, "Read locally": share}
    return summary
