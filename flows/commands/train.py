"""The `train` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flows.cli.summary import Summary
from mtcore.training.parameters import TrainParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from storage.artifacts.artifact import Artifact

Parameters = TrainParameters

EXAMPLE = (
    "mtflows train --source train.de --target train.en --source-lang de --target-lang en \\\n"
    "  --dev-source dev.de --dev-target dev.en --out runs/de-en"
)


def run(parameters: Parameters, engine: Engine) -> Summary:
    from flows.report.page import HTML, read_page
    from flows.report.training import report_training
    from mtcore.training.chain import train
    from mtcore.training.versions import verdict
    from storage.fs import files

    system, _, versions, update = trained = train(engine, parameters)
    report, facts = report_training(trained, engine.records), facts_of(system)
    if update:
        facts["Update"] = update
    if versions:
        entry = versions.history[-1]
        is_new = any(record.name == f"version {entry['name']}" for record in engine.records)
        facts["Version"] = (
            f"{entry['name']}, {'' if is_new else 'unchanged since it was '}{verdict(entry)}"
        )
        facts["Current version"] = str(versions.current)
    facts["Report"] = files.join(system.url, HTML)
    samples = [f"{each['source']}\n{each['translation']}\n" for each in report["samples"]]
    command = ["mtflows", "translate", "--model", parameters.out]
    return Summary(system, facts, command, samples="\n".join(samples), report=read_page(system.url))


def facts_of(system: Artifact) -> dict[str, str]:
    from flows.report.contents import scores

    statistics, corpus = system.statistics, system.statistics["corpus"]
    facts = {"Pairs trained on": f"{corpus['training_pairs']:,} of {corpus['pairs']:,}"}
    for label, name in (
        ("From the background", "background_pairs"),
        ("With an empty side", "empty_pairs"),
        ("Too long", "long_pairs"),
        ("Too uneven", "uneven_pairs"),
        ("Set aside as a dev set", "held_out_pairs"),
    ):
        if corpus.get(name):
            facts[label] = f"{corpus[name]:,}"
    if "cleaned" in system.parts:
        dropped = system.part("cleaned").statistics["dropped"]
        facts |= {
            f"Dropped by --clean: {reason}": f"{count:,}" for reason, count in dropped.items()
        }
    for reason, count in corpus.get("left_out", {}).items():
        facts[f"Left out, {reason}"] = f"{count:,}"
    languages = [system.parameters[f"{side}_lang"] for side in ("source", "target")]
    if all(languages):
        facts["Languages"] = " to ".join(languages)
    if "tuning" not in statistics:
        facts["Weights"] = "the defaults, not tuned"
    facts |= {name: f"{score:.2f}" for name, score in scores(system).items()}
    if memory := statistics.get("test_memory"):
        facts["Test lines from the memory"] = f"{memory['answered']:,} of {memory['lines']:,}"
    return facts
