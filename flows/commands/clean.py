"""The `clean` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import PairParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(PairParameters):
    """Keep the good pairs of a raw parallel corpus, and say why each of the others was dropped."""

    keep_duplicates: bool = Field(
        False,
        title="Keep duplicates",
        description="Judge a pair that repeats an earlier one like any other.",
    )


EXAMPLE = "mtflows clean --source crawl.de --target crawl.en --out runs/clean"


_SHOWN_LETTERS = 40


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.clean.stages import clean_pairs
    from mtcore.corpus.preparing import choose_workers

    choose_workers(engine, parameters.source + parameters.target + parameters.bitext)
    source, target, *_ = parameters.read(engine)
    cleaned = clean_pairs(engine, source, target, parameters.out, parameters.keep_duplicates)
    statistics = cleaned.statistics
    pairs = statistics["pairs"]
    facts = {"Pairs kept": f"{statistics['kept_pairs']:,} of {pairs:,}"}
    for reason, count in statistics["dropped"].items():
        facts[f"Dropped: {reason}"] = f"{count:,} ({count / pairs:.1%})"
        for example in statistics["examples"][reason]:
            sides = _shown(example["source"]), _shown(example["target"])
            facts[f"  such as pair {example['pair']:,}"] = " ||| ".join(sides)
    return Summary(cleaned, facts, ["mtflows", "export", parameters.out])


def _shown(text: str) -> str:
    """Crawled text may hold a terminal's control codes."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= _SHOWN_LETTERS else f"{text[: _SHOWN_LETTERS - 1]}…"
