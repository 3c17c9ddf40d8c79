"""A grammar's rows: from counts to probabilities, and from those to a parser's arrays.

A row's key is `rule<TAB>parent<TAB>children` or `word<TAB>tag<TAB>terminal`. Two children are
separated by a space.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtcore.corpus.arrow import to_arrow
from mtcore.toolkit.parse.cky import NONE, Lexicon, Rules
from mtcore.toolkit.parse.lexicon import TagCounts, smooth
from mtcore.toolkit.parse.parser import Parser
from mtcore.toolkit.parse.symbols import ROOT, label_of
from storage.columns import Ragged, Rows
from storage.tables.keys import sort_rows

RULE, WORD = "rule", "word"


def estimate(counted: Ragged, counts: np.ndarray) -> Rows:
    """Sorted keys and their probabilities given the parent."""
    keys = to_arrow(counted)
    lexical, parents, children = _fields(keys)
    words, word = _numbered(children.filter(lexical))
    tags, tag = _numbered(parents.filter(lexical))
    plain = np.unique([label_of(name) for name in tags.to_pylist()], return_inverse=True)[1]
    order = np.argsort(word, kind="stable")
    seen = TagCounts(word[order], tag[order], counts[lexical][order])
    terminals, smoothed = smooth(words.to_pylist(), plain, seen)

    new_parents = tags.take(smoothed.tag)
    new_children = pa.array(terminals, keys.type).take(smoothed.terminal)
    kind, tab = pa.scalar(WORD, keys.type), pa.scalar("\t", keys.type)
    new_keys = pc.binary_join_element_wise(kind, new_parents, new_children, tab)
    _, parent = _numbered(pa.concat_arrays([parents.filter(~lexical), new_parents]))
    weights = np.concatenate([counts[~lexical], smoothed.count])
    probabilities = weights / np.bincount(parent, weights)[parent]
    estimated = Ragged.of_strings(keys.filter(~lexical).to_pylist() + new_keys.to_pylist())
    return sort_rows({"key": estimated, "probability": probabilities})


def compile_parser(keys: Ragged, probabilities: np.ndarray) -> Parser:
    """Number the symbols, with those that only cover a word last, and index the rules."""
    lexical, parents, children = _fields(to_arrow(keys))
    scores = np.log10(probabilities)
    phrasal = pc.unique(parents.filter(~lexical))
    symbols = pc.unique(pa.concat_arrays([phrasal, parents]))
    parent = _positions(parents, symbols)

    pairs = pc.split_pattern(children.filter(~lexical), " ")
    child, offsets = _positions(pairs.values, symbols), pairs.offsets.to_numpy()
    left = child[offsets[:-1]]
    right = np.where(np.diff(offsets) == 2, child[offsets[1:] - 1], NONE)
    order = np.lexsort((right, left, right == NONE))
    by_left = _offsets(left[right != NONE], len(symbols))
    with_tag = np.bincount(left[right >= len(phrasal)], minlength=len(symbols))
    columns = (column[order] for column in (parent[~lexical], left, right, scores[~lexical]))
    rules = Rules._make([*columns, by_left, by_left[1:] - with_tag])

    terminals, terminal = _numbered(children.filter(lexical))
    order = np.argsort(terminal, kind="stable")
    by_terminal = _offsets(terminal, len(terminals))
    lexicon = Lexicon(by_terminal, parent[lexical][order], scores[lexical][order])
    names = symbols.to_pylist()
    numbers = {name: number for number, name in enumerate(terminals.to_pylist())}
    return Parser(names, names.index(ROOT), numbers, rules, lexicon)


def _fields(keys: pa.Array) -> tuple[np.ndarray, pa.Array, pa.Array]:
    fields = pc.split_pattern(keys, "\t")
    kinds, parents, children = (pc.list_element(fields, index) for index in range(3))
    return pc.equal(kinds, WORD).to_numpy(zero_copy_only=False), parents, children


def _numbered(names: pa.Array) -> tuple[pa.Array, np.ndarray]:
    encoded = names.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def _positions(names: pa.Array, among: pa.Array) -> np.ndarray:
    return pc.index_in(names, among).to_numpy()


def _offsets(groups: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate([[0], np.bincount(groups, minlength=size).cumsum()])
