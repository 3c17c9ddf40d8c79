"""The `grammar` flow."""

from flows.cli.summary import Summary
from flows.parameters.grammar import Parameters
from mtcore.corpus.text import scan
from mtcore.mapreduce.engine import Engine
from mtcore.parse.training import train_grammar


def run(parameters: Parameters, engine: Engine) -> Summary:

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
