"""A stored naive Bayes classifier.

With n the count of word w with label c, N the label's documents and T its tokens, V the number of
words and a the smoothing:

    multinomial: P(w | c) = (n + a) / (T + aV), for each token
    Bernoulli:   P(w | c) = (n + a) / (N + 2a) if the document has w, else one minus that

Most n are 0. So a label's log score is its `bias`, plus its `base` for each known word, plus a
gain for each word whose n is not 0. Only those counts are stored. Unknown words are ignored.
"""

from collections.abc import Iterator

import numpy as np

from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.formats.sheets import Row, sheet_exports, tsv_line
from mtcore.toolkit.learners.bayes_scores import Gains, best_labels
from storage.artifacts.artifact import Artifact
from storage.columns import Ragged, Rows, take

KIND = "naive-bayes"
VERSION = 1


def label_terms(
    variant: str,
    alpha: float,
    documents: np.ndarray,
    words: int,
    label: np.ndarray,
    count: np.ndarray,
    times: np.ndarray,
) -> Rows:
    """Each label's terms, given that `times[i]` words have `count[i]` with `label[i]`."""
    bias = np.log(documents / documents.sum())
    if variant == "bernoulli":
        total = documents + 2.0 * alpha
        base = np.log(alpha / (documents + alpha))
        absent = times * np.log1p(-count / (documents[label] + alpha))
        bias += words * np.log1p(-alpha / total) + np.bincount(label, absent, len(bias))
    else:
        total = np.bincount(label, count * times, len(bias)) + alpha * words
        base = np.log(alpha / total)
    return {"documents": documents, "total": total, "bias": bias, "base": base}


class Classifier:
    """Looks each batch's words up in the table, which need not fit in memory."""

    def __init__(self, artifact: Artifact) -> None:
        self._terms, self._table = artifact.arrays("labels"), artifact.table("counts")
        self._alpha: float = artifact.parameters["alpha"]
        self._bernoulli: bool = artifact.parameters["variant"] == "bernoulli"
        self.labels: list[str] = self._terms["name"].to_strings()

    def predict(self, texts: list[str]) -> tuple[list[str], np.ndarray]:
        """Each tokenized text's likeliest label, and that label's probability."""
        tokens = split_tokens(Ragged.of_strings(texts))
        vocabulary = Vocabulary.of_words(tokens.words)
        rows, starts, stops = self._table.lookup(vocabulary.words, ["label", "count"])
        gain = np.log1p(rows["count"] / self._alpha)
        if self._bernoulli:
            documents = self._terms["documents"][rows["label"]]
            gain -= np.log1p(-rows["count"] / (documents + self._alpha))
        best, probabilities = best_labels(
            Ragged(vocabulary.ids(tokens.words), tokens.offsets),
            Gains(starts, stops, rows["label"], gain),
            self._terms["bias"],
            self._terms["base"],
            self._bernoulli,
        )
        return [self.labels[label] for label in best], probabilities

    def rows(self) -> Iterator[Row]:
        """Priors, the probability of a word that a label never had, and those of the others."""
        yield "kind", "label", "word", "count", "probability"
        documents = self._terms["documents"].tolist()
        everything = sum(documents)
        for label, count in zip(self.labels, documents, strict=True):
            yield "prior", label, "", count, count / everything
        for label, total in zip(self.labels, self._terms["total"].tolist(), strict=True):
            yield "unseen", label, "", 0, self._alpha / total
        for rows in self._table.scan():
            yield from self._word_rows(rows)

    def word_rows(self, word: str) -> Iterator[Row]:
        return self._word_rows(self._table.lookup(Ragged.of_strings([word])).in_order().rows)

    def _word_rows(self, rows: Rows) -> Iterator[Row]:
        labels = take(self._terms["name"], rows["label"]).to_strings()
        probabilities = (rows["count"] + self._alpha) / self._terms["total"][rows["label"]]
        columns = labels, rows["key"].to_strings(), rows["count"].tolist(), probabilities.tolist()
        return (("word", *row) for row in zip(*columns, strict=True))


def entries(artifact: Artifact, key: str) -> list[str]:
    return [tsv_line(row) for row in Classifier(artifact).word_rows(key)]


EXPORTS = sheet_exports(lambda artifact: Classifier(artifact).rows())
