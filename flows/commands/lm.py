"""The `lm` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, OptionalInputs, listed
from flows.flags.units import DocumentParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine
    from storage.artifacts.artifact import Artifact


def _split_counts(value: object) -> list[object]:
    """Also take "0 0 1" and "0,0,1" as one value."""
    return [
        count
        for item in listed(value)
        for count in (item.replace(",", " ").split() if isinstance(item, str) else [item])
    ]


class Parameters(DocumentParameters, FlowParameters):
    """Estimate an n-gram language model from tokenized text, or from saved counts."""

    input: OptionalInputs = Field([], title="Text", description="Tokenized, a sentence a line.")
    counts: OptionalInputs = Field(
        [],
        title="Saved counts",
        description="Instead of text: from `count --sentence-markers`. Several are added up.",
    )
    order: int = Field(5, ge=1, le=32, title="Order", description="Words in the longest n-gram.")
    smoothing: Literal["kneser-ney", "stupid-backoff"] = Field(
        "kneser-ney",
        title="Smoothing",
        description="Interpolated modified Kneser-Ney, or stupid backoff's unnormalized scores.",
    )
    prune: Annotated[list[int], BeforeValidator(_split_counts)] = Field(
        [],
        title="Prune by count",
        description="For each order, drop n-grams seen at most this often, such as 0 0 1. "
        "The last count holds for higher orders too.",
    )
    prune_entropy: float = Field(
        0.0,
        ge=0,
        lt=1,
        title="Prune by entropy",
        description="Drop n-grams whose loss raises perplexity by less than this fraction, "
        "such as 1e-7.",
    )
    vocabulary: OptionalInputs = Field(
        [], title="Fixed vocabulary", description="A file of words. All others count as <unk>."
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.input) == bool(self.counts):
            raise ValueError("Give either text with --input, or saved counts with --counts")
        return self


EXAMPLE = "mtflows lm --input train.en --order 5 --out runs/lm"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.encoded import encode
    from mtcore.corpus.records import lines_of, scan_documents
    from mtcore.corpus.text import scan
    from mtcore.models.lm.estimate.training import open_counts_for, train_from_counts, train_lm
    from mtcore.models.lm.settings import LmSettings

    out, encoding = parameters.out, parameters.encoding
    settings = LmSettings(
        parameters.order,
        parameters.smoothing,
        tuple(parameters.prune),
        parameters.prune_entropy,
        units=parameters.units or "words",
    )
    vocabulary = scan(engine, parameters.vocabulary, encoding) if parameters.vocabulary else None
    if parameters.counts:
        counts = open_counts_for(engine, parameters.counts, out, settings.order, encoding)
        return summary(train_from_counts(engine, counts, out, settings, vocabulary), {})
    documents = scan_documents(engine, parameters.input, encoding, parameters.text_field)
    corpus = encode(engine, lines_of(engine, documents, parameters.cutting()))
    return summary(train_lm(engine, corpus, out, settings, vocabulary), {})


def summary(model: Artifact, facts: dict[str, str]) -> Summary:
    sizes = enumerate(model.statistics["ngrams"], 1)
    facts = facts | {f"{order}-grams": f"{size:,}" for order, size in sizes}
    return Summary(model, facts=facts, next_command=["mtflows", "score", "--model", model.url])
