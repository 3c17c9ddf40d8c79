"""Reads lines of `label<TAB>text`, and counts their words for naive Bayes.

Rows of counts have the columns key (a word), label and count, and are sorted by the first two.
"""

import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtcore.corpus.arrow import to_arrow
from mtcore.corpus.vocabulary import split_tokens
from storage.columns import Ragged, Rows, take, take_spans
from storage.errors import InputError
from storage.tables.keys import group_starts, sort_rows

MAX_LABEL_BYTES = 1000


class Documents(NamedTuple):
    labels: pa.Array
    texts: Ragged


def read_documents(lines: Ragged, place: Callable[[int], str]) -> Documents:
    """The documents of the lines that are not blank. A document may have no words."""
    tabs = np.append(np.flatnonzero(lines.data == ord("\t")), len(lines.data))
    starts, stops = lines.offsets[:-1], lines.offsets[1:]
    tab = np.minimum(tabs[tabs.searchsorted(starts)], stops)
    labels = pc.utf8_trim(to_arrow(take_spans(lines.data, starts, tab)), " \r")
    sizes = pc.binary_length(labels).to_numpy()
    filled = ~pc.match_substring_regex(to_arrow(lines), r"^[ \t\r]*$").to_numpy(
        zero_copy_only=False
    )
    quoted = pc.match_substring_regex(to_arrow(lines), r'^"[^\t]*"\t".*"$')
    faults = {
        "the label and the text are in quotes. Save the file with no quotes around fields.": (
            quoted.to_numpy(zero_copy_only=False)
        ),
        "there is no tab. Write each document as a label, a tab and its text.": tab == stops,
        "the label before the first tab is empty. Add it, or remove the line.": sizes == 0,
        f"the label has over {MAX_LABEL_BYTES:,} bytes. Put the label before the text.": (
            sizes > MAX_LABEL_BYTES
        ),
    }
    for line in np.flatnonzero(filled & np.any(list(faults.values()), axis=0))[:1]:
        cause = next(cause for cause, where in faults.items() if where[line])
        raise InputError(f"{place(int(line))}: {cause}")
    return Documents(
        _composed(labels.filter(filled)), take_spans(lines.data, tab[filled], stops[filled])
    )


def _composed(labels: pa.Array) -> pa.Array:
    """In NFC, so that a label is the same however its accents were typed."""
    encoded = labels.dictionary_encode()
    names = [unicodedata.normalize("NFC", name) for name in encoded.dictionary.to_pylist()]
    return pa.array(names, labels.type).take(encoded.indices)


def count_words(documents: Documents, labels: list[str], once: bool) -> Rows:
    """How often each word occurs with each label, or with `once`, in how many documents."""
    tokens = split_tokens(documents.texts)
    encoded = to_arrow(tokens.words).dictionary_encode()
    word = encoded.indices.to_numpy().astype(np.int64)
    examples = np.zeros(len(encoded.dictionary), np.int64)
    examples[word] = np.arange(len(word))
    document = np.repeat(np.arange(documents.texts.rows), np.diff(tokens.offsets))
    if once:
        pairs = np.unique(document * len(examples) + word, return_counts=True)[0]
        document, word = np.divmod(pairs, len(examples))
    label = pc.index_in(documents.labels, pa.array(labels, pa.large_string())).to_numpy()
    pairs, counts = np.unique(word * len(labels) + label[document], return_counts=True)
    word, label = np.divmod(pairs, len(labels))
    key = take(tokens.words, examples[word])
    return sort_rows({"key": key, "label": label.astype(np.int32), "count": counts})


def add_word_counts(rows: Rows) -> Rows:
    """Add up the counts of each word and label, in rows that are sorted by word."""
    if not len(rows["count"]):
        return rows
    starts = group_starts(rows["key"])
    word = np.repeat(starts, np.diff(starts, append=len(rows["count"])))
    pairs = (word << 32 | rows["label"]).astype(np.uint64)
    order = np.argsort(pairs, kind="stable")
    firsts = group_starts(pairs[order])
    return {**take(rows, order[firsts]), "count": np.add.reduceat(rows["count"][order], firsts)}
