"""The `grammar` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Estimate a markovized probabilistic context-free grammar from a treebank."""

    input: Inputs = Field(title="Treebank", description="Penn Treebank brackets, in any layout.")
    vertical: int = Field(
        2, ge=1, le=4, description="Labels in a symbol: 1 for its own, 2 for its parent's too."
    )
    horizontal: int = Field(1, ge=0, le=4, description="Earlier siblings that a rule remembers.")


EXAMPLE = "mtflows grammar --input train.ptb --out runs/grammar"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.toolkit.parse.training import train_grammar

    text = scan(engine, parameters.input, parameters.encoding)
    grammar = train_grammar(
        engine, text, parameters.out, parameters.vertical, parameters.horizontal
    )
    facts = {
        name.replace("_", " ").capitalize(): f"{grammar.statistics[name]:,}"
        for name in ("trees", "tokens", "rules", "lexical_rules")
    }
    command = ["mtflows", "parse", "--model", grammar.url, "--input", "TEXT", "--out", "TREES"]
    return Summary(grammar, facts=facts, next_command=command)
