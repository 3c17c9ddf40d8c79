"""The `evaluate` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs, Url

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Score translations with sacreBLEU's BLEU, chrF and TER, and test them against a baseline."""

    input: Inputs = Field(title="Translations", description="A sentence a line, or decode's --out.")
    reference: Inputs = Field(
        title="References",
        description="Line for line with the translations. Repeat for each further reference.",
    )
    baseline: Url | None = Field(
        None, title="Baseline", description="Other translations, for a paired bootstrap test."
    )
    tokenize: Literal["13a", "none", "intl", "char", "zh"] | None = Field(
        None,
        title="Tokenizer",
        description="BLEU's. Choose none for text that is tokenized. Default: 13a, or zh or char "
        "for references in a script without spaces.",
    )
    lowercase: bool = Field(False, title="Ignore case", description="In BLEU and chrF.")


EXAMPLE = "mtflows evaluate --input runs/decoded --reference test.en --out runs/evaluation"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan_parallel
    from mtcore.training.evaluation.evaluation import EvaluationSettings, evaluate
    from mtcore.training.evaluation.exporting import describe

    others = [*parameters.reference, *filter(None, [parameters.baseline])]
    sides = [parameters.input, *([url] for url in others)]
    translations, *references = scan_parallel(engine, sides, parameters.encoding)
    baseline = references.pop() if parameters.baseline else None
    settings = EvaluationSettings(parameters.tokenize, parameters.lowercase)
    artifact = evaluate(engine, translations, references, parameters.out, settings, baseline)
    return Summary(artifact, facts={"Lines": f"{translations.lines:,}"}, output=describe(artifact))
