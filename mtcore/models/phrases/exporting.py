"""A phrase table as Moses's text tables."""

import logging
import re
from collections.abc import Iterator, Sequence

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from mtcore.models.align.links.pharaoh import format_links
from mtcore.models.phrases.numerals import format_numbers
from mtcore.models.phrases.table import VERSION, PhraseTable
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, Rows, concatenate, take
from storage.errors import UsageError

__all__ = ["EXPORTS", "VERSION", "entries", "escape"]

SCORE_DIGITS = 6
COUNT_DIGITS = 9
_BATCH_ROWS = 1 << 16
_BRACKETED = re.compile(rb"(?<![^ \t\n])\[([^ \t\n]*)\](?![^ \t\n])")


def escape(text: bytes) -> bytes:
    """Moses reads `|` as the end of a factor or a field, and `[word]` as a non-terminal."""
    text = text.replace(b"|", b"&#124;")
    return _BRACKETED.sub(rb"&#91;\1&#93;", text) if b"[" in text else text


class _Writer:
    def __init__(self, artifact: Artifact) -> None:
        self.table = PhraseTable.open(artifact)
        self.source, self.target = _escaped(self.table.source), _escaped(self.table.target)

    def phrases(self, rows: Rows) -> list[Ragged]:
        source = self.source.decode(self.table.packing.unpack_rows(rows["key"]))
        return [source, self.target.decode(rows["target"])]

    def phrase_lines(self, rows: Rows) -> np.ndarray:
        fields = [
            *self.phrases(rows),
            _probabilities(rows["scores"]),
            format_links(rows["links"]),
            format_numbers(rows["counts"], COUNT_DIGITS),
        ]
        return _join_fields(fields, b" ||| |||\n")

    def reordering_lines(self, rows: Rows) -> np.ndarray:
        # An imported pair that its reordering table lacked has zeros, and is left out again.
        rows = take(rows, rows["reordering"].any(axis=1))
        return _join_fields([*self.phrases(rows), _probabilities(rows["reordering"])], b"\n")


def _escaped(vocabulary: Vocabulary) -> Vocabulary:
    """For decoding ids only: escaped words may be out of order."""
    if not np.isin(vocabulary.words.data, list(b"|[")).any():
        return vocabulary
    words = Ragged.of_bytes(map(escape, vocabulary.words.to_bytes()))
    if len(words.data) != len(vocabulary.words.data):
        logging.getLogger("mtflows").info(
            "Moses's tables can't hold | or [word], so they are written &#124; and &#91;word&#93;."
        )
    return Vocabulary(words, vocabulary.counts)


def _probabilities(logs: np.ndarray) -> Ragged:
    return format_numbers(np.exp(logs, dtype=np.float64), SCORE_DIGITS)


def _join_fields(fields: Sequence[Ragged], end: bytes) -> np.ndarray:
    lines = fields[0].rows
    separator = len(fields) * lines
    pieces = np.full((lines, 2 * len(fields)), separator)
    pieces[:, ::2] = np.arange(separator).reshape(len(fields), lines).T
    pieces[:, -1] = separator + 1
    return take(concatenate([*fields, Ragged.of_bytes([b" ||| ", end])]), pieces.ravel()).data


def export_phrases(artifact: Artifact) -> Iterator[np.ndarray]:
    writer = _Writer(artifact)
    columns = ["key", "target", "scores", "links", "counts"]
    return map(writer.phrase_lines, writer.table.table.scan(columns, _BATCH_ROWS))


def export_reordering(artifact: Artifact) -> Iterator[np.ndarray]:
    writer = _Writer(artifact)
    if writer.table.reordering == "none":
        raise UsageError(f"{artifact.url} was imported without a reordering table, so it has none.")
    columns = ["key", "target", "reordering"]
    return map(writer.reordering_lines, writer.table.table.scan(columns, _BATCH_ROWS))


def entries(artifact: Artifact, key: str) -> list[str]:
    """The lines of the phrase table for one source phrase."""
    writer = _Writer(artifact)
    rows = writer.table.table.lookup(writer.table.key_of(key)).rows
    return writer.phrase_lines(rows).tobytes().decode().split("\n")[:-1]


EXPORTS = {"phrase-table": export_phrases, "reordering": export_reordering}
