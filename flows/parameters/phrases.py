"""The parameters of `phrases`."""

from typing import Literal

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs


class Parameters(FlowParameters):
    """Extract and score a phrase table, with reordering scores, from word-linked parallel text."""

    source: Inputs = Field(title="Source text", description="Tokenized, a sentence a line.")
    target: Inputs = Field(title="Target text", description="Its translation, line for line.")
    links: Inputs = Field(
        title="Word links", description="Pharaoh links (0-0 1-2, source first), or align's --out."
    )
    max_length: int = Field(
        7, ge=1, le=20, title="Longest phrase", description="Words on either side of a pair."
    )
    smoothing: Literal["none", "good-turing", "kneser-ney"] = Field(
        "good-turing", title="Smoothing", description="How rare pairs are discounted."
    )
    reordering: Literal["word", "hierarchical"] = Field(
        "word",
        title="Reordering",
        description="Whether a pair's orientation is against single links or whole blocks.",
    )
    limit: int = Field(
        0,
        ge=0,
        title="Translations",
        description="Keep this many for each source phrase, the most frequent. 0 keeps all.",
    )
    count_bins: bool = Field(
        False, title="Count bins", description="Add scores that tell how rare each pair is."
    )


EXAMPLE = (
    "mtflows phrases --source train.de --target train.en --links runs/align --out runs/phrases"
)
