"""An alignment as text: Pharaoh links, a lexicon, or a shortlist for Marian."""

from collections.abc import Iterator

import numpy as np

from mtcore.inputs.lines import join_lines
from mtcore.models.align.links import symmetrize as heuristics
from mtcore.models.align.links.pharaoh import format_links
from mtcore.models.align.model.dictionary import Dictionary
from mtcore.models.align.model.kinds import VERSION
from mtcore.models.align.model.stored import read_candidates
from mtcore.models.align.settings import Linking
from storage.artifacts.artifact import Artifact
from storage.artifacts.stream import read_part
from storage.columns import Ragged

__all__ = ["EXPORTS", "VERSION", "entries"]

_LINES_PER_PIECE = 1 << 16


def links(
    artifact: Artifact, symmetrize: str | None = None, reverse: bool = False
) -> Iterator[bytes]:
    """With `reverse`, the target's position comes first."""
    method = Linking.of(symmetrize, None, artifact.parameters).symmetrization
    for index, part in enumerate(artifact.text or []):
        if method == artifact.parameters["symmetrization"] and not reverse:
            yield from read_part(part)
        else:
            chosen = heuristics.symmetrize(read_candidates(artifact, index), method)
            yield join_lines(format_links(_swapped(chosen) if reverse else chosen)).tobytes()


def _swapped(chosen: Ragged) -> Ragged:
    order = np.lexsort((*chosen.data.T, np.repeat(np.arange(chosen.rows), chosen.lengths)))
    return Ragged(chosen.data[order, ::-1], chosen.offsets)


def lexicon(
    artifact: Artifact, reverse: bool = False, top: int | None = None, min_probability: float = 0
) -> Iterator[bytes]:
    """`source<TAB>target<TAB>p(target|source)`"""
    for rows in _rows(artifact, reverse, top, min_probability):
        yield b"".join(b"%s\t%s\t%.6g\n" % row for row in rows)


def shortlist(
    artifact: Artifact, reverse: bool = False, top: int | None = None, min_probability: float = 0
) -> Iterator[bytes]:
    """`target source p(target|source)`"""
    for rows in _rows(artifact, reverse, top, min_probability):
        yield b"".join(b"%s %s %.6g\n" % (word, given, share) for given, word, share in rows)


def _rows(
    artifact: Artifact, reverse: bool, top: int | None, min_probability: float
) -> Iterator[list[tuple[bytes, bytes, float]]]:
    dictionary = Dictionary(artifact, reverse)
    given, translated = dictionary.given.words.to_bytes(), dictionary.translated.words.to_bytes()
    for found in dictionary.scan(top, min_probability):
        for start in range(0, len(found.given), _LINES_PER_PIECE):
            columns = (column[start : start + _LINES_PER_PIECE].tolist() for column in found)
            yield [(given[a], translated[b], share) for a, b, share in zip(*columns, strict=True)]


def entries(artifact: Artifact, key: str) -> list[str]:
    """A source word's lines of the lexicon."""
    translations = Dictionary(artifact).of_word(key)
    return [f"{key}\t{word}\t{share:.6g}" for word, share in translations]


EXPORTS = {"links": links, "lexicon": lexicon, "shortlist": shortlist}
