"""The interface of the `kenlm` module. A program changes only its import:

    from mtflows import kenlm

For a library that imports `kenlm` itself, put this line before that library's import:

    import sys, mtflows.kenlm; sys.modules["kenlm"] = mtflows.kenlm
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mtcore.models.lm.binary.model import as_bytes, new_state
from mtcore.models.lm.binary.stepping import FullScore, State, Stepping
from mtcore.models.lm.opening import File, open_model
from storage.errors import MtflowsError
from storage.fs import files

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
]

FullScoreReturn = FullScore
_NO_HISTORY = new_state()


class LoadMethod:
    LAZY, POPULATE_OR_LAZY, POPULATE_OR_READ, READ, PARALLEL_READ = range(5)


class ARPALoadComplain:
    ALL, EXPENSIVE, NONE = range(3)


@dataclass(slots=True)
class Config:
    """No setting changes anything here: a model is always mapped, and read as it is used."""

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


class Model(Stepping):
    """An ARPA file, a KenLM binary file, or the folder of a model that mtflows made.

    Libraries save a model by copying its `path`, so that of a folder is a binary file made from it.
    """

    def __init__(self, path: str | bytes | os.PathLike[Any], config: Config | None = None) -> None:
        self._url = files.absolute(os.fsdecode(path))
        try:
            model = open_model(self._url)
            if isinstance(model, File):
                self._binary, file = model.binary, model.url
            else:
                self._binary = model.as_file()
                file = self._binary.path or self._url
        except MtflowsError as error:
            raise OSError(f"Cannot read model '{os.fsdecode(path)}' ({error})") from error
        self.path = os.fsencode(file)

    @property
    def order(self) -> int:
        return self._binary.order

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of the words, after <s> with `bos`, and of </s> with `eos`."""
        model = self._binary
        text = np.frombuffer(as_bytes(sentence) + (b" </s>" if eos else b""), np.uint8)
        before = model.begin if bos else _NO_HISTORY
        return model.score_text(model.data, model.levels, before, text, new_state())

    def perplexity(self, sentence: str | bytes) -> float:
        return 10.0 ** (-self.score(sentence) / (len(as_bytes(sentence).split()) + 1))

    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """Each word's log10 probability, the length of its n-gram, and whether it is unknown."""
        model = self._binary
        state = model.begin.copy() if bos else new_state()
        for word in map(model.ids.__getitem__, as_bytes(sentence).split()):
            yield *model.advance(model.data, model.levels, state, word, state), not word
        if eos:
            yield *model.advance(model.data, model.levels, state, model.ids["</s>"], state), False

    def __contains__(self, word: str | bytes) -> bool:
        return self._binary.ids[word] != 0

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._url,)


class LanguageModel(Model):
    """An older name of `Model`."""
