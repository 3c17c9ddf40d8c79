"""The "text-processor" artifact: how a system turns one language's raw text into tokens."""

from typing import NamedTuple

from mtcore.corpus.tokenizing import detokenize, tokenize
from mtcore.corpus.truecasing import Truecaser, capitalize
from storage.artifacts.artifact import Artifact

KIND = "text-processor"
VERSION = 1


class TextProcessor(NamedTuple):
    language: str
    truecaser: Truecaser

    @staticmethod
    def load(artifact: Artifact) -> "TextProcessor":
        truecaser = Truecaser.of_arrays(artifact.arrays("casing"))
        return TextProcessor(artifact.parameters["language"], truecaser)

    def prepare(self, lines: list[str]) -> list[str]:
        return self.truecaser.apply([tokenize(line, self.language) for line in lines])

    def restore(self, lines: list[str], sources: list[str]) -> list[str]:
        """Raw text. A translation starts with a capital unless its source starts in lowercase."""
        return [
            detokenize(line if _starts_low(source) else capitalize(line), self.language)
            for line, source in zip(lines, sources, strict=True)
        ]


def _starts_low(line: str) -> bool:
    return next(filter(str.isalpha, line), "").islower()
