"""The parameters of `grammar`."""

from pydantic import Field

from flows.parameters.base import FlowParameters, Inputs


class Parameters(FlowParameters):
    """Estimate a markovized probabilistic context-free grammar from a treebank."""

    input: Inputs = Field(title="Treebank", description="Penn Treebank brackets, in any layout.")
    vertical: int = Field(
        2, ge=1, le=4, description="Labels in a symbol: 1 for its own, 2 for its parent's too."
    )
    horizontal: int = Field(1, ge=0, le=4, description="Earlier siblings that a rule remembers.")


EXAMPLE = "mtflows grammar --input train.ptb --out runs/grammar"
