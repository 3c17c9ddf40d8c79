"""The `naive-bayes` flow."""

from flows.cli.summary import Summary
from flows.parameters.naive_bayes import Parameters
from mtcore.corpus.text import scan
from mtcore.learn.naive_bayes import train_naive_bayes
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

    text = scan(engine, parameters.input, parameters.encoding)
    model = train_naive_bayes(engine, text, parameters.out, parameters.variant, parameters.alpha)
    facts = {
        name.title(): f"{model.statistics[name]:,}" for name in ("documents", "labels", "words")
    }
    return Summary(model, facts=facts, next_command=["mtflows", "predict", "--model", model.url])
