import math
from collections import Counter
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtcore.corpus.encoded import encode
from mtcore.corpus.text import text_of
from mtcore.models.classes import training
from mtcore.models.classes.exchange import Bigrams, cluster
from mtcore.models.classes.model import export_classes
from tests.corpora import parallel

WORDS, CLASSES = 9, 3


def likelihood(bigrams, class_of):
    pairs, sizes = Counter(), Counter()
    for (left, right), count in bigrams.items():
        pairs[class_of[left], class_of[right]] += count
        sizes[class_of[left]] += count
    pair_sum, size_sum = (sum(n * math.log(n) for n in each.values()) for each in (pairs, sizes))
    return pair_sum - 2 * size_sum


@given(
    st.lists(st.lists(st.integers(0, WORDS - 1), min_size=1, max_size=8), min_size=1, max_size=20)
)
def test_a_pass_moves_each_word_in_turn_to_its_likeliest_class(lines):
    bigrams = Counter(pair for line in lines for pair in pairwise([WORDS, *line, WORDS]))
    columns = np.array(sorted((*pair, count) for pair, count in bigrams.items())).T.copy()
    found = cluster(Bigrams(*columns), WORDS, CLASSES, 1)

    counts = Counter(word for line in lines for word in line)
    order = sorted(range(WORDS), key=lambda word: -counts[word])
    class_of = {word: min(rank, CLASSES - 1) for rank, word in enumerate(order)} | {WORDS: CLASSES}
    for word in order:
        scores = [likelihood(bigrams, class_of | {word: home}) for home in range(CLASSES)]
        assert scores[found[word]] > max(scores) - 1e-9  # Rounding may break a tie either way.
        class_of[word] = found[word]


def test_a_large_corpus_is_clustered_as_its_sample_would_be(engine, tmp_path, monkeypatch):
    lines = [f"{target} rare{at}" for at, (_, target) in enumerate(parallel(300))]
    corpus, sample = (encode(engine, text_of(engine, each)) for each in (lines, lines[::3]))
    monkeypatch.setattr(training, "SAMPLE_TOKENS", corpus.tokens // 2 - 1)
    ours, theirs = (
        b"".join(export_classes(training.train_classes(engine, each, str(tmp_path / name), 8)))
        for name, each in (("whole", corpus), ("sample", sample))
    )
    assert ours == theirs and b"rare3\t" in ours and b"rare4\t" not in ours
