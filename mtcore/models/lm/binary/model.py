"""A binary file as a model to score with."""

import functools
import mmap
import os
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from mtcore.corpus.vocabulary import split_tokens
from mtcore.kernels.packing import NO_WORD
from mtcore.models.lm.binary import scoring
from mtcore.models.lm.binary.layout import read_layout
from mtcore.models.lm.query.sentences import Totals, add_up, mark_sentences
from mtcore.models.lm.settings import MAX_ORDER
from mtcore.models.lm.store.tree import BEGIN, END, LOG_ZERO, UNKNOWN
from storage.columns import Ragged
from storage.errors import InputError
from storage.fs import files

# The artifact in which `import` keeps a file whose n-grams cannot be listed.
KEPT_KIND, KEPT_VERSION, KEPT_FILE = "kenlm", 1, "model.binary"

_EMPTY_STATE = np.zeros(MAX_ORDER + 1, np.int64)
new_state = _EMPTY_STATE.copy
_MOST_REMEMBERED_WORDS = 1_000_000
_LARGEST_SCORE = 1e5


class BinaryModel:
    """`name` is the file as its user knows it. Scoring a batch takes the calls of `Scorer`.

    As in a stored model, tokens start with UNKNOWN, BEGIN and END. The others are ids plus END.
    """

    fits = True

    def __init__(self, contents: mmap.mmap | np.ndarray, name: str) -> None:
        self.name = name
        self.path: str | None = None
        self.stamp = 0  # tells the file from others that had its path
        self.data = _read_only(np.frombuffer(contents, np.uint8))
        self.layout = read_layout(self.data, name)
        self.levels = self.layout.levels
        self.ngrams = self.layout.ngrams
        self.order = len(self.ngrams)
        self.ids = _Ids(self.data, self.levels)

    @staticmethod
    def map(path: str, name: str) -> "BinaryModel":
        """Processes that map one file share its memory."""
        with files.naming("read", name), open(path, "rb") as file:
            model = BinaryModel(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), name)
            model.path, model.stamp = path, os.fstat(file.fileno()).st_ctime_ns
        return model

    @functools.cached_property
    def words(self) -> Ragged:
        """By id."""
        if not self.layout.has_words:
            raise InputError(
                f"{self.name} was built without its words (build_binary -v), so it can only score "
                "text. For anything else, give the ARPA file that it was built from."
            )
        text = self.data[self.layout.size :].tobytes()
        words = text.split(b"\0", self.layout.words)[: self.layout.words]
        return Ragged.of_bytes(words)

    @functools.cached_property
    def begin(self) -> np.ndarray:
        """The state after <s>."""
        state = new_state()
        scoring.advance(self.data, self.levels, state, self.ids["<s>"], state)
        state[0] = min(self.order - 1, 1)
        return state

    @functools.cached_property
    def score_word(self) -> Callable[..., float]:
        return _direct(scoring.score_word, self.data, self.levels, new_state(), 0, new_state())

    @functools.cached_property
    def advance(self) -> Callable[..., tuple[float, int]]:
        return _direct(scoring.advance, self.data, self.levels, new_state(), 0, new_state())

    @functools.cached_property
    def score_text(self) -> Callable[..., float]:
        text = np.frombuffer(b"", np.uint8)
        return _direct(scoring.score_text, self.data, self.levels, new_state(), text, new_state())

    def mark(self, lines: Ragged, bos: bool = True, eos: bool = True) -> np.ndarray:
        words, offsets = split_tokens(lines)
        ids = _find(self.data, self.levels, words)
        tokens = ids + np.int32(END)
        for word, token in ("</s>", END), ("<s>", BEGIN), ("<unk>", UNKNOWN):
            tokens[ids == self.ids[word]] = token
        return mark_sentences(tokens, offsets, bos, eos)

    def score_tokens(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ids = tokens - np.int32(END)
        for token, word in self._special_ids.items():
            ids[tokens == token] = word
        scores, lengths = np.zeros(len(ids), np.float32), np.zeros(len(ids), np.uint8)
        scoring.score_ids(self.data, self.levels, ids, self.begin, new_state(), scores, lengths)
        scores[scores == -np.inf] = LOG_ZERO
        if not (np.abs(scores) < _LARGEST_SCORE).all():
            raise InputError(f"{self.name} is damaged: it has impossible weights. Get a new copy.")
        return scores, lengths

    def score_lines(self, lines: Ragged, bos: bool = True, eos: bool = True) -> Totals:
        tokens = self.mark(lines, bos, eos)
        return add_up(tokens, self.score_tokens(tokens)[0], lines.rows)

    def distribution(self, history: np.ndarray) -> np.ndarray:
        """The log10 probability of each id after these tokens."""
        state, scores = new_state(), np.empty(self.layout.words)
        for token in history.tolist():
            if token == BEGIN:
                state[:] = self.begin
            else:
                word = self._special_ids.get(token, token - END)
                self.score_word(self.data, self.levels, state, word, state)
        scoring.score_vocabulary(self.data, self.levels, state, new_state(), scores)
        return scores

    @functools.cached_property
    def _special_ids(self) -> dict[int, int]:
        return {NO_WORD: scoring.BREAK, UNKNOWN: 0, BEGIN: scoring.START, END: self.ids["</s>"]}


class _Ids(dict[str | bytes, int]):
    """The id of any word. A dictionary finds it again quicker than a kernel can be called."""

    def __init__(self, data: np.ndarray, levels: np.ndarray) -> None:
        self._data, self._levels = data, levels

    def __missing__(self, word: str | bytes) -> int:
        if len(self) >= _MOST_REMEMBERED_WORDS:
            self.clear()
        text = np.frombuffer(as_bytes(word), np.uint8)
        found = self[word] = int(scoring.word_id(self._data, self._levels, text))
        return found


def as_bytes(text: str | bytes) -> bytes:
    if isinstance(text, str):
        return text.encode()
    if isinstance(text, bytes):
        return text
    raise TypeError(f"Give a string or bytes, not {type(text).__name__}.")


def _find(data: np.ndarray, levels: np.ndarray, words: Ragged) -> np.ndarray:
    ids = np.empty(words.rows, np.int32)
    scoring.find_words(data, levels, Ragged(_read_only(words.data), words.offsets), ids)
    return ids


def _read_only(array: np.ndarray) -> np.ndarray:
    """A kernel is compiled once for arrays that can change, and once for those that cannot."""
    array = array.view()
    array.flags.writeable = False
    return array


def _direct(kernel: Any, *example: Any) -> Callable[..., Any]:
    """A kernel's machine code for arguments like these, without the cost of finding their types."""
    if numba.config.DISABLE_JIT:
        return kernel
    return kernel.compile(tuple(map(numba.typeof, example)))
