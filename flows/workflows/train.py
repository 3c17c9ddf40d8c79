"""The `train` flow."""

from flows.cli.summary import Summary
from flows.parameters.train import Parameters
from flows.report.contents import Report, contents
from flows.report.page import HTML, read_report, remove_report, write_report
from mtcore.mapreduce.engine import Engine
from mtcore.system.training import Trained, train
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import newest_kind
from storage.artifacts.versions import Versions
from storage.fs import files


def run(parameters: Parameters, engine: Engine) -> Summary:
    out = parameters.out
    before = (
        Versions.at(out)
        if parameters.keep_versions and newest_kind(out) == "versions"
        else Versions(out)
    )
    system, data, versions = trained = train(engine, parameters)
    if versions:
        report, facts = _report_version(engine, trained, before, versions)
    else:
        report, facts = read_report(out) or {}, {}
        if report.get("fingerprint") != system.fingerprint:
            report = contents(system, data, engine.records, report)
            write_report(report, out)
    facts = facts_of(system) | facts | {"Report": files.join(out, HTML)}
    samples = [f"{each['source']}\n{each['translation']}\n" for each in report["samples"]]
    command = ["mtflows", "translate", "--model", out]
    return Summary(system, facts, command, samples="\n".join(samples))


def _report_version(
    engine: Engine, trained: Trained, before: Versions, versions: Versions
) -> tuple[Report, dict[str, str]]:
    """The folder's own report is that of its newest version, promoted or not."""
    out, entry, (system, data, _) = versions.url, versions.history[-1], trained
    report = read_report(system.url)
    if report is None:
        previous = entry["previous"] and read_report(files.join(out, entry["previous"]))
        report = contents(system, data, engine.records, previous)
        write_report(report, out, system.url)
    for dropped in (each for each in before.history if each not in versions.history):
        remove_report(files.join(out, dropped["name"]))
    verdict = "promoted" if entry["promoted"] else "not promoted"
    if "previous_dev_bleu" in entry:
        verdict += f": dev BLEU {entry['dev_bleu']:.2f} against {entry['previous_dev_bleu']:.2f}"
    if entry in before.history:
        verdict = "unchanged"
    facts = {"Version": f"{entry['name']}, {verdict}", "Current version": str(versions.current)}
    return report, facts


def facts_of(system: Artifact) -> dict[str, str]:
    statistics, corpus = system.statistics, system.statistics["corpus"]
    facts = {"Pairs trained on": f"{corpus['training_pairs']:,} of {corpus['pairs']:,}"}
    for label, name in (
        ("With an empty side", "empty_pairs"),
        ("Too long", "long_pairs"),
        ("Too uneven", "uneven_pairs"),
        ("Set aside as a dev set", "held_out_pairs"),
    ):
        if corpus[name]:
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
    if "tuning" in statistics:
        facts["Dev BLEU"] = f"{statistics['tuning']['bleu']:.2f}"
    else:
        facts["Weights"] = "the defaults, not tuned"
    for name, metric in statistics.get("test", {}).items():
        facts[f"Test {name}"] = f"{metric['score']:.2f}"
    if memory := statistics.get("test_memory"):
        facts["Test lines from the memory"] = f"{memory['answered']:,} of {memory['lines']:,}"
    return facts
