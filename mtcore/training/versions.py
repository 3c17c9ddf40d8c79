"""The "versions" artifact: a folder of systems, one of which is current.

    latest/   the stages of the last run, which the next skips where its inputs are unchanged
    v0001/    a system whose parts lie in latest/

A new version becomes current unless it is worse on the dev set. Both are scored anew for that,
on the lines that neither was trained on, since a dev set that is held out changes with the corpus.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mtcore.corpus.text import Text, text_of, text_of_stream
from mtcore.mapreduce.engine import Engine
from mtcore.training.evaluation.evaluation import evaluate
from mtcore.training.evaluation.metrics import EvaluationSettings
from mtcore.training.unseen import unseen_lines
from mtcore.translator import system as systems
from mtcore.translator.decoding import decode_text
from storage.artifacts.artifact import Artifact
from storage.artifacts.draft import Draft
from storage.artifacts.manifest import fingerprint
from storage.artifacts.versions import VersionRecord, Versions
from storage.fs import files

_FIRST_METRIC = "BLEU"  # that of an entry that names none
LEAST_LINES = 20  # or half of a small dev set. On fewer, chance would decide.

log = logging.getLogger("mtflows")


@dataclass(frozen=True)
class Policy:
    keep: int  # versions, the current one among them
    margin: float  # points of the metric that a new version may lose
    scoring: EvaluationSettings
    metric: str = _FIRST_METRIC  # as `evaluate` names it


def add_version(
    engine: Engine, versions: Versions, system: Artifact, dev: Sequence[Text], policy: Policy
) -> Versions:
    """`system` was built in `versions.workshop`. It is the newest version of the result."""
    last = versions.history[-1] if versions.history else None
    if last and last["system"] == system.fingerprint:
        rule = last.get("margin"), last.get("metric", _FIRST_METRIC)
        refused = not (last["promoted"] or last["name"] == versions.current)
        if not refused or rule == (policy.margin, policy.metric):
            log.info("Nothing has changed since %s.", last["name"])
            return versions.save(system, policy.keep)
        log.info("%s was refused under another rule, and is judged again.", last["name"])
        name = last["name"]
    else:
        name = versions.next_name()
    entry = {"name": name, "system": system.fingerprint} | _judge(
        engine, versions, system, dev, policy
    )

    def build(draft: Draft) -> None:
        draft.parts = {part: system.part(part, None) for part in system.parts}
        draft.statistics = system.statistics | {"version": entry}

    version = engine.stage(
        f"version {name}",
        files.join(versions.url, name),
        kind=systems.KIND,
        version=systems.VERSION,
        parameters=system.parameters,
        inputs=[system.fingerprint, fingerprint(entry)],
        build=build,
    )
    return versions.adding(entry, version).save(system, policy.keep)


def _judge(
    engine: Engine, versions: Versions, system: Artifact, dev: Sequence[Text], policy: Policy
) -> VersionRecord:
    current, key = versions.current, f"dev_{policy.metric.lower()}"
    entry: VersionRecord = {"previous": current, "metric": policy.metric, "margin": policy.margin}
    if not dev:
        # A corpus that has shrunk until it spares no dev set is a fault, not progress.
        return entry | {"promoted": not current or dev_scores(versions.entry(current)).own is None}
    lines = [text.read(0, text.lines).to_strings() for text in dev]
    least, unseen = min(LEAST_LINES, (dev[0].lines + 1) // 2), unseen_lines(engine, system, lines)
    fair = unseen & unseen_lines(engine, versions.open(current), lines) if current else set()
    entry |= {"dev_lines": dev[0].lines, "unseen_lines": len(fair), "promoted": True}
    if len(scored := fair if len(fair) >= least else unseen) >= least:
        texts = [text_of(engine, (own[at] for at in sorted(scored))) for own in lines]
        entry[key] = _score(engine, system, texts, policy, files.join(versions.url, "new"))
        if current and scored is fair:
            url = files.join(versions.url, "old")
            entry[f"previous_{key}"] = _score(engine, versions.open(current), texts, policy, url)
            entry["promoted"] = entry[key] >= entry[f"previous_{key}"] - policy.margin
    return entry


def _score(
    engine: Engine, system: Artifact, dev: Sequence[Text], policy: Policy, url: str
) -> float:
    # The memory and the lessons may hold the dev set itself.
    decoded = decode_text(engine, system, dev[0], f"{url}-dev", exact_matches=False, lessons=False)
    scored = evaluate(
        engine, text_of_stream(decoded.text), dev[1:], f"{url}-scores", policy.scoring
    )
    return scored.statistics["metrics"][policy.metric]["score"]


class DevScores(NamedTuple):
    """Of a version and of the one that was current before it, on one dev set."""

    metric: str
    own: float | None
    previous: float | None


def dev_scores(entry: VersionRecord) -> DevScores:
    metric = entry.get("metric", _FIRST_METRIC)
    key = f"dev_{metric.lower()}"
    return DevScores(metric, entry.get(key), entry.get(f"previous_{key}"))


def verdict(entry: VersionRecord) -> str:
    """Whether a version was promoted when it was trained, and why."""
    (metric, own, previous), other = dev_scores(entry), entry["previous"]
    outcome = "promoted" if entry["promoted"] else "not promoted"
    if other is None:
        return f"{outcome}, as the first version"
    unseen, lines = entry.get("unseen_lines"), entry.get("dev_lines")
    if own is None or previous is None:
        if lines:
            return (
                f"{outcome} without a comparison: it has no dev set that neither it nor {other} "
                f"has learned, since only {unseen:,} of the {lines:,} dev lines are new to both"
            )
        if entry["promoted"]:
            return f"{outcome}, with no dev set to compare it on"
        return f"{outcome}: {other} had a dev set, but this run has none to compare them on"
    reason = f"{outcome}: dev {metric} {own:.2f} against {previous:.2f} for {other} on the same set"
    if unseen != lines:
        reason += f", the {unseen:,} of {lines:,} dev lines that neither has learned"
    if own < previous and "margin" in entry:
        reason += (
            f", {'within' if entry['promoted'] else 'beyond'} the margin of {entry['margin']:g}"
        )
    return reason
