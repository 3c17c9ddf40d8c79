"""The `count` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs
from flows.flags.units import DocumentParameters

if TYPE_CHECKING:
    from mtcore.corpus.text import Text
    from mtcore.mapreduce.engine import Engine
    from mtcore.models.count.counts import Counts


class Parameters(DocumentParameters, FlowParameters):
    """Count words, n-grams or listed phrases within each line, or add up saved counts."""

    input: Inputs = Field([], title="Text", description="Tokenized, a sentence a line.")
    counts: Inputs = Field(
        [], title="Saved counts", description="Counts to add: count's --out, or exported text."
    )
    order: int | None = Field(
        None,
        ge=1,
        le=100,
        title="Order",
        description="Count n-grams of 1 to this many words. Default: 1, or that of --counts.",
    )
    phrases: Inputs = Field(
        [], title="Phrases", description="Count only the phrases in this file, one a line."
    )
    min_count: int = Field(
        0, ge=0, lt=1 << 63, title="Minimum count", description="Leave out what is rarer than this."
    )
    sentence_markers: bool = Field(
        False,
        title="Sentence markers",
        description="Put <s> and </s> around each line, as `lm --counts` needs.",
    )
    top: int = Field(
        0, ge=0, title="Most frequent", description="Print this many of the most frequent."
    )

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        if not (self.input or self.counts):
            raise ValueError("Give text with --input, or saved counts with --counts.")
        if self.phrases and self.counts:
            raise ValueError("--phrases are counted in --input. Add up --counts in a second run.")
        return self


EXAMPLE = "mtflows count --input train.en --order 3 --out runs/counts"


def run(parameters: Parameters, engine: Engine) -> Summary:
    counts = _count(parameters, engine)
    statistics = counts.artifact.statistics
    facts = {"Words": f"{statistics['words']:,}"}
    if parameters.phrases:
        facts["Phrases"] = f"{len(counts):,}"
    else:
        facts |= {f"{n}-grams": f"{size:,}" for n, size in enumerate(statistics["ngrams"], 1)}
    top = counts.most_common(parameters.top) if parameters.top else []
    return Summary(
        counts.artifact,
        facts=facts,
        next_command=["mtflows", "export", parameters.out, "--top", "20"],
        output="".join(f"{ngram}\t{count}\n" for ngram, count in top),
    )


def _count(parameters: Parameters, engine: Engine) -> Counts:
    from mtcore.corpus.encoded import encode
    from mtcore.corpus.records import lines_of, scan_documents
    from mtcore.models.count.counting import count_ngrams
    from mtcore.models.count.merging import add_to_counts
    from mtcore.models.count.phrases import count_phrases

    cutting = parameters.cutting()

    def read(urls: list[str], field: str | None = parameters.text_field) -> Text:
        return lines_of(engine, scan_documents(engine, urls, parameters.encoding, field), cutting)

    out, order, least = parameters.out, parameters.order, parameters.min_count
    markers = parameters.sentence_markers
    if parameters.counts:
        corpus = encode(engine, read(parameters.input)) if parameters.input else None
        saved, encoding = parameters.counts, parameters.encoding
        return add_to_counts(engine, saved, corpus, out, order, least, markers, encoding)
    if parameters.phrases:
        phrases = read(parameters.phrases, None)
        return count_phrases(engine, read(parameters.input), phrases, out, least, markers)
    corpus = encode(engine, read(parameters.input))
    return count_ngrams(engine, corpus, out, order or 1, least, markers)
