"""Cuts lines into units other than words: characters, or SentencePiece's pieces."""

import functools
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xxhash

from storage.columns import Ragged
from storage.errors import InputError, MtflowsError
from storage.fs import files
from storage.jit import leaf

SPACE = "▁"  # stands for the space between two words, as in SentencePiece
_SPACE_TOKEN = np.frombuffer(f"{SPACE} ".encode(), np.uint8).copy()
_BLANK, _TAB, _RETURN = b" \t\r"

# What CCNet did to the text of its models, apart from case, accents and digits. The full-width
# digit that its table also lists is a 0 by then.
_PLAIN_PUNCTUATION = {
    '"': "„”“«»」「《》",
    ",": "，、",
    "'": "´’",
    ":": "∶：",
    "-": "–━►",
    "": "".join(map(chr, [*range(32), *range(127, 160)])),
    **dict(zip(".?!();~<>[]%", "。？！（）；～〈〉【】％", strict=True)),
    " - ": "—",
    ". ": "．",
    "...": "…",
}


@dataclass(frozen=True)
class Cutting:
    """With no field set, the text is tokenized already."""

    characters: bool = False
    pieces: bytes = field(default=b"", repr=False)  # a SentencePiece model
    ccnet: bool = False

    @staticmethod
    def of(units: str, sentencepiece: str | None = None, ccnet: bool = False) -> "Cutting":
        if not sentencepiece:
            return Cutting(units == "characters", b"", ccnet)
        with files.naming("read", sentencepiece):
            pieces = files.read_bytes(sentencepiece)
        try:
            _processor(pieces).encode("")
        except RuntimeError:
            raise InputError(
                f"{sentencepiece} is not a SentencePiece model. Give the file that spm_train "
                "wrote, whose name ends in .model."
            ) from None
        return Cutting(False, pieces, ccnet)

    @property
    def parameters(self) -> dict[str, Any]:
        """Those that are set, for a manifest."""
        pieces = self.pieces and xxhash.xxh3_128_hexdigest(self.pieces)
        named = {"characters": self.characters, "sentencepiece": pieces, "ccnet": self.ccnet}
        return {name: value for name, value in named.items() if value}

    def cut(self, lines: Ragged) -> Ragged:
        """The lines, with a space between each two units."""
        if self.ccnet:
            lines = Ragged.of_strings(map(normalize_as_ccnet, lines.to_strings()))
        if self.pieces:
            cut = _processor(self.pieces).encode(lines.to_strings(), out_type=str, num_threads=1)
            return Ragged.of_strings(map(" ".join, cut))
        return cut_characters(lines) if self.characters else lines


def cut_characters(lines: Ragged) -> Ragged:
    """Each code point is a token. Spaces between words are one SPACE, and those around go."""
    room = 2 * len(lines.data) + np.count_nonzero(lines.data <= _BLANK) * len(_SPACE_TOKEN)
    cut = Ragged(np.empty(room, np.uint8), np.zeros(lines.rows + 1, np.int64))
    _cut_characters(lines, _SPACE_TOKEN, cut)
    return Ragged(cut.data[: cut.offsets[-1]], cut.offsets)


def normalize_as_ccnet(line: str) -> str:
    """Lower case, no accents, 0 for each digit, and ASCII punctuation (Wenzek et al. 2020)."""
    line = re.sub(r"\d", "0", unicodedata.normalize("NFD", line.strip().lower()))
    return line.translate(_ccnet_table())


@functools.cache
def _ccnet_table() -> dict[int, str]:
    marks = (code for code in range(0x110000) if unicodedata.category(chr(code)) == "Mn")
    plain = {ord(old): new for new, olds in _PLAIN_PUNCTUATION.items() for old in olds}
    return dict.fromkeys(marks, "") | plain


@functools.lru_cache(maxsize=2)
def _processor(model: bytes) -> Any:
    try:
        import sentencepiece
    except ImportError:
        raise MtflowsError(
            "--sentencepiece needs one more package: pip install sentencepiece"
        ) from None
    return sentencepiece.SentencePieceProcessor(model_proto=model)


@leaf
def _cut_characters(lines: Ragged, space: np.ndarray, cut: Ragged) -> None:
    size = 0
    for line in range(len(lines.offsets) - 1):
        start, apart = size, False
        for at in range(lines.offsets[line], lines.offsets[line + 1]):
            byte = lines.data[at]
            if (byte == _BLANK) | (byte == _TAB) | (byte == _RETURN):
                apart = True
                continue
            # In UTF-8, a byte of the form 10xxxxxx continues a character.
            if size > start and byte >> 6 != 2:
                cut.data[size] = _BLANK
                size += 1
                for index in range(len(space) if apart else 0):
                    cut.data[size] = space[index]
                    size += 1
            cut.data[size] = byte
            size, apart = size + 1, False
        cut.offsets[line + 1] = size
