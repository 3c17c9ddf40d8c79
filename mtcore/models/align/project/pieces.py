"""A sentence pair cut into pieces, which are finer than tokens, and the posteriors between them.

Tags often hold a part of a token: the first half of `Salesforce-API`, or `l'app` without its
article. Taking tags out also glues words, as in `SetupUsers`. So such tokens are cut further.
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import regex

from mtcore.models.align.links.texts import TextAligner
from mtcore.models.align.model.stored import Words
from mtcore.models.align.settings import MAX_LENGTH
from mtcore.text.segment import Span
from mtcore.text.steps.chain import Steps
from mtcore.text.tokens import CLASSES, CODE, JOINER, LINK, escape
from storage.columns import Ragged

_SEAM = regex.compile(
    r"(?<=\w)(?=[-‐‑/_])|(?<=[-‐‑/_])(?=\w)|(?<=\p{Ll})(?=\p{Lu})|(?<=^\p{L}{1,2}['’]|qu['’])"
    r"|(?<=\w)(?=[.:;,)]\p{Lu})|(?<=\w[.:;,)])(?=\p{Lu})"
)
# The odds that two pieces are linked grow by this much if they are spelled the same, where the
# lexicon cannot know it: one is a class, such as a number, or a word that it has never seen.
_SAME_SPELLING = 3000.0


class Pieces(NamedTuple):
    text: str
    spans: list[Span]
    tokens: list[str]  # As the model spells them
    shares: np.ndarray  # Each token's share of the training text, or 0

    @staticmethod
    def of(text: str, steps: Steps, words: Words, cuts: Iterable[int] = ()) -> "Pieces":
        """`cuts` are further places in `text` at which a piece must end."""
        passage, forced = steps.prepare(text, split=False), set(cuts)
        spans, choices = [], []
        for token, (start, stop) in zip(passage.segments[0].tokens, passage.spans(), strict=True):
            edges = forced.intersection(range(start, stop))
            if token not in CLASSES or token in (CODE, LINK):
                edges.update(start + seam.start() for seam in _SEAM.finditer(text[start:stop]))
            own = list(itertools.pairwise(sorted({start, stop, *edges})))
            if len(own) < 2:
                spans.append((start, stop))
                choices.append([token])
            else:
                spans += own
                choices += (_spellings(text[first:last]) for first, last in own)
        ids = words.vocabulary.ids(Ragged.of_strings(itertools.chain(*choices)))
        counts = iter(words.vocabulary.counts_of(ids).tolist())
        best = [max(zip(own, counts, strict=False), key=lambda each: each[1]) for own in choices]
        shares = np.array([count for _, count in best]) / words.units.tokens
        return Pieces(text, spans, [token for token, _ in best], shares)

    @property
    def words(self) -> list[str]:
        return [self.text[start:stop] for start, stop in self.spans]

    def characters(self, stretch: Span) -> Span:
        return self.spans[stretch[0]][0], self.spans[stretch[1] - 1][1]


def _spellings(piece: str) -> list[str]:
    """How the model might spell a piece. It is taken for the commonest."""
    token = escape(piece)
    if any(map(str.isalnum, piece)):
        return [token, token.lower(), token.capitalize()]
    return [token, JOINER + token, JOINER + token + JOINER]


class Posteriors(NamedTuple):
    """`forward` and `reverse` are (source pieces, target pieces)."""

    source: Pieces
    target: Pieces
    forward: np.ndarray  # Each column sums to 1, less the probability that it has no link
    reverse: np.ndarray  # And each row


class Unprojectable(ValueError):
    """Says what a pair has that it should not. The caller says which pair."""


def infer(aligner: TextAligner, source: str, target: str, cuts: Iterable[int]) -> Posteriors:
    sides = [
        Pieces.of(source, aligner.steps[0], aligner.lines.source, cuts),
        Pieces.of(target, aligner.steps[1], aligner.lines.target),
    ]
    shape = len(sides[0].tokens), len(sides[1].tokens)
    if max(shape) > MAX_LENGTH:
        raise Unprojectable(
            f"has more than {MAX_LENGTH:,} words on a side. Split it into sentences."
        )
    if not min(shape):
        return Posteriors(sides[0], sides[1], np.zeros(shape), np.zeros(shape))
    lines = [Ragged.of_strings([" ".join(side.tokens)]) for side in sides]
    (block,) = aligner.lines.blocks(lines[0], lines[1])
    numbers: dict[str, int] = {}
    spelled = [[numbers.setdefault(w.casefold(), len(numbers)) for w in s.words] for s in sides]
    opaque = [(side.shares == 0) | np.isin(side.tokens, CLASSES) for side in sides]
    block.points[(np.equal.outer(*spelled) & np.logical_or.outer(*opaque)).ravel()] *= (
        _SAME_SPELLING
    )
    forward, reverse, *_ = block.describe()
    return Posteriors(sides[0], sides[1], forward.data.reshape(shape), reverse.data.reshape(shape))
