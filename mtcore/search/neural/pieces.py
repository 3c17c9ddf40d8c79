"""Cuts text into a neural model's subword pieces, and finds each piece's place in the text."""

import re
from collections.abc import Callable, Sequence

from mtcore.text.segment import Span

WORD_START = "▁"
_CHUNK = re.compile(r"\S+")

Cutter = Callable[[str], list[str]]


def cutter_of(name: str, data: bytes) -> Cutter:
    """From the file of this name, which is a SentencePiece model or else a tokenizer.json."""
    if name.endswith(".json"):
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_str(data.decode())
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # so that "</s>" in a user's text stays text
        return lambda text: tokenizer.encode(text, add_special_tokens=False).tokens
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_proto=data)
    return lambda text: processor.encode(text, out_type=str)


def placed(text: str, cut: Cutter) -> tuple[list[str], list[int]]:
    """The pieces of a text, and a character of the text that each one holds."""
    pieces, places = [], []
    for chunk in _CHUNK.finditer(text):
        at = chunk.start()
        for piece in cut(chunk[0]):
            pieces.append(piece)
            places.append(min(at, chunk.end() - 1))  # Normalization may have made it longer.
            at += len(piece.lstrip(WORD_START))
    return pieces, places


def joined(pieces: Sequence[str]) -> tuple[str, list[Span]]:
    """The text of some pieces, which may start with a space, and each one's characters in it."""
    spans, stop = [], 0
    for piece in pieces:
        start, stop = stop + piece.startswith(WORD_START), stop + len(piece)
        spans.append((start, stop))
    return "".join(pieces).replace(WORD_START, " "), spans
