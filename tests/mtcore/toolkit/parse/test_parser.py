import math
import re
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.toolkit.parse.pcfg import compile_parser, estimate
from mtcore.toolkit.parse.productions import Markov
from mtcore.toolkit.parse.treebank import productions, read_trees
from storage.columns import Ragged
from storage.errors import UsageError

TREES = st.recursive(
    st.builds("({} {})".format, st.sampled_from("NVS"), st.sampled_from("abcd")),
    lambda trees: st.builds(
        "({} {})".format,
        st.sampled_from("SPQ"),
        st.lists(trees, min_size=1, max_size=4).map(" ".join),
    ),
    max_leaves=6,
)


def train(treebank, vertical=2):
    forest = read_trees(np.frombuffer(bytearray(treebank.encode()), np.uint8), str)
    counts = Counter(sorted(productions(forest, Markov(vertical, 1)).to_strings()))
    rows = estimate(Ragged.of_strings(counts), np.array(list(counts.values())))
    grammar = dict(zip(rows["key"].to_strings(), rows["probability"], strict=True))
    return grammar, compile_parser(rows["key"], rows["probability"])


def plain_viterbi(grammar, terminals):
    """Applies every rule everywhere until nothing improves."""
    best, size = defaultdict(float), len(terminals)
    spans = [(start, stop) for stop in range(size + 1) for start in reversed(range(stop))]
    rules = [(*key.split("\t"), probability) for key, probability in grammar.items()]
    for start, stop in spans:
        improved = True
        while improved:
            improved = False
            for kind, parent, children, probability in rules:
                left, _, right = children.partition(" ")
                if kind == "word":
                    inside = terminals[start:stop] == [children]
                elif right:
                    pairs = (
                        best[left, start, m] * best[right, m, stop] for m in range(start + 1, stop)
                    )
                    inside = max(pairs, default=0)
                else:
                    inside = best[left, start, stop]
                if probability * inside > best[parent, start, stop]:
                    best[parent, start, stop], improved = probability * inside, True
    return best["ROOT", 0, size]


def words_of(tree):
    return re.findall(r"([^\s()]+)\)", tree)


@given(
    st.lists(TREES, min_size=1, max_size=5),
    st.lists(st.sampled_from("abcdz"), min_size=1, max_size=5),
    st.integers(1, 2),
)
def test_the_parse_is_the_likeliest_of_a_proper_grammar(trees, words, vertical):
    grammar, parser = train("\n".join(trees), vertical)
    totals = Counter()
    for key, probability in grammar.items():
        totals[key.split("\t")[1]] += probability
    assert list(totals.values()) == pytest.approx([1] * len(totals))

    for sentence in (words, words_of(trees[0])):
        tree, score = parser.parse(sentence)
        assert 10**score == pytest.approx(
            plain_viterbi(grammar, list(map(parser.terminal, sentence))), rel=1e-9, abs=0
        )
        assert words_of(tree) == sentence
        forest = read_trees(np.frombuffer(bytearray(tree.encode()), np.uint8), str)
        if score > -math.inf:
            used = productions(forest, Markov(vertical, 1)).to_strings()
            known = [
                re.sub("(?<=\t)[a-z]$", lambda word: parser.terminal(word[0]), key) for key in used
            ]
            assert sum(math.log10(grammar[key]) for key in known) == pytest.approx(score)


def test_an_unknown_word_is_tagged_by_its_shape_and_ending():
    stems = ["walk", "talk", "jump", "sing", "read", "cook"]
    _, parser = train(
        "".join(f"(S (VBG {s}ing)) (S (NNS {s}ers)) (S (NNP {s.title()}))" for s in stems)
    )
    assert parser.parse(["zorbing"]).tree == "(ROOT (S (VBG zorbing)))"
    assert parser.parse(["zorbers"]).tree == "(ROOT (S (NNS zorbers)))"
    assert parser.parse(["Zorb"]).tree == "(ROOT (S (NNP Zorb)))"


def test_long_and_unparsable_sentences_keep_their_words():
    _, parser = train("(S (N a) (V b))")
    assert parser.parse(list("abab"), 2) == (f"(ROOT{' (S (N a) (V b))' * 2})", -math.inf)
    tree, score = parser.parse(["a", "b", "(", ":)"])
    assert (words_of(tree), score) == (["a", "b", "-LRB-", ":-RRB-"], -math.inf)


def test_a_wrong_call_never_reaches_the_kernel():
    _, parser = train("(S (N a) (V b))")
    with pytest.raises(TypeError, match="list of tokens"):
        parser.parse("a b")
    with pytest.raises(UsageError, match="from 1 to 250"):
        parser.parse(["a", "b"], 40_000)
