"""Keeps the reports in the output folder of `train` true to the systems there."""

import re
from collections.abc import Sequence

from flows.report.contents import Report, contents
from flows.report.page import read_report, remove_report, write_report
from mtcore.mapreduce.observer import StageRecord
from mtcore.training.chain import Trained
from mtcore.training.parameters import TrainParameters
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import redacted
from storage.artifacts.versions import Versions
from storage.fs import files


def report_training(
    trained: Trained, records: Sequence[StageRecord], asked: TrainParameters
) -> Report:
    """The system's own report, which is written unless it is there already."""
    system, data, versions, _ = trained
    report = previous = read_report(system.url)
    if report is None or report["fingerprint"] != system.fingerprint:
        if versions:
            name = versions.history[-1]["previous"]
            previous = name and read_report(files.join(versions.url, name))
        report = contents(system, data, records, previous)
        if "background-cleaned" in system.parts:
            _name_background(report, system.part("background-cleaned", None), asked)
        write_report(report, system.url)
    if versions:
        report_versions(versions)
    return report


def _name_background(report: Report, cleaned: Artifact, asked: TrainParameters) -> None:
    """Training has replaced the user's files by the pairs that it kept of them."""
    for side in ("source", "target"):
        given = [*getattr(asked, f"background_{side}"), *asked.background]
        for each in report["inputs"]:
            if each["role"] == f"Background {side}":
                each |= {"files": redacted(given), "lines": cleaned.statistics["pairs"]}


def report_versions(versions: Versions) -> None:
    """The folder's report is that of its newest version, and says which one is current now."""
    kept = [entry["name"] for entry in versions.history]
    for name in files.children(versions.url):
        if re.fullmatch(r"v\d{4,}", name) and name not in kept:
            remove_report(files.join(versions.url, name))
    if newest := read_report(versions.open(kept[-1]).url):
        report = newest | {"current": versions.current, "history": versions.history}
        if report != read_report(versions.url):
            write_report(report, versions.url)
    else:
        remove_report(versions.url)
