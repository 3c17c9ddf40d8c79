"""The `parse` flow."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import FlowParameters, Inputs, Url

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(FlowParameters):
    """Find the likeliest tree for each line of tokenized text."""

    model: Url = Field(title="Grammar", description="The result of `grammar`.")
    input: Inputs = Field(title="Text", description="Tokenized text, one sentence a line.")
    max_length: int = Field(
        100, ge=1, le=250, description="A sentence of more words is parsed in pieces."
    )
    scores: bool = Field(False, description="Add a tab and each tree's log10 probability.")


EXAMPLE = "mtflows parse --model runs/grammar --input sentences.txt --out runs/trees"


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.text import scan
    from mtcore.toolkit.parse.grammar import KIND, VERSION
    from mtcore.toolkit.parse.parsing import parse_text
    from storage.artifacts.artifact import Artifact

    grammar = Artifact.open(parameters.model, KIND, VERSION)
    text = scan(engine, parameters.input, parameters.encoding)
    trees = parse_text(
        engine, grammar, text, parameters.out, parameters.max_length, parameters.scores
    )
    facts = {
        "Sentences": f"{trees.statistics['sentences']:,}",
        "Too long, so parsed in pieces": f"{trees.statistics['long_sentences']:,}",
        "With no full parse": f"{trees.statistics['fragmented_sentences']:,}",
    }
    return Summary(trees, facts=facts, next_command=["mtflows", "export", trees.url])
