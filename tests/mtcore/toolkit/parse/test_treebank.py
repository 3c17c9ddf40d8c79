from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.toolkit.parse import segments
from mtcore.toolkit.parse.brackets import MAX_DEPTH
from mtcore.toolkit.parse.productions import Markov
from mtcore.toolkit.parse.treebank import productions, read_trees
from storage.errors import InputError

LABELS = st.sampled_from(["S", "NP", "VP"])
TREES = st.recursive(
    st.tuples(st.sampled_from(["NN", "DT", "-LRB-"]), st.sampled_from(["a", "é", "1=2"])),
    lambda trees: st.tuples(LABELS, st.lists(trees, min_size=1, max_size=5)),
    max_leaves=12,
)
PIECES = [
    "(",
    ")",
    "(",
    ")",
    " ",
    "\n",
    "NP",
    "a",
    "-NONE-",
    "ROOT",
    "=",
    "é",
    "(NN a)",
    "(S ",
    "\0",
]
FUZZ = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


def as_array(text):
    return np.frombuffer(bytearray(text.encode()), np.uint8)


def rules(text, vertical=1, horizontal=1):
    forest = read_trees(as_array(text), lambda line: f"line {line + 1}")
    return Counter(productions(forest, Markov(vertical, horizontal)).to_strings())


def written(tree, space=" "):
    label, below = tree
    inside = below if isinstance(below, str) else space.join(written(t, space) for t in below)
    return f"({label}{space}{inside})"


def plain_symbol(tree, above, vertical):
    label, below = tree
    if vertical == 1 or not above:
        return label
    if isinstance(below, str):
        return f"{label}({above[0]})"
    is_unary = len(below) == 1 and not isinstance(below[0][1], str)
    return label + "".join(f"({name})" for name in above[: vertical - 1]) + "()" * is_unary


def plain_rules(tree, above, vertical, horizontal):
    label, below = tree
    parent = symbol = plain_symbol(tree, above, vertical)
    if isinstance(below, str):
        yield f"word\t{symbol}\t{below}"
        return
    children = [plain_symbol(child, [label, *above], vertical) for child in below]
    for at in range(1, len(children) - 1):
        seen = below[max(at - horizontal, 0) : at]
        rest = f"({symbol})" + "".join(f"({name})" for name, _ in seen)
        yield f"rule\t{parent}\t{children[at - 1]} {rest}"
        parent = rest
    yield f"rule\t{parent}\t{' '.join(children[-2:])}"
    for child in below:
        yield from plain_rules(child, [label, *above], vertical, horizontal)


@given(TREES, st.integers(1, 3), st.integers(0, 2), st.sampled_from([" ", "\n\t", " \r"]))
def test_rules_match_a_plain_recursive_version(tree, vertical, horizontal, space):
    expected = Counter(plain_rules(("ROOT", [tree]), [], vertical, horizontal))
    assert rules(written(tree, space), vertical, horizontal) == expected


@pytest.mark.parametrize(
    "text",
    [
        "(ROOT (S (NP (NN a)) (VB b)))",
        "(TOP(S(NP(NN a))(VB b)))",
        "( (S (NP-SBJ-1 (NN a)) (VB b) (NP (-NONE- *T*-1))) )",
        "(S (NP=2 (NN a)) (VB b))\n(())\n",
    ],
)
def test_roots_function_labels_and_traces_make_no_difference(text):
    assert rules(text, 2) == rules("(S (NP (NN a)) (VB b))", 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (NN a))\n(S\n(NN a)\n(S (NN a))", "line 2: unbalanced .* not closed"),
        ("(ROOT (NN a))\n(ROOT (NN a)\n(ROOT (NN a))", "line 2: unbalanced .* open at line 3"),
        ("(S (NN a))\n(S (NN a)))", "line 2: unbalanced .* closes nothing"),
        ("\na sentence", "line 2: 'a sentence' is outside"),
        ("(S (NN a b))", "line 1: 'b.*out of place"),
        ("(S (NN a)\n(NN))", "line 2: the bracket .* is empty"),
        (f"(NN {'a' * 10_001})", "line 1: .* 10,000 for a word"),
    ],
    ids=range(7),
)
def test_a_fault_is_named_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        rules(text)


def test_depth_is_limited():
    def nested(depth):
        return "(S " * (depth - 1) + "(NN a" + ")" * depth

    assert rules(nested(MAX_DEPTH))["rule\tS\tS"] == MAX_DEPTH - 2
    with pytest.raises(InputError, match=r"line 1: .* limit of 1,000"):
        rules(nested(MAX_DEPTH + 1))


@st.composite
def damaged_trees(draw):
    text = "\n".join(written(tree, "\n") for tree in draw(st.lists(TREES, min_size=1, max_size=3)))
    at = draw(st.integers(0, len(text)))
    return text[:at] + draw(st.sampled_from(["", *PIECES])) + text[at + draw(st.integers(0, 2)) :]


@settings(max_examples=400)
@given(FUZZ | damaged_trees() | st.text(max_size=20))
def test_any_text_gives_a_closed_grammar_or_a_message(text):
    try:
        found = [key.split("\t") for key in rules(text, 2)]
    except InputError as error:
        assert str(error).startswith("line ")
        return
    assert text.count("(") == text.count(")")
    children = {child for kind, _, below in found if kind == "rule" for child in below.split(" ")}
    assert children <= {parent for _, parent, _ in found}


def blocks_of(text, size):
    lines = text.split("\n")
    return [
        SimpleNamespace(
            first_line=first,
            buffer=lambda first=first: as_array("\n".join(lines[first : first + size]) + "\n"),
            locate=lambda row, first=first: f"line {first + row + 1}",
        )
        for first in range(0, len(lines), size)
    ]


@settings(max_examples=200)
@given(FUZZ | damaged_trees(), st.integers(1, 6))
def test_cutting_into_blocks_changes_neither_rules_nor_messages(text, size):
    def outcome(blocks):
        found = Counter()
        try:
            for segment in segments.cut(blocks, list(map(segments.profile, blocks))):
                forest = read_trees(segment.read(), segment.locate)
                found.update(productions(forest, Markov(2, 1)).to_strings())
        except InputError as error:
            return str(error)
        return found

    try:
        expected = rules(text + "\n", 2)
    except InputError as error:
        expected = str(error)
    assert outcome(blocks_of(text, size)) == expected


def test_an_open_tree_does_not_draw_in_the_rest_of_the_file(monkeypatch):
    monkeypatch.setattr(segments, "MAX_TREE_BYTES", 100)
    blocks = blocks_of("(S (NN a))\n(S (NN a)\n" + "(S (NN a))\n" * 1000, 5)
    last = segments.cut(blocks, list(map(segments.profile, blocks)))[-1]
    assert len(last.blocks) < 5
    with pytest.raises(InputError, match="line 2: unbalanced"):
        read_trees(last.read(), last.locate)
