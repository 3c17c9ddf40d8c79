"""The `clean` flow."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Self

from pydantic import Field, field_validator, model_validator

from flows.cli.summary import Summary
from flows.flags.base import OptionalInputs, PairParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(PairParameters):
    """Keep the good pairs of a raw parallel corpus, and say why each of the others was dropped."""

    keep_duplicates: bool = Field(
        False,
        title="Keep duplicates",
        description="Keep duplicates, near-copies and boilerplate, if they are good pairs.",
    )
    exclude: OptionalInputs = Field(
        [],
        title="Exclude",
        description="A test set, as a bitext or as sentences. Drop the pairs that share a side.",
    )
    like: OptionalInputs = Field(
        [], title="Like", description="A bitext of the domain that you want. Goes with --keep."
    )
    keep: str | None = Field(
        None, title="Keep", description="Such as 10%: the share of the good pairs to keep."
    )

    @field_validator("keep")
    @classmethod
    def _percentage(cls, given: str | None) -> str | None:
        if given and not (re.fullmatch(r"\d*\.?\d+ ?%", given) and 0 < float(given[:-1]) <= 100):
            raise ValueError("must be a percentage above 0 and up to 100, such as 10%")
        return given

    @model_validator(mode="after")
    def _like_and_keep(self) -> Self:
        if bool(self.like) != bool(self.keep):
            raise ValueError("Give both --like and --keep, or neither")
        return self


EXAMPLE = "mtflows clean --source crawl.de --target crawl.en --out runs/clean"


_SHOWN_LETTERS = 40


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.clean.exclusion import scan_sentences
    from mtcore.clean.stages import Wishes, clean_pairs
    from mtcore.clean.writing import earlier_records
    from mtcore.corpus.bitext import scan_pairs
    from mtcore.corpus.preparing import choose_workers

    choose_workers(engine, parameters.corpus_inputs)
    crawl = parameters.read(engine, for_cleaning=True, with_records=True)
    records = crawl.records or earlier_records(engine, parameters.bitext)
    wishes = Wishes(parameters.keep_duplicates, records=records)
    reading = parameters.encoding, crawl.languages, parameters.choice(binding=False)
    if parameters.exclude:
        wishes = wishes._replace(exclude=scan_sentences(engine, parameters.exclude, *reading))
    if parameters.keep:
        like = scan_pairs(engine, (), (), parameters.like, *reading)
        keep = float(parameters.keep.removesuffix("%")) / 100
        wishes = wishes._replace(like=(like.source, like.target), keep=keep)
    cleaned = clean_pairs(engine, crawl.source, crawl.target, parameters.out, wishes)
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
