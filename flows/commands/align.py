"""The `align` flow."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from flows.cli.summary import Summary
from flows.flags.base import PairParameters
from mtcore.models.align.settings import (
    AlignSettings,
    Linking,
    Symmetrization,
)

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(PairParameters):
    """Train a word alignment model on parallel text, and link the words of each pair."""

    raw: bool = Field(
        False,
        title="Raw text",
        description="Cut the text into tokens first. The model then takes raw text too.",
    )
    symmetrize: Symmetrization = Field(
        Linking.symmetrization,
        title="Symmetrization",
        description="How the two directions become one set of links.",
    )
    threshold: float = Field(
        Linking.threshold,
        gt=0,
        lt=1,
        title="Threshold",
        description="The least posterior of a link. A higher one gives fewer and surer links.",
    )
    ibm1_iterations: int = Field(
        AlignSettings.ibm1_iterations,
        ge=1,
        le=50,
        title="IBM Model 1 iterations",
        description="The first iterations, which learn only the lexicon.",
    )
    hmm_iterations: int = Field(
        AlignSettings.hmm_iterations,
        ge=1,
        le=50,
        title="HMM iterations",
        description="The later iterations, which learn word order too.",
    )
    tables: Literal["auto", "local", "served"] = Field(
        "auto",
        title="Tables",
        description="Whether each worker reads the lexicon itself, or asks the worker that "
        "serves it. auto serves a lexicon that is too large for one worker.",
    )


EXAMPLE = "mtflows align --source train.de --target train.en --out runs/align"


log = logging.getLogger("mtflows")


def run(parameters: Parameters, engine: Engine) -> Summary:
    from mtcore.corpus.encoded import encode
    from mtcore.corpus.preparing import choose_workers
    from mtcore.models.align.settings import MAX_LENGTH, MAX_TRAINING_LENGTH, AlignSettings, Linking
    from mtcore.models.align.train.raw import align_raw, looks_raw
    from mtcore.models.align.train.training import align_corpus

    if parameters.tables == "served":
        engine.use_processes()
    if parameters.raw:
        choose_workers(engine, parameters.corpus_inputs)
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
