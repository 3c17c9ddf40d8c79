"""Rewriting unknown words, against a plain enumeration of every way to read one."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.search.options.rewriting import rewrite_unknown
from storage.columns import Ragged


def table_of(counts):
    """A table in which each word has an entry of its own."""
    source = Vocabulary.of_words(Ragged.of_strings(counts), np.array(list(counts.values())))
    return SimpleNamespace(
        source=source, fetch=lambda ids: SimpleNamespace(spans=ids.data[:, None])
    )


def rewritten(line, counts):
    tokens = split_tokens(Ragged.of_strings([line]))
    tokens, origins = rewrite_unknown(tokens, table_of(counts), np.zeros(tokens.words.rows, bool))
    return tuple(tokens.words.to_strings()), origins.tolist()


def readings(word, counts):
    """Each sequence of known words that `word` can stand for, with its score."""
    if not word:
        yield 0.0, ()
    for size in range(3, len(word) + 1):
        slack = 3 if size >= 4 else 0
        for known, count in counts.items():
            added = len(known) - size
            if not (known.startswith(word[:size]) and added <= slack):
                continue
            for skipped in range(min(slack, len(word) - size) + 1):
                rest = word[size + skipped :]
                if skipped <= 2 or not rest:
                    own = min(math.log1p(count) - 8 - 2 * added, -1) - 2 * skipped
                    yield from ((own + s, (known, *more)) for s, more in readings(rest, counts))


@settings(max_examples=150)
@given(
    st.dictionaries(st.text("ab", min_size=2, max_size=7), st.integers(1, 3000), min_size=3),
    st.text("ab", min_size=3, max_size=11),
)
def test_an_unknown_word_gets_its_best_reading(counts, word):
    found, scored = rewritten(word, counts)[0], list(readings(word, counts))
    if word in counts or not scored:
        assert found == (word,)
    else:
        own = max(score for score, words in scored if words == found)
        assert own == pytest.approx(max(scored)[0])


def test_parts_keep_their_words_position_and_codes_stay_whole():
    counts = {"arbeit": 50, "platz": 40, "der": 900}
    expected = ("der", "arbeit", "platz", "platz2"), [0, 1, 1, 2]
    assert rewritten("der Arbeitsplatz platz2", counts) == expected
