"""The `health` flow."""

import logging
import uuid

from flows.cli.summary import Summary
from flows.parameters.health import Parameters
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.stream import part_url, write_part
from storage.chunkfs import admin
from storage.chunkfs.audit import Health
from storage.errors import CorruptionError

VERSION = 1
# A lost disk has thousands of problems. The report has them all.
_PROBLEMS_SHOWN = 10


def run(parameters: Parameters, engine: Engine) -> Summary:

    store = parameters.store
    health = admin.repair(store) if parameters.repair else admin.fsck(store)
    facts = {"Health": str(health)}
    if parameters.gc and not any(problem.kind == "lost" for problem in health.problems):
        collected = admin.gc(store, parameters.grace)
        health.notes += collected.notes
        facts["Garbage"] = str(collected)
    for line in [*health.problems[:_PROBLEMS_SHOWN], *health.notes]:
        logging.getLogger("mtflows").warning("%s", line)
    report = _keep(engine, store, health, parameters.out) if parameters.out else None
    if not health.is_whole:
        remedy = "fsck" if parameters.repair else "repair"
        raise CorruptionError(f"{store}: {health} Run `mtflows store {remedy} {store}`.")
    return Summary(report, facts=facts)


def _keep(engine: Engine, store: str, health: "Health", out: str) -> Artifact:

    def build(draft: "Draft") -> None:
        lines = "".join(f"{line}\n" for line in [*health.problems, *health.notes, health])
        draft.text = [write_part(part_url(draft.data(), 0), lines.encode(errors="surrogateescape"))]
        draft.statistics = {
            "files": health.files,
            "bytes": health.size,
            "copied": health.copied,
            "problems": len(health.problems),
        }

    # No two checks are of the same thing, so none is skipped.
    inputs = [uuid.uuid4().hex]
    return engine.stage(
        "Health",
        out,
        kind="health",
        version=VERSION,
        parameters={"store": store},
        inputs=inputs,
        build=build,
    )
