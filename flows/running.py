"""Running a flow's stages on an engine, with or without Prefect around them."""

import contextlib
import logging
from typing import TYPE_CHECKING

from flows import commands
from flows.parameters import FlowParameters
from flows.progress import showing_progress
from flows.summary import Summary
from mtcore.mapreduce.observer import Observer

if TYPE_CHECKING:
    from flows.arguments import Call

log = logging.getLogger("mtflows")


def run_stages(name: str, parameters: FlowParameters, observer: Observer) -> Summary:
    from mtcore.mapreduce.engine import Engine

    engine = Engine(
        parameters.workers, parameters.memory, parameters.scheduler, parameters.scratch, observer
    )
    claim = engine.output(parameters.out) if parameters.claims_output else contextlib.nullcontext()
    with engine, claim:
        summary = commands.load(name).run(parameters, engine)
        local, total = engine.traffic()
    if total:
        share = f"{local / total:.0%} of {total:,} bytes from chunk stores"
        summary.facts = {**summary.facts, "Read locally": share}
    return summary


def run_from_terminal(name: str, call: "Call") -> None:
    with showing_progress(call.quiet) as observer:
        if call.direct:
            summary = run_stages(name, call.parameters, observer)
        else:
            from flows.orchestration.adhoc import run_with_prefect

            summary = run_with_prefect(name, call.parameters, observer)
    if summary.output:
        print(summary.output.removesuffix("\n"), flush=True)
    for line in summary.lines():
        log.info("%s", line)
