"""The `align` flow."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from flows.parameters import PairParameters
from flows.summary import Summary
from mtcore.align.settings import (
    MAX_LENGTH,
    MAX_TRAINING_LENGTH,
    AlignSettings,
    Linking,
    Symmetrization,
)

if TYPE_CHECKING:
    from mtcore.mapreduce.engine import Engine


class Parameters(PairParameters):
    """Train a word alignment model on tokenized parallel text, and link the words of each pair."""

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


def run(parameters: Parameters, engine: "Engine") -> Summary:
    from mtcore.align.training import align_corpus
    from mtcore.corpus.encoded import encode

    if parameters.tables == "served":
        engine.use_processes()
    source, target = (encode(engine, side) for side in parameters.scan(engine))
    settings = AlignSettings(
        Linking(parameters.symmetrize, parameters.threshold),
        parameters.ibm1_iterations,
        parameters.hmm_iterations,
        parameters.tables,
    )
    artifact = align_corpus(engine, source, target, parameters.out, settings)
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
