"""The "classes" artifact: a vocabulary, and the class of each word."""

from collections.abc import Iterator

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary
from storage.artifacts.artifact import Artifact

KIND = "classes"
VERSION = 1


class WordClasses:
    def __init__(self, artifact: Artifact) -> None:
        arrays = artifact.arrays("words")
        self.vocabulary = Vocabulary.of_arrays(arrays)
        self._classes_then_unknown = np.append(
            arrays["classes"], np.int32(artifact.statistics["unknown_class"])
        )

    @staticmethod
    def open(classes: str | Artifact) -> "WordClasses":
        if isinstance(classes, str):
            classes = Artifact.open(classes, KIND, VERSION)
        return WordClasses(classes)

    def of(self, vocabulary: Vocabulary) -> np.ndarray:
        """The class of each word. An unknown word gets the class with the most words."""
        return self._classes_then_unknown[self.vocabulary.ids(vocabulary.words)]


def export_classes(artifact: Artifact) -> Iterator[bytes]:
    """`word<TAB>class`, as mkcls writes them."""
    classes = WordClasses(artifact)
    numbers = classes.of(classes.vocabulary).tolist()
    entries = zip(classes.vocabulary.words.to_bytes(), numbers, strict=True)
    yield b"".join(b"%s\t%d\n" % entry for entry in entries)


EXPORTS = {"tsv": export_classes}
