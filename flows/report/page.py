"""Writes `report.json` and `report.html` into a system's folder."""

import contextlib
import json
from importlib.resources import files as package_files

import jinja2
from markupsafe import Markup

from flows.report.contents import VERSION, Report, tuning_curve
from flows.report.pairs import Pair
from mtcore.training.versions import verdict
from storage.fs import files

NAMES = JSON, HTML = "report.json", "report.html"


def read_report(folder: str) -> Report | None:
    """A report is made from its system, so one that cannot be read is only made again."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        report = json.loads(files.read_bytes(files.join(folder, JSON)))
        if report["report_version"] == VERSION and files.exists(files.join(folder, HTML)):
            return report
    return None


def write_report(report: Report, folder: str) -> None:
    for name, text in (
        (HTML, render(report)),
        (JSON, json.dumps(report, indent=1, ensure_ascii=False)),
    ):
        files.write_bytes(files.join(folder, name), text.encode(errors="replace"))


def read_page(folder: str) -> str:
    return files.read_bytes(files.join(folder, HTML)).decode(errors="replace")


def remove_report(folder: str) -> None:
    for name in NAMES:
        files.remove(files.join(folder, name))


def render(report: Report) -> str:
    from flows.report import figures

    source = (package_files(__package__) / "report.html.jinja").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["count"] = "{:,}".format
    environment.filters["verdict"] = verdict
    drawn = None
    if tuning := report["tuning"]:
        metric, values = tuning_curve(tuning)
        drawn = Markup(figures.curve(values, f"{metric} while tuning", tuning["best"]))
    return environment.from_string(source).render(
        **report,
        likelihood_curve=Markup(figures.curve(report["log_likelihoods"], "Log-likelihood a word")),
        tuning_curve=drawn,
        grids=[Markup(figures.grid(Pair(**pair))) for pair in report["alignments"]],
    )
