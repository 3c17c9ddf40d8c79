"""The `localize` flow."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from flows.cli.summary import Summary
from mtcore.projects.parameters import LocalizeParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from mtcore.projects.review import Report

Parameters = LocalizeParameters

EXAMPLE = "mtflows localize --project my-app --out runs/my-app"
_MOST_SHOWN = 10  # of the layouts, and of the files that are skipped


def run(parameters: Parameters, engine: Engine) -> Summary:
    from flows.report.review import write_review_page
    from mtcore.projects.localizing import localize
    from mtcore.projects.review import reports_of, rows_of

    review, found, failures, unchanged = localize(engine, parameters)
    facts = {f"Found {at}": layout for at, layout in enumerate(found.layouts[:_MOST_SHOWN], 1)}
    if more := found.layouts[_MOST_SHOWN:]:
        facts["Also found"] = f"{len(more):,} more, which the log lists"
    skipped = [f"{path} ({reason})" for path, reason in found.skipped.items()]
    if skipped:
        facts["Skipped"] = ", ".join(skipped[:_MOST_SHOWN] + ["…"] * (len(skipped) > _MOST_SHOWN))
    reports, rows = reports_of(review), rows_of(review)
    languages = {name: _told(own, name in unchanged) for name, own in reports.items()}
    facts |= languages
    if flags := Counter(
        flag for row in rows if row.is_new for flag in row.flags.split(",") if flag
    ):
        facts["Flags"] = ", ".join(f"{count:,} {flag}" for flag, count in flags.most_common())
    if not parameters.base and 10 * flags["untranslated"] > sum(row.is_new for row in rows):
        facts["Advice"] = (
            "Many words are new to the project. Give --base to have a pretrained model translate "
            "them, or --min-confidence to leave the doubtful messages for a person."
        )
    changed = len({row.file for row in rows if row.is_new})
    if parameters.dry_run:
        facts["Dry run"] = f"{changed:,} file(s) would change, and none did"
    else:
        facts["Files changed"] = f"{changed:,}"
    facts["Review list"], page = write_review_page(review, rows, languages, failures)
    heading = f"{len(failures):,} file(s) or language(s) failed. The others are done."
    failure = "\n".join([heading, *failures]) if failures else ""
    command = ["mtflows", "export", parameters.out]
    return Summary(review, facts, command, report=page, failure=failure)


def _told(report: Report, is_unchanged: bool) -> str:
    from mtcore.formats.filling import described

    told = ["unchanged"] * is_unchanged + [described(Counter(row.status for row in report.rows))]
    if report.left_alone:
        told.append(f"{report.left_alone}. Give --base, to start from a pretrained model.")
    else:
        told += ["nothing to review"] * (not report.rows) + [f"{report.pairs:,} approved pairs"]
    return "; ".join(filter(None, told))
