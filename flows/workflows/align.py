"""The `align` flow."""

from flows.cli.summary import Summary
from flows.parameters.align import Parameters
from mtcore.align.settings import (
    MAX_LENGTH,
    MAX_TRAINING_LENGTH,
    AlignSettings,
    Linking,
)
from mtcore.align.train.training import align_corpus
from mtcore.corpus.encoded import encode
from mtcore.mapreduce.engine import Engine


def run(parameters: Parameters, engine: Engine) -> Summary:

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
