"""The parameters of `evaluate`."""

from typing import Literal

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs, Url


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
