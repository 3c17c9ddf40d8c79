import math
from collections import Counter

import numpy as np
import pytest

from mtcore.corpus.text import text_of
from mtcore.toolkit.learners import naive_bayes
from mtcore.toolkit.learners.bayes_model import Classifier

# Example 13.1 of Manning, Raghavan and Schütze, Introduction to Information Retrieval.
CHINA = (
    "yes\tChinese Beijing Chinese\nyes\tChinese Chinese Shanghai\n"
    "yes\tChinese Macao\nno\tTokyo Japan Chinese\n"
)


def plain_posteriors(documents, bernoulli, alpha, texts):
    vocabulary = {word for _, words in documents for word in words}
    scores = {}
    for label, size in sorted(Counter(label for label, _ in documents).items()):
        own = [set(words) if bernoulli else words for name, words in documents if name == label]
        counts = Counter(word for words in own for word in words)
        total = size + 2 * alpha if bernoulli else counts.total() + alpha * len(vocabulary)
        p = {word: (counts[word] + alpha) / total for word in vocabulary}
        scores[label] = [
            size * math.prod(p[word] if word in text else 1 - p[word] for word in vocabulary)
            if bernoulli
            else size * math.prod(p.get(word, 1) for word in text)
            for text in texts
        ]
    joint = np.array(list(scores.values()))
    return [list(scores)[best] for best in joint.argmax(0)], joint.max(0) / joint.sum(0)


@pytest.mark.parametrize(("variant", "alpha"), [("multinomial", 1.0), ("bernoulli", 0.5)])
def test_posteriors_match_the_definition(engine, tmp_path, monkeypatch, variant, alpha):
    monkeypatch.setattr(naive_bayes, "_MAX_BLOCK_BYTES", 30_000)
    random = np.random.default_rng(0)

    def words(most):
        return [f"wé{number % most}" for number in random.zipf(1.3, random.integers(12))]

    documents = [(random.choice(["b", "a b", "é"]), words(300)) for _ in range(4000)]
    text = text_of(engine, [f"{label}\t{' '.join(tokens)}" for label, tokens in documents])
    artifact = naive_bayes.train_naive_bayes(engine, text, str(tmp_path / "out"), variant, alpha)
    texts = [words(600) for _ in range(100)]
    labels, probabilities = Classifier(artifact).predict([" ".join(each) for each in texts])
    expected = plain_posteriors(documents, variant == "bernoulli", alpha, texts)
    assert labels == expected[0]
    assert probabilities == pytest.approx(expected[1], rel=1e-9)


def train(cli, tmp_path, text, *options):
    (tmp_path / "train.tsv").write_bytes(text.encode())
    places = "--input", tmp_path / "train.tsv", "--out", tmp_path / "model"
    return cli("naive-bayes", "--direct", *places, *options)


@pytest.mark.parametrize(
    ("variant", "label", "row"),
    [("multinomial", "yes", f"5\t{3 / 7}"), ("bernoulli", "no", "3\t0.8")],
)
def test_the_textbook_example_from_a_windows_file(cli, tmp_path, variant, label, row):
    windows = "\ufeff" + CHINA.replace("\n", "\r\n\t\r\n").replace("\t", " \t ")
    assert train(cli, tmp_path, windows, "--variant", variant).status == 0
    model, stdin = tmp_path / "model", b"Chinese Chinese Chinese Tokyo Japan\n\nunknown\n"
    assert cli("predict", "--model", model, stdin=stdin).out == f"{label}\nyes\nyes\n"
    table = cli("export", model).out.splitlines()
    assert {"prior\tyes\t\t3\t0.75", f"word\tyes\tChinese\t{row}"} <= set(table)
    assert row in cli("inspect", model, "--key", "Chinese").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\n\nno tab here\n", "train.tsv, line 3: there is no tab"),
        ("a\tb\n\ttext\n", "train.tsv, line 2: the label before the first tab is empty"),
        ("a\t\nb\t\n", "has text after its label"),
    ],
)
def test_bad_documents_are_refused_with_their_place(cli, tmp_path, text, message):
    result = train(cli, tmp_path, text)
    assert result.status == 1
    assert message in result.err


def test_a_label_is_the_same_in_nfc_and_nfd(engine, tmp_path):
    text = text_of(engine, ["caf\u00e9\ta", "cafe\u0301\tb", "tea\tc"])
    model = naive_bayes.train_naive_bayes(engine, text, str(tmp_path / "model"))
    assert Classifier(model).labels == ["caf\u00e9", "tea"]
