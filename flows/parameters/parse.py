"""The parameters of `parse`."""

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs, Url


class Parameters(FlowParameters):
    """Find the likeliest tree for each line of tokenized text."""

    model: Url = Field(title="Grammar", description="The result of `grammar`.")
    input: Inputs = Field(title="Text", description="Tokenized text, one sentence a line.")
    max_length: int = Field(
        100, ge=1, le=250, description="A sentence of more words is parsed in pieces."
    )
    scores: bool = Field(False, description="Add a tab and each tree's log10 probability.")


EXAMPLE = "mtflows parse --model runs/grammar --input sentences.txt --out runs/trees"
