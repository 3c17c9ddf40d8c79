"""The `parse` flow."""

from flows.cli.summary import Summary
from flows.parameters.parse import Parameters
from mtcore.corpus.text import scan
from mtcore.mapreduce.engine import Engine
from mtcore.parse.grammar import KIND, VERSION
from mtcore.parse.parsing import parse_text
from storage.artifacts.artifact import Artifact


def run(parameters: Parameters, engine: Engine) -> Summary:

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
