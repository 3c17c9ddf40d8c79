"""What a network learns from a sample of linked sentence pairs."""

from typing import NamedTuple

import numpy as np

from mtcore.models.bilingual import network
from mtcore.models.bilingual.linked import WHOLE, Links
from mtcore.models.bilingual.network import END, HISTORY, MARKERS, WINDOW, jump_classes, padded
from storage.columns import Ragged

MOST_WORDS = 30_000  # with rows of their own, on each side
NO_CLASS = -1


class SampleSide(NamedTuple):
    """One language's part of the sample."""

    known: np.ndarray  # sorted hashes of its most frequent words
    rows: np.ndarray  # of each marker and each distinct word
    text: Ragged  # as numbers of those

    @staticmethod
    def of(hashes: np.ndarray, ids: Ragged) -> "SampleSide":
        """`ids` number the rows of `hashes`, in which a word may recur."""
        _, firsts, distinct = np.unique(hashes[:, WHOLE], return_index=True, return_inverse=True)
        words = (MARKERS + distinct).astype(np.int32)[ids.data]
        counts = np.bincount(words, minlength=MARKERS + len(firsts))[MARKERS:]
        known = np.sort(hashes[firsts[np.argsort(-counts, kind="stable")[:MOST_WORDS]], WHOLE])
        return SampleSide(known, network.rows_of(known, hashes[firsts]), Ragged(words, ids.offsets))

    @property
    def table_rows(self) -> int:
        return network.FIRST_WORD_ROW + len(self.known)

    def priors(self) -> np.ndarray:
        """By row. An unknown word counts as seen once, and END once a sentence."""
        counts = np.bincount(self.rows[self.text.data, WHOLE], minlength=self.table_rows)
        counts[network.UNKNOWN_ROW], counts[END] = 1, self.text.rows
        return np.log(np.maximum(counts, 1) / counts.sum()).astype(np.float32)


class Examples(NamedTuple):
    """Example i predicts `words[i]`, and each of `classes[i]` that is not NO_CLASS."""

    source: np.ndarray  # padded
    centres: np.ndarray  # in `source`
    target: np.ndarray  # padded, or empty for a model with no history
    places: np.ndarray  # of the predicted word in `target`
    words: np.ndarray
    classes: np.ndarray  # (examples, 0 or 3)


def joint_examples(source: SampleSide, target: SampleSide, links: Links) -> Examples:
    """Each target word, from the words before it and those around the source word that it is for.

    The end of the translation is for the end of the source.
    """
    sources, at = padded(*source.text, WINDOW)
    targets, places = padded(*target.text, HISTORY)
    centres = np.append(at[links.affiliations()], at[source.text.offsets[1:] - 1] + 1)
    places = np.append(places, places[target.text.offsets[1:] - 1] + 1).astype(np.int32)
    no_classes = np.zeros((len(places), 0), np.int8)
    return Examples(sources, centres.astype(np.int32), targets, places, targets[places], no_classes)


def backward_examples(source: SampleSide, target: SampleSide, links: Links) -> Examples:
    """As `joint_examples`, from the words after each target word. Nothing predicts the start."""
    forward, words = joint_examples(source, target, links), len(target.text.data)
    places = len(forward.target) - 1 - forward.places[:words]
    own = forward.words[:words], forward.classes[:words]
    return Examples(forward.source, forward.centres[:words], forward.target[::-1], places, *own)


def source_examples(source: SampleSide, target: SampleSide, links: Links) -> Examples:
    """Each source word's translation, fertility and jumps, from the words around it."""
    sources, centres = padded(*source.text, WINDOW)
    priors = target.priors()[target.rows[:, WHOLE]]
    words = network.translations(links, target.text.data, priors)
    classes = np.full((len(words), 3), NO_CLASS, np.int8)
    classes[:, 0] = np.minimum(links.fertilities, network.MOST_FERTILITY)
    visits, offsets = links.visits(), source.text.offsets
    before, after = np.roll(visits.data, 1), np.roll(visits.data, -1)
    some = visits.lengths > 0
    before[visits.offsets[:-1][some]] = offsets[:-1][some] - 1
    after[visits.offsets[1:][some] - 1] = offsets[1:][some]
    classes[visits.data, 1] = jump_classes(visits.data - before)
    classes[visits.data, 2] = jump_classes(after - visits.data)
    none = np.zeros(0, np.int32)
    return Examples(sources, centres.astype(np.int32), none, none, words.astype(np.int32), classes)
