"""The `train` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flows.cli.summary import Summary
from mtcore.training.parameters import TrainParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from storage.artifacts.artifact import Artifact

Parameters = TrainParameters

SMALL_CORPUS = 20_000  # pairs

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
    report, facts = report_training(trained, engine.records, parameters), {}
    if versions:
        entry = versions.history[-1]
        is_new = any(record.name == f"version {entry['name']}" for record in engine.records)
        facts["Version"] = (
            f"{entry['name']}, {'' if is_new else 'unchanged since it was '}{verdict(entry)}"
        )
        facts["Current version"] = str(versions.current)
    facts |= facts_of(system)
    if update:
        facts["Update"] = update
    # The report of a folder of versions is that of the newest, with the history of all.
    facts["Report"] = files.join(parameters.out, HTML)
    samples = "\n".join(f"{each['source']}\n{each['translation']}\n" for each in report["samples"])
    command = ["mtflows", "translate", "--model", parameters.out]
    return Summary(system, facts, command, samples=samples, report=read_page(parameters.out))


def facts_of(system: Artifact) -> dict[str, str]:
    from flows.report.contents import base_of, pair_counts, scores

    statistics, counts = system.statistics, pair_counts(system)
    facts = {name: f"{score:.2f}" for name, score in scores(system).items()}
    facts["Pairs trained on"] = (
        f"{counts.pop('Pairs trained on'):,} of {counts.pop('Pairs read'):,}"
    )
    if background := statistics["corpus"].get("background_pairs"):
        facts["From the background"] = f"{background:,}"
    facts |= {label: f"{count:,}" for label, count in counts.items()}
    languages = [system.parameters[f"{side}_lang"] for side in ("source", "target")]
    if all(languages):
        facts["Languages"] = " to ".join(languages)
    if base := base_of(system):
        facts["Base"] = base
    elif statistics["corpus"]["pairs"] < SMALL_CORPUS and not system.parameters["tokenized"]:
        source, target = (tag.partition("-")[0] for tag in languages) if all(languages) else "XY"
        facts["Advice"] = (
            "So few pairs teach terms, but little grammar. Add a pretrained model, such as "
            f"--base Helsinki-NLP/opus-mt-{source}-{target}"
        )
    if "tuning" not in statistics:
        facts["Weights"] = "the defaults, not tuned"
    if memory := statistics.get("test_memory"):
        facts["Test lines from the memory"] = f"{memory['answered']:,} of {memory['lines']:,}"
    return facts
