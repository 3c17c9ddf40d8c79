"""The `perplexity` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs, Url
from flows.flags.units import DocumentParameters

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(DocumentParameters, FlowParameters):
    """Score each line or document, keep those within limits, or split them into buckets."""

    model: Url = Field(
        title="Language model",
        description="From lm, interpolate or import, or an ARPA or KenLM binary file.",
    )
    input: Inputs = Field(title="Text", description="Tokenized lines, or JSONL or Parquet records.")
    min_perplexity: float | None = Field(
        None, ge=0, title="Least perplexity", description="Keep only those with at least this."
    )
    max_perplexity: float | None = Field(
        None, gt=0, title="Greatest perplexity", description="Keep only those with at most this."
    )
    buckets: bool = Field(
        False,
        title="Buckets",
        description="Also write the parts head, middle and tail: thirds, by rising perplexity.",
    )

    @model_validator(mode="after")
    def _limits_in_order(self) -> Self:
        if self.max_perplexity and (self.min_perplexity or 0) > self.max_perplexity:
            raise ValueError("--min-perplexity is above --max-perplexity, so no line could pass")
        return self


EXAMPLE = "mtflows perplexity --model runs/lm --input web.en --max-perplexity 500 --out runs/clean"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.records import scan_documents
    from mtcore.models.lm.filtering import BUCKETS, Selection, score_documents
    from mtcore.models.lm.opening import File, is_binary, open_model, stored_folder
    from mtcore.models.lm.query.perplexity import Perplexity
    from storage.fs import files

    out, field = parameters.out, parameters.text_field
    model = open_model(parameters.model)
    cutting = parameters.cutting(model.units)
    documents = scan_documents(engine, parameters.input, parameters.encoding, field)
    if isinstance(model, File) and not engine.in_process and not is_binary(model.url):
        # The cache of ARPA files is this machine's own, and filling it heeds no limit of memory.
        model = stored_folder(engine, model, files.join(out, "model"))
    selection = Selection(parameters.min_perplexity, parameters.max_perplexity, parameters.buckets)
    scored = score_documents(engine, model, documents, out, selection, cutting)

    statistics, noun = scored.statistics, "Documents" if field else "Lines"
    sums = Perplexity(**statistics["sums"])
    facts, command = sums.facts(), ["mtflows", "export", out]
    if selection.has_limits:
        total = statistics.get("documents", sums.sentences)
        facts[f"{noun} kept"] = f"{statistics['lines_written']:,} of {total:,}"
    if selection.buckets:
        low, high = (f"{bound:,.1f}" for bound in statistics["bounds"])
        spans = f"up to {low}", f"{low} to {high}", f"above {high}"
        for name, span in zip(BUCKETS, spans, strict=True):
            count = scored.part(name).statistics["lines_written"]
            facts[f"{noun} in the {name}"] = f"{count:,}, of perplexity {span}"
        command += ["--part", BUCKETS[0]]
    return Summary(scored, facts=facts, next_command=command)
