"""An n-gram model's scores of target phrases: once in isolation, then in each context."""

from typing import Any, NamedTuple

import numpy as np

from mtcore.models.lm.store.automaton import NULL_STATE, Automaton, advance
from mtcore.models.lm.store.tree import END
from mtcore.search.beam.records import record
from storage.jit import inline, leaf
from storage.probing import home, spread

STATE = record(context="i4")  # of the automaton

# A target word as the model sees it. `context` is where the phrase alone leads the model by the
# end of this word, and `rest` is the log10 probability of the phrase's remaining words.
TOKEN = record(word="i4", context="i4", rest="f8")

# That reading `pair` in the context `before` has probability `log10`, and leads to `after`.
READING = record(before="i4", pair="i4", log10="f4", after="i4")


class Phrases(NamedTuple):
    """The words that a model reads for each phrase pair."""

    automaton: Automaton
    tokens: np.ndarray  # TOKEN
    offsets: np.ndarray  # (pairs + 1) into `tokens`
    cache: np.ndarray  # READING: the latest one that hashed to each slot


@leaf
def score_in_isolation(
    model: Automaton, offsets: np.ndarray, tokens: np.ndarray, log10s: np.ndarray
) -> None:
    """Fill `log10s`, and the contexts and rests of `tokens`."""
    for pair in range(len(log10s)):
        context, total = np.int32(NULL_STATE), 0.0
        for word in range(offsets[pair], offsets[pair + 1]):
            token = tokens[word]
            log10, context = advance(model, context, token.word)
            total += log10
            token.context, token.rest = context, total
        for word in range(offsets[pair], offsets[pair + 1]):
            tokens[word].rest = total - tokens[word].rest
        log10s[pair] = total


@inline
def read(phrases: Phrases, context: int, pair: int) -> Any:
    """The READING of a pair in a context."""
    slot = home(spread(context * len(phrases.offsets) + pair), len(phrases.cache))
    reading = phrases.cache[slot]
    if reading.before != context or reading.pair != pair:
        reading.before, reading.pair = context, pair
        total, stop = 0.0, phrases.offsets[pair + 1]
        for word in range(phrases.offsets[pair], stop):
            token = phrases.tokens[word]
            log10, context = advance(phrases.automaton, context, token.word)
            total += log10
            if context == token.context:  # What came before is forgotten, so the rest is known.
                total += token.rest
                context = phrases.tokens[stop - 1].context
                break
        reading.log10, reading.after = total, context
    return reading


@leaf
def extend(held: Any, move: Any, before: Any, after: Any, scores: Any) -> None:
    phrases = held[0]
    reading = read(phrases, before.context, move.pair)
    scores[0], after.context = reading.log10, reading.after
    if move.complete:
        scores[0] += advance(phrases.automaton, reading.after, np.int32(END))[0]
