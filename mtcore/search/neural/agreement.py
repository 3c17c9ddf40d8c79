"""A feature that counts a translation's n-grams of one to four words that its drafts have too.

It sees across the borders of phrases, so it keeps stitched phrases in a draft's order and forms.
An n-gram counts by the share of the drafts that have it (Stahlberg et al. 2017).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mtcore.search.beam.records import NONE, record
from mtcore.search.beam.scorers import Scorer
from mtcore.search.features.base import Fetched, Model
from mtcore.search.neural.drafts import Draft
from mtcore.search.weights import Feature
from storage.columns import Ragged
from storage.jit import leaf
from storage.probing import following, home, spread

ORDER = 4
_BEGIN, _END = -2, -3  # as words
_SHARPNESS = 1.0  # of the belief in a draft, for each nat of its probability
_PLANTED = 1.0  # nats in favour of a draft with the memory's terms

# The longest n-gram of the drafts that the translation ends with, or 0 before its first word.
STATE = record(node="i4")
AGREEMENT = Feature("Agreement0", (0.3, 0.4, 0.4, 0.3), STATE, description="the base's drafts")

# An n-gram of one sentence's drafts: the node `parent`, and then `word`. `shorter` is the node
# without its oldest word. Each sentence has a root, whose `order` is 0.
NODE = record(parent="i4", word="i4", shorter="i4", order="i4", share="f4")


class Tries(NamedTuple):
    nodes: np.ndarray  # NODE
    slots: np.ndarray  # a hash table of the nodes, by parent and word
    roots: np.ndarray  # of each source word's sentence
    words: np.ndarray  # of the phrase pairs
    offsets: np.ndarray


class Agreement(Model):
    """For the drafts of one batch's segments."""

    feature = AGREEMENT
    reads_context = True

    def __init__(self, drafts: Sequence[Sequence[Draft]] = ()) -> None:
        self._drafts = drafts

    def prepare(self, batch: Fetched) -> Scorer:
        options, lengths = batch.options, np.diff(batch.sentences.offsets)
        tokens = Ragged.of_strings(t for own in self._drafts for each in own for t in each.tokens)
        ids = iter(batch.vocabulary.ids(tokens).tolist())
        nodes, roots = [(NONE, NONE, 0, 0, 0.0)], []
        for drafts, length in zip(self._drafts, lengths.tolist(), strict=True):
            roots.append(len(nodes))
            words = [[next(ids) for _ in draft.tokens] for draft in drafts]
            _add_trie(nodes, _shares(drafts, words, length))
        slots = np.full(3 * len(nodes), NONE, np.int32)
        targets = options.targets.data.astype(np.int32), options.targets.offsets
        tries = Tries(np.array(nodes, NODE), slots, np.repeat(roots, lengths), *targets)
        places, widths = np.nonzero(options.spans != NONE)
        owners = np.zeros(len(options.starts) - 1, np.int64)
        owners[options.spans[places, widths]] = tries.roots[places]
        estimates = np.zeros((options.targets.rows, ORDER), np.float32)
        _fill(tries, np.repeat(owners, np.diff(options.starts)), estimates)
        return Scorer(estimates, extend, tries)


def _shares(drafts: Sequence[Draft], words: list[list[int]], length: int) -> dict[tuple, float]:
    """Of each n-gram, among the drafts of the stretch where it has most."""
    shares: dict[tuple, float] = {}
    for span in dict.fromkeys(draft.span for draft in drafts):
        rows = [at for at, each in enumerate(drafts) if each.span == span and not each.is_garbled]
        best: dict[int, float] = {}
        nats = []
        for draft in (drafts[at] for at in rows):
            top = best.setdefault(len(draft.planted), draft.log_probability)
            doubt = (top - draft.log_probability) * (span[1] - span[0])
            nats.append(_PLANTED * bool(draft.planted) - _SHARPNESS * doubt - (not draft.is_sound))
        beliefs, own = np.exp(nats), dict[tuple, float]()
        for at, belief in zip(rows, (beliefs / beliefs.sum()).tolist(), strict=True):
            line = (*[_BEGIN] * (span[0] == 0), *words[at], *[_END] * (span[1] == length))
            ngrams = (
                line[i : i + n] for n in range(1, ORDER + 1) for i in range(len(line) - n + 1)
            )
            for ngram in dict.fromkeys(ngrams):
                own[ngram] = own.get(ngram, 0.0) + belief
        shares |= {ngram: max(share, shares.get(ngram, 0.0)) for ngram, share in own.items()}
    return shares


def _add_trie(nodes: list[tuple], shares: dict[tuple, float]) -> None:
    numbers: dict[tuple, int] = {(): len(nodes)}
    nodes.append((NONE, NONE, len(nodes), 0, 0.0))
    for ngram in sorted(shares, key=len):
        numbers[ngram] = len(nodes)
        nodes.append(
            (numbers[ngram[:-1]], ngram[-1], numbers[ngram[1:]], len(ngram), shares[ngram])
        )


@leaf
def _slot(tries: Tries, parent: Any, word: Any) -> np.uint64:
    """That of the node, or the free one where it belongs."""
    at = home(spread((np.int64(parent) << 32) + word), len(tries.slots))
    while tries.slots[at] != NONE:
        node = tries.nodes[tries.slots[at]]
        if node.parent == parent and node.word == word:
            break
        at = following(at, len(tries.slots))
    return at


@leaf
def _read(tries: Tries, node: Any, word: Any, scores: Any) -> Any:
    """Add the shares of the n-grams that end with `word`, and give the next state."""
    found = np.int64(tries.slots[_slot(tries, node, word)])
    while found == NONE and tries.nodes[node].order > 0:
        node = np.int64(tries.nodes[node].shorter)
        found = np.int64(tries.slots[_slot(tries, node, word)])
    if found == NONE:
        return node
    ngram = tries.nodes[found]
    state = np.int64(ngram.shorter) if ngram.order == ORDER else found
    while ngram.order > 0:
        scores[ngram.order - 1] += ngram.share
        ngram = tries.nodes[ngram.shorter]
    return state


@leaf
def _fill(tries: Tries, roots: np.ndarray, estimates: np.ndarray) -> None:
    """The hash table, and then each pair's scores with no context."""
    for at in range(len(tries.nodes)):
        node = tries.nodes[at]
        if node.order > 0:
            tries.slots[_slot(tries, np.int64(node.parent), np.int64(node.word))] = at
    for pair in range(len(roots)):
        state = roots[pair]
        for at in range(tries.offsets[pair], tries.offsets[pair + 1]):
            state = _read(tries, state, np.int64(tries.words[at]), estimates[pair])


@leaf
def extend(held: Any, move: Any, before: Any, after: Any, scores: Any) -> None:
    tries, state = held[0], np.int64(before.node)
    if state == 0:
        state = _read(tries, tries.roots[move.first_source], np.int64(_BEGIN), scores)
    for order in range(ORDER):
        scores[order] = 0
    for at in range(tries.offsets[move.pair], tries.offsets[move.pair + 1]):
        state = _read(tries, state, np.int64(tries.words[at]), scores)
    if move.complete:
        state = _read(tries, state, np.int64(_END), scores)
    after.node = state
