"""The `health` flow."""

from __future__ import annotations

import logging
import uuid
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Url
from flows.flags.store import StoreUrl
from storage.errors import CorruptionError

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from storage.artifacts.artifact import Artifact
    from storage.artifacts.draft import Draft
    from storage.chunkfs.audit import Health


class Parameters(FlowParameters):
    """Check a chunk store, and mend it if asked. The run fails unless the store ends whole."""

    # The report may lie in the store, which is not to be written before it is repaired.
    claims_output: ClassVar[bool] = False

    store: StoreUrl = Field(title="Store", description="chunkfs://NAME/")
    repair: bool = Field(False, title="Repair", description="Restore missing and corrupt replicas.")
    gc: bool = Field(False, title="Collect garbage", description="Delete what no file needs.")
    grace: float = Field(
        3600, ge=0, title="Grace", description="gc spares what was written within so many seconds."
    )
    out: Url | None = Field(  # type: ignore[assignment]
        None, title="Report", description="Keep the findings here, for export and inspect."
    )


EXAMPLE = "mtflows health --store chunkfs://mt/ --repair --gc"


VERSION = 1
# A lost disk has thousands of problems. The report has them all.
_PROBLEMS_SHOWN = 10


def run(parameters: Parameters, engine: Engine) -> Summary:
    from storage.chunkfs import admin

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


def _keep(engine: Engine, store: str, health: Health, out: str) -> Artifact:
    from storage.artifacts.stream import part_url, write_part

    def build(draft: Draft) -> None:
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
