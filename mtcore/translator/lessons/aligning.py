"""New pairs in a system's own tokens, with the word links that its stored aligner gives them."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from mtcore.corpus.oneline import to_line
from mtcore.corpus.trimming import MOST_RATIO
from mtcore.models.align.links.aligner import LineAligner
from mtcore.models.align.model.kinds import VERSION
from mtcore.models.align.model.stored import model_of
from mtcore.models.align.settings import PHRASE_LINKING
from mtcore.search.neural.linking import link_pairs
from mtcore.search.neural.network import PART as BASE
from mtcore.search.neural.network import Network
from mtcore.search.neural.terms import knows_little
from mtcore.text.steps.chain import Steps
from storage.artifacts.artifact import Artifact
from storage.artifacts.manifest import fingerprint
from storage.columns import Ragged

PART = "aligner"
REVISION = 3  # of all that a system makes of a pair: see `changes.Study`
LONGEST = 100  # tokens. As in training, a longer pair gives no phrases.


class AlignedPair(NamedTuple):
    """In the tokens of one system. A pair that is unfit to learn phrases from has none."""

    source: list[str]
    target: list[str]
    links: list[tuple[int, int]]


def aligner_of(system: Artifact) -> Artifact | None:
    """A system of the first release has it only within its training stages."""
    if PART in system.parts:
        return system.part(PART, VERSION)
    return model_of(system.part("alignment", VERSION)) if "alignment" in system.parts else None


class PairAligner:
    def __init__(self, system: Artifact, steps: tuple[Steps, Steps]) -> None:
        self._system, self._steps = system, steps
        pins = system.manifest["parts"]
        names = [PART if PART in pins else "alignment", "phrases", "source-text", "target-text"]
        self.can_link = names[0] in pins
        self._links_by_base = BASE in pins and knows_little(steps[1].usage)
        names += [BASE] * self._links_by_base
        self.fingerprint = fingerprint(
            REVISION, [pins[n]["fingerprint"] for n in names if n in pins]
        )

    @functools.cached_property
    def _aligner(self) -> LineAligner | None:
        model = aligner_of(self._system)
        return LineAligner.load(model) if model else None

    def align(self, pairs: Sequence[tuple[str, str]]) -> list[AlignedPair]:
        """Those that are fit to learn phrases from."""
        return [pair for pair in self.align_each(pairs) if pair.source]

    def align_each(self, pairs: Sequence[tuple[str, str]]) -> list[AlignedPair]:
        sources, targets = (
            [line.split() for line in steps.tokens(to_line(pair[side]) for pair in pairs)]
            for side, steps in enumerate(self._steps)
        )
        fit = {
            at: (source, target)
            for at, (source, target) in enumerate(zip(sources, targets, strict=True))
            for shorter, longer in [sorted((len(source), len(target)))]
            if shorter and longer <= min(LONGEST, MOST_RATIO * shorter)
        }
        links = dict(zip(fit, self.links(list(fit.values())), strict=True))
        return [AlignedPair(*fit.get(at, ([], [])), links.get(at, [])) for at in range(len(pairs))]

    def links(self, pairs: Sequence[tuple[list[str], list[str]]]) -> list[list[tuple[int, int]]]:
        if pairs and self._links_by_base:
            return link_pairs(Network.open(self._system.part(BASE)), pairs)
        if not pairs or self._aligner is None:
            return [[] for _ in pairs]
        sources, targets = (
            Ragged.of_strings(map(" ".join, side)) for side in zip(*pairs, strict=True)
        )
        aligned = self._aligner.align(sources, targets, PHRASE_LINKING.threshold)
        return aligned.links(PHRASE_LINKING.symmetrization)
