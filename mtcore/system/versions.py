"""The "versions" artifact: a folder of systems, one of which is current.

    latest/   the stages of the last run, which the next skips where its inputs are unchanged
    v0001/    a system whose parts lie in latest/

A new version becomes current unless it is worse on the dev set. Both are scored anew for that,
since a dev set that is held out changes with the corpus.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mtcore.corpus.text import Text, text_of_stream
from mtcore.evaluate.evaluation import evaluate
from mtcore.evaluate.metrics import EvaluationSettings
from mtcore.mapreduce.engine import Engine
from mtcore.system import artifact as systems
from mtcore.system.decoding import decode_text
from storage.artifacts.artifact import Artifact, Draft
from storage.artifacts.versions import Versions
from storage.fs import files

log = logging.getLogger("mtflows")


@dataclass(frozen=True)
class Policy:
    keep: int  # versions, the current one among them
    margin: float  # BLEU points that a new version may lose
    scoring: EvaluationSettings


def add_version(
    engine: Engine, versions: Versions, system: Artifact, dev: Sequence[Text], policy: Policy
) -> Versions:
    """`system` was built in `versions.workshop`. It is the newest version of the result."""
    if versions.history and versions.history[-1]["system"] == system.fingerprint:
        log.info("Nothing has changed since %s.", versions.history[-1]["name"])
        return versions.save(system, policy.keep)
    name, current, scoring = versions.next_name(), versions.current, policy.scoring
    entry: dict[str, Any] = {"name": name, "system": system.fingerprint, "previous": current}
    if dev:
        entry["dev_bleu"] = _bleu(engine, system, dev, scoring, files.join(versions.url, "new"))
    if current is None:
        entry["promoted"] = True
    elif dev:
        url = files.join(versions.url, "old")
        entry["previous_dev_bleu"] = _bleu(engine, versions.open(current), dev, scoring, url)
        entry["promoted"] = entry["dev_bleu"] >= entry["previous_dev_bleu"] - policy.margin
    else:
        # A corpus that has shrunk until it spares no dev set is a fault, not progress.
        entry["promoted"] = "dev_bleu" not in versions.entry(current)

    def build(draft: Draft) -> None:
        draft.parts = {part: system.part(part, None) for part in system.parts}
        draft.statistics = system.statistics | {"version": entry}

    version = engine.stage(
        f"version {name}",
        files.join(versions.url, name),
        kind=systems.KIND,
        version=systems.VERSION,
        parameters=system.parameters,
        inputs=[system.fingerprint, name, str(current)],
        build=build,
    )
    return versions.adding(entry, version).save(system, policy.keep)


def _bleu(
    engine: Engine, system: Artifact, dev: Sequence[Text], scoring: EvaluationSettings, url: str
) -> float:
    # The memory and the lessons may hold the dev set itself.
    decoded = decode_text(engine, system, dev[0], f"{url}-dev", exact_matches=False, lessons=False)
    scored = evaluate(engine, text_of_stream(decoded.text), dev[1:], f"{url}-scores", scoring)
    return scored.statistics["metrics"]["BLEU"]["score"]
