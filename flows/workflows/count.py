"""The `count` flow."""

from flows.cli.summary import Summary
from flows.parameters.count import Parameters
from mtcore.corpus.encoded import encode
from mtcore.corpus.reading.records import lines_of, scan_documents
from mtcore.corpus.text import Text
from mtcore.count.counting import count_ngrams
from mtcore.count.counts import Counts
from mtcore.count.merging import add_to_counts
from mtcore.count.phrases import count_phrases
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:
    counts = _count(parameters, engine)
    statistics = counts.artifact.statistics
    facts = {"Words": f"{statistics['words']:,}"}
    if parameters.phrases:
        facts["Phrases"] = f"{len(counts):,}"
    else:
        facts |= {f"{n}-grams": f"{size:,}" for n, size in enumerate(statistics["ngrams"], 1)}
    top = counts.most_common(parameters.top) if parameters.top else []
    return Summary(
        counts.artifact,
        facts=facts,
        next_command=["mtflows", "export", parameters.out, "--top", "20"],
        output="".join(f"{ngram}\t{count}\n" for ngram, count in top),
    )


def _count(parameters: Parameters, engine: Engine) -> "Counts":

    cutting = parameters.cutting()

    def read(urls: list[str], field: str | None = parameters.text_field) -> Text:
        return lines_of(engine, scan_documents(engine, urls, parameters.encoding, field), cutting)

    out, order, least = parameters.out, parameters.order, parameters.min_count
    markers = parameters.sentence_markers
    if parameters.counts:
        corpus = encode(engine, read(parameters.input)) if parameters.input else None
        saved, encoding = parameters.counts, parameters.encoding
        return add_to_counts(engine, saved, corpus, out, order, least, markers, encoding)
    if parameters.phrases:
        phrases = read(parameters.phrases, None)
        return count_phrases(engine, read(parameters.input), phrases, out, least, markers)
    corpus = encode(engine, read(parameters.input))
    return count_ngrams(engine, corpus, out, order or 1, least, markers)
