"""The `perplexity` flow."""

from flows.cli.summary import Summary
from flows.parameters.perplexity import Parameters
from mtcore.corpus.reading.records import scan_documents
from mtcore.lm.filtering import BUCKETS, Selection, score_documents
from mtcore.lm.opening import File, is_binary, open_model, stored_folder
from mtcore.lm.query.perplexity import Perplexity
from mtcore.mapreduce.engine import Engine
from storage.fs import files


def run(parameters: Parameters, engine: Engine) -> Summary:
    out, field = parameters.out, parameters.text_field
    model = open_model(parameters.model)
    cutting = parameters.cutting(model.units)
    documents = scan_documents(engine, parameters.input, parameters.encoding, field)
    if isinstance(model, File) and not engine.in_process and not is_binary(model.url):
        # The cache of ARPA files is this machine's own, and filling it heeds no limit of memory.
        model = stored_folder(engine, model, files.join(out, "model"))
    selection = Selection(parameters.min_perplexity, parameters.max_perplexity, parameters.buckets)
    scored = score_documents(engine, model, documents, out, selection, cutting)

    statistics, noun = scored.statistics, "Documents" if field else "Lines"
    sums = Perplexity(**statistics["sums"])
    facts, command = sums.facts(), ["mtflows", "export", out]
    if selection.has_limits:
        total = statistics.get("documents", sums.sentences)
        facts[f"{noun} kept"] = f"{statistics['lines_written']:,} of {total:,}"
    if selection.buckets:
        low, high = (f"{bound:,.1f}" for bound in statistics["bounds"])
        spans = f"up to {low}", f"{low} to {high}", f"above {high}"
        for name, span in zip(BUCKETS, spans, strict=True):
            count = scored.part(name).statistics["lines_written"]
            facts[f"{noun} in the {name}"] = f"{count:,}, of perplexity {span}"
        command += ["--part", BUCKETS[0]]
    return Summary(scored, facts=facts, next_command=command)
