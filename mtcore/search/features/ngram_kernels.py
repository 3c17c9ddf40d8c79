"""An n-gram model's scores of target phrases: once in isolation, then in each context."""

from typing import Any, NamedTuple

import numpy as np

from mtcore.models.lm.store.automaton import NULL_STATE, Automaton, advance, arc_key, follower_bit
from mtcore.models.lm.store.tree import END
from mtcore.search.beam.records import record
from mtcore.search.beam.scorers import COMPLETE
from storage.jit import inline, leaf
from storage.prefetch import prefetch
from storage.probing import FREE, SPREAD, following, home, spread

STATE = record(context="i4")  # of the automaton

# A target word as the model sees it. `context` is where the phrase alone leads the model by the
# end of this word, and `rest` is the log10 probability of the phrase's remaining words.
TOKEN = record(word="i4", context="i4", rest="f8")

# That reading `pair` in the context `before` has probability `log10`, and leads to `after`.
READING = record(before="i4", pair="i4", log10="f4", after="i4")


# A reading under way: it has `total` so far, and looks for the word of `token` in `context`, after
# `backoff`. The search for its arc starts at `slot`, and the result goes to `cached` in the cache.
LOOKUP = record(
    total="f8", backoff="f4", context="u4", token="u4", stop="u4", slot="u4", cached="u4"
)


class Phrases(NamedTuple):
    """The words that a model reads for each phrase pair."""

    automaton: Automaton
    tokens: np.ndarray  # TOKEN
    offsets: np.ndarray  # (pairs + 1) into `tokens`
    cache: np.ndarray  # READING: the latest one that hashed to each slot
    lookups: np.ndarray  # LOOKUP: room for one of each move
    pending: np.ndarray  # uint32: the numbers of those that have not ended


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
def _cache_slot(phrases: Phrases, context: int, pair: int) -> np.uint64:
    return home(np.uint64(context << 32 | pair) * SPREAD, len(phrases.cache))


@inline
def read(phrases: Phrases, context: int, pair: int) -> Any:
    """The READING of a pair in a context."""
    reading = phrases.cache[_cache_slot(phrases, context, pair)]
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


@inline
def _ask(phrases: Phrases, lookup: Any) -> None:
    """Back off to a context that may have the word, and ask for the memory that will tell."""
    model, word = phrases.automaton, phrases.tokens[lookup.token].word
    context, backoff, bit = lookup.context, lookup.backoff, follower_bit(word)
    while context != NULL_STATE and not model.states[context].followers & bit:
        backoff += model.states[context].backoff
        context = np.uint32(model.states[context].shorter)
    lookup.context, lookup.backoff = context, backoff
    lookup.slot = home(spread(arc_key(context, word)), len(model.arcs))
    prefetch(model.arcs, np.int64(lookup.slot) * (context != NULL_STATE))
    prefetch(model.arcs, np.int64(lookup.slot + 3) * (context != NULL_STATE))
    prefetch(model.unigrams, np.int64(word))


@inline
def _answer(phrases: Phrases, lookup: Any) -> bool:
    """Take the arc, or back off if there is none. Returns whether the phrase has been read."""
    model, token = phrases.automaton, phrases.tokens[lookup.token]
    arc = model.unigrams[np.uint32(token.word)]
    if lookup.context != NULL_STATE:
        key, slot = arc_key(lookup.context, token.word), np.uint64(lookup.slot)
        while (model.arcs[slot].key != key) & (model.arcs[slot].key != FREE):
            slot = following(slot, len(model.arcs))
        arc = model.arcs[slot]
        if arc.key == FREE:
            lookup.backoff += model.states[lookup.context].backoff
            lookup.context = model.states[lookup.context].shorter
            return False
    lookup.total += lookup.backoff + arc.probability
    # Once what came before the phrase is forgotten, the rest is known.
    is_known, last = arc.target == token.context, phrases.tokens[np.uint32(lookup.stop - 1)]
    lookup.total += token.rest * is_known
    lookup.context = last.context if is_known else arc.target
    lookup.backoff, lookup.token = 0, lookup.token + 1
    prefetch(model.states, np.int64(lookup.context))
    return is_known | (lookup.token == lookup.stop)


@leaf
def extend_many(held: Any, pairs: Any, before: Any, after: Any, scores: Any) -> None:
    """What `read` gives for each move. Lookups go in rounds, so their waits for memory overlap."""
    phrases, count = held[0], 0
    lookups, pending = phrases.lookups, phrases.pending
    while pairs[count] >= 0:
        lookups[count].cached = slot = _cache_slot(phrases, before[count], pairs[count])
        prefetch(phrases.cache, np.int64(slot))
        prefetch(phrases.offsets, np.int64(pairs[count]))
        count += 1
    # Here and below, stores that may be overwritten cost less than a branch.
    left = np.uint64(0)
    for move in range(count):
        reading = phrases.cache[lookups[move].cached]
        scores[move], after[move], pending[left] = reading.log10, reading.after, move
        left += np.uint64((reading.before ^ before[move]) | (reading.pair ^ pairs[move]) != 0)
    missed, left = left, np.uint64(0)
    for at in range(missed):
        move = pending[at]
        lookup, pair = lookups[move], np.uint32(pairs[move])
        lookup.total, lookup.backoff, lookup.context = 0, 0, before[move]
        lookup.token, lookup.stop = phrases.offsets[pair], phrases.offsets[np.uint32(pair + 1)]
        prefetch(phrases.tokens, np.int64(lookup.token))
        scores[move], after[move], pending[left] = 0, before[move], move
        left += np.uint64(lookup.token != lookup.stop)
    while left:
        asked, left = left, np.uint64(0)
        for at in range(asked):
            _ask(phrases, lookups[pending[at]])
        for at in range(asked):
            move = pending[at]
            lookup = lookups[move]
            is_read = _answer(phrases, lookup)
            scores[move], after[move], pending[left] = lookup.total, lookup.context, move
            left += np.uint64(not is_read)
    for move in range(count):
        reading = phrases.cache[lookups[move].cached]
        reading.before, reading.pair = before[move], pairs[move]
        reading.log10, reading.after = scores[move], after[move]
    if pairs[count] == COMPLETE:
        for move in range(count):
            scores[move] += advance(phrases.automaton, after[move], np.int32(END))[0]
