"""A run's summary as Markdown, in which no text of the user's can become markup."""

import re
import shlex

from flows.cli.summary import Summary
from storage.errors import redact


def summary_markdown(summary: Summary) -> str:
    facts = {"Output": summary.artifact.url} if summary.artifact else {}
    rows = [
        f"| {_field(label)} | {_field(text)} |"
        for label, text in (facts | {**summary.facts}).items()
    ]
    sections = ["\n".join(["| Result | |", "| --- | --- |", *rows])]
    for title, text in (
        ("Output", summary.output),
        ("Samples", summary.samples),
        ("Next", shlex.join(summary.next_command)),
    ):
        if text:
            sections += [f"### {title}", _block(text)]
    return "\n\n".join(sections)


def _field(text: str) -> str:
    """Anything but plain words goes in a code span, since Markdown links a bare address."""
    text = " ".join(redact(text).split())
    if re.fullmatch(r"(?:[^\W_]|[ ,%()+-]|(?<=\d)\.)*", text):
        return text
    ticks = _more_ticks(text, 1)
    # A backslash before the one that escapes a bar would cancel it, and the bar end the field.
    text = re.sub(r"(\\*)\|", lambda match: f"{match[1]}{' ' if match[1] else ''}\\|", text)
    return f"{ticks} {text} {ticks}"


def _block(text: str) -> str:
    fence = _more_ticks(text, 3)
    return f"{fence}text\n{redact(text).rstrip()}\n{fence}"


def _more_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
