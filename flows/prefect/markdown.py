"""A run's summary as Markdown, in which no text of the user's can become markup."""

import re
import shlex
import unicodedata
from collections.abc import Sequence

from flows.cli.summary import Summary
from flows.prefect.results import Link
from storage.errors import redact


def summary_markdown(summary: Summary, first_lines: str = "", links: Sequence[Link] = ()) -> str:
    facts = {"Output": summary.artifact.url} if summary.artifact else {}
    rows = [
        f"| {_field(label)} | {_field(text)} |"
        for label, text in (facts | {**summary.facts}).items()
    ]
    sections = [" · ".join(f"**[{title}]({url})**" for title, url in links)] if links else []
    if summary.failure:
        sections += ["### What failed", _block(redact(summary.failure))]
    sections.append("\n".join(["| Result | |", "| --- | --- |", *rows]))
    # The results are the user's text, in which an address has no password of ours to hide.
    for title, text in (
        ("Output", summary.output),
        ("Samples", summary.samples),
        ("First lines", first_lines),
    ):
        if text:
            sections += [f"### {title}", _block(in_own_direction(text))]
    if summary.next_command:
        sections += ["### Next", _block(redact(shlex.join(summary.next_command)))]
    return "\n\n".join(sections)


def in_own_direction(text: str) -> str:
    """Isolates each right-to-left field, or a left-to-right page would misplace its punctuation."""

    def isolated(field: re.Match[str]) -> str:
        is_rtl = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in field[0])
        return (
            f"\N{FIRST STRONG ISOLATE}{field[0]}\N{POP DIRECTIONAL ISOLATE}" if is_rtl else field[0]
        )

    return re.sub(r"[^\t\n]+", isolated, text)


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
    return f"{fence}text\n{text.rstrip()}\n{fence}"


def _more_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
