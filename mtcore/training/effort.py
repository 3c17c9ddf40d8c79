"""The models that `--effort high` adds to a system."""

import functools

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import text_of_stream
from mtcore.mapreduce.engine import Engine
from mtcore.models.bilingual.descent import NetworkSettings
from mtcore.models.bilingual.linked import LinkedCorpus
from mtcore.models.bilingual.training import (
    one_blas_thread,
    train_network,
    write_operations,
)
from mtcore.models.lm.estimate.training import train_lm
from mtcore.models.lm.settings import LmSettings
from mtcore.search.features import operations
from storage.artifacts.artifact import Artifact
from storage.fs import files

OPERATIONS_LM = LmSettings(order=5, prune=(0, 0, 0, 1))
# The two joint models are regularized differently, so that they err less alike.
NETWORKS = {
    "joint": NetworkSettings(),
    "lexical": NetworkSettings(),
    "backward": NetworkSettings(embedding_rate=0.025, output_rate=0.01, dropout=0.2),
}


def train_more_models(
    engine: Engine, corpus: LinkedCorpus, folder: str
) -> tuple[dict[str, Artifact], dict[str, Artifact]]:
    """The system's new parts, and the other stages that led to them."""
    parts: dict[str, Artifact] = {}

    def train(task: str) -> None:
        parts[task] = train_network(engine, corpus, task, files.join(folder, task), NETWORKS[task])

    listed = write_operations(engine, corpus, files.join(folder, "operation-tokens"))
    text, url = encode(engine, text_of_stream(listed.text)), files.join(folder, "operation-lm")
    parts[operations.PART] = train_lm(engine, text, url, OPERATIONS_LM)
    with one_blas_thread():
        engine.side_by_side(*(functools.partial(train, task) for task in NETWORKS))
    return dict(sorted(parts.items())), {"operation-tokens": listed}
