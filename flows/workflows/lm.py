"""The `lm` flow."""

from flows.cli.summary import Summary
from flows.parameters.lm import Parameters
from mtcore.corpus.encoded import encode
from mtcore.corpus.reading.records import lines_of, scan_documents
from mtcore.corpus.text import scan
from mtcore.lm.estimate.training import open_counts_for, train_from_counts, train_lm
from mtcore.lm.settings import LmSettings
from mtcore.mapreduce.engine import Engine
from storage.artifacts.artifact import Artifact


def run(parameters: Parameters, engine: Engine) -> Summary:

    out, encoding = parameters.out, parameters.encoding
    settings = LmSettings(
        parameters.order,
        parameters.smoothing,
        tuple(parameters.prune),
        parameters.prune_entropy,
        units=parameters.units or "words",
    )
    vocabulary = scan(engine, parameters.vocabulary, encoding) if parameters.vocabulary else None
    if parameters.counts:
        counts = open_counts_for(engine, parameters.counts, out, settings.order, encoding)
        return summary(train_from_counts(engine, counts, out, settings, vocabulary), {})
    documents = scan_documents(engine, parameters.input, encoding, parameters.text_field)
    corpus = encode(engine, lines_of(engine, documents, parameters.cutting()))
    return summary(train_lm(engine, corpus, out, settings, vocabulary), {})


def summary(model: Artifact, facts: dict[str, str]) -> Summary:
    sizes = enumerate(model.statistics["ngrams"], 1)
    facts = facts | {f"{order}-grams": f"{size:,}" for order, size in sizes}
    return Summary(model, facts=facts, next_command=["mtflows", "score", "--model", model.url])
