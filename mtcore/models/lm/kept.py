"""The exports of a binary file that `import` kept as it was."""

from collections.abc import Iterator

import numpy as np

from mtcore.models.lm.binary.listing import check_listable
from mtcore.models.lm.binary.model import KEPT_VERSION
from mtcore.models.lm.opening import kept_file
from storage.artifacts.artifact import Artifact


def _arpa_text(artifact: Artifact) -> None:
    """Only says why there is none."""
    check_listable(kept_file(artifact).binary)


def _kenlm_file(artifact: Artifact) -> Iterator[np.ndarray]:
    yield kept_file(artifact).binary.data


VERSION = KEPT_VERSION
EXPORTS = {"arpa": _arpa_text, "kenlm": _kenlm_file}
