"""The `align` flow."""

import logging

from flows.cli.summary import Summary
from flows.parameters.align import Parameters
from mtcore.align.settings import (
    MAX_LENGTH,
    MAX_TRAINING_LENGTH,
    AlignSettings,
    Linking,
)
from mtcore.align.train.raw import align_raw, looks_raw
from mtcore.align.train.training import align_corpus
from mtcore.corpus.encoded import encode
from mtcore.corpus.preparing import choose_workers
from mtcore.mapreduce.engine import Engine

log = logging.getLogger("mtflows")


def run(parameters: Parameters, engine: Engine) -> Summary:
    if parameters.tables == "served":
        engine.use_processes()
    if parameters.raw:
        choose_workers(engine, parameters.source + parameters.target + parameters.bitext)
    source, target, languages, *_ = parameters.read(engine, tagged=parameters.raw)
    settings = AlignSettings(
        Linking(parameters.symmetrize, parameters.threshold),
        parameters.ibm1_iterations,
        parameters.hmm_iterations,
        parameters.tables,
    )
    if parameters.raw:
        artifact = align_raw(engine, [source, target], languages, parameters.out, settings)
    else:
        if raw := next(filter(looks_raw, (source, target)), None):
            log.warning(
                "%s looks like raw text, but is taken as tokens with spaces between them, so "
                "punctuation will stick to words. Give --raw to have it tokenized.",
                raw.name,
            )
        corpora = encode(engine, source), encode(engine, target)
        artifact = align_corpus(engine, *corpora, parameters.out, settings)
    counted = {
        "Sentence pairs": "pairs",
        "Left out, with an empty side": "empty_pairs",
        f"Not trained on, over {MAX_TRAINING_LENGTH} words": "long_pairs",
        f"Not linked, over {MAX_LENGTH:,} words": "unaligned_pairs",
        "Links": "links",
    }
    statistics = artifact.statistics
    facts = {label: f"{statistics[name]:,}" for label, name in counted.items() if statistics[name]}
    facts["Log-likelihood a word"] = " ".join(f"{x:.3f}" for x in statistics["log_likelihoods"])
    return Summary(artifact, facts=facts, next_command=["mtflows", "export", parameters.out])
