import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mtcore.corpus import encoded
from mtcore.mapreduce import shuffle
from mtcore.models.lm.estimate import training
from mtcore.models.lm.store import model as stored_model
from mtflows import LanguageModel, State
from storage.columns import Ragged
from tests.corpora import write_lines, zipfian
from tests.plain_lm import kneser_ney, marked, ngram_counts, read_arpa, sentence_score

LINES = zipfian(1500)


def entries(model, folder):
    model.write_arpa(folder / "model.arpa")
    return read_arpa((folder / "model.arpa").read_bytes().decode())


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    names = [ngram for ngram in expected if ngram != ("<s>",)]
    np.testing.assert_allclose([found[n] for n in names], [expected[n] for n in names], atol=1e-4)
    assert found["<s>",][1] == pytest.approx(expected["<s>",][1], abs=1e-4)


def assert_normalized(model):
    for context in ["", "w0", "w1 w0", "w0 w0 w0", "w7 w2", "unseen w0", *LINES[:10]]:
        for bos in (True, False):
            scores = [score for _, score in model.next_words(context, None, bos)]
            assert np.power(10, scores).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3, 5, 10])
def test_kneser_ney_follows_its_definition(engine, tmp_path, order):
    model = LanguageModel.train(LINES, order=order, engine=engine)
    assert_same(entries(model, tmp_path), kneser_ney(LINES, order))


def test_contexts_may_straddle_many_ranges(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 8000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)
    model = LanguageModel.train(LINES, order=4, engine=engine)
    expected = kneser_ney(LINES, 4)
    assert_same(entries(model, tmp_path), expected)
    unseen = zipfian(50, seed=1, words=400)
    wanted = [sentence_score(expected, line) for line in unseen]
    np.testing.assert_allclose(model.score_batch(unseen), wanted, atol=1e-3)


@pytest.mark.parametrize("prune", [(), (1,)])
def test_a_vocabulary_that_no_process_holds_gives_the_same_model(
    engine, tmp_path, monkeypatch, prune
):
    lines = [*zipfian(1500, words=3000), "<s> w1 <unk> <UNK> é </s>", ""]
    held = LanguageModel.train(lines, order=3, prune=prune, engine=engine)
    held.write_arpa(tmp_path / "held")
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 30_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 1000)
    monkeypatch.setattr(encoded, "_MOST_PIECE_BYTES", 5000)
    monkeypatch.setattr(encoded.Corpus, "vocabulary", None)
    monkeypatch.setattr(training, "_BYTES_PER_WORD", 1 << 40)
    spread = LanguageModel.train(lines, tmp_path / "lm", order=3, prune=prune, engine=engine)
    spread.write_arpa(tmp_path / "spread")
    assert read_arpa((tmp_path / "spread").read_text()) == read_arpa(
        (tmp_path / "held").read_text()
    )

    unseen = [*zipfian(50, seed=1, words=4000), "<UNK> é"]
    monkeypatch.setattr(stored_model, "_MOST_HELD_WORDS", 0)
    stored = stored_model.StoredModel.open(str(tmp_path / "lm"))
    ids = stored.encode(Ragged.of_strings(unseen))
    assert "words" not in vars(stored)
    assert (
        ids.data.tolist() == stored.words.find(Ragged.of_strings(" ".join(unseen).split())).tolist()
    )


@settings(max_examples=15)
@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "c", "é"]), max_size=6), min_size=1, max_size=9),
    st.integers(1, 7),
)
@example([["a", "b"]] * 1000, 3)
@example([["a"], [], ["b"]], 6)
def test_any_small_corpus_gives_a_distribution(engine, sentences, order):
    assert_normalized(LanguageModel.train([*sentences, ["a"]], order=order, engine=engine))


def test_count_pruning_keeps_the_frequent_ngrams(engine, tmp_path):
    model = LanguageModel.train(LINES, order=4, prune=[0, 1, 2], engine=engine)
    counts = ngram_counts(marked(LINES), 4)
    kept = {ngram for ngram, count in counts.items() if count > [0, 1, 2, 2][len(ngram) - 1]}
    assert entries(model, tmp_path).keys() == kept | {("<unk>",)}
    assert_normalized(model)


def test_entropy_pruning_shrinks_a_model_that_stays_normalized(engine, tmp_path):
    model = LanguageModel.train(LINES, order=3, prune_entropy=1e-4, engine=engine)
    assert len(entries(model, tmp_path)) < len(kneser_ney(LINES, 3)) / 2
    assert_normalized(model)


def test_a_fixed_vocabulary_trains_the_unknown_word(engine, tmp_path):
    model = LanguageModel.train(LINES, order=2, vocabulary=["w0", "w1", "never"], engine=engine)
    words = {ngram[0] for ngram in entries(model, tmp_path) if len(ngram) == 1}
    assert words == {"w0", "w1", "never", "<s>", "</s>", "<unk>"}
    assert model.score("w5") == model.score("w6") > model.score("never")
    assert_normalized(model)


def test_stupid_backoff_is_a_ratio_of_counts(engine):
    model = LanguageModel.train(["a b c", "a b d", "c a"], None, 3, "stupid-backoff", engine=engine)
    scores = [10**each.log_prob for each in model.full_scores("a b a", eos=False)]
    assert scores == pytest.approx([2 / 3, 1, 0.4 * 0.4 * 3 / 11], rel=1e-4)


def test_interpolation_favours_the_model_that_suits_the_held_out_text(engine):
    other = [line.replace("w1", "x") for line in zipfian(800, seed=2)]
    models = [LanguageModel.train(text, order=3, engine=engine) for text in (LINES, other)]
    held_out = zipfian(200, seed=3)
    tuned = LanguageModel.interpolate(models, held_out=held_out, engine=engine)
    even = LanguageModel.interpolate(models, weights=[1, 1], engine=engine)
    assert tuned.score_batch(held_out).sum() > even.score_batch(held_out).sum()
    assert "x" in tuned and "w1" in tuned
    assert_normalized(tuned)
    assert_normalized(even)


def test_word_by_word_scores_add_up_to_the_sentence(engine):
    model = LanguageModel.train(LINES, order=4, engine=engine)
    line, state, total = "w0 w1 unseen w0 w0 w2", State(), 0
    model.BeginSentenceWrite(state)
    for word in [*line.split(), "</s>"]:
        total += model.BaseScore(state, word, state)
    assert total == pytest.approx(model.score(line), abs=1e-4)
    assert [each.oov for each in model.full_scores(line)] == [at == 2 for at in range(7)]
    assert model.perplexity(line) == pytest.approx(10 ** (-total / 7), rel=1e-4)


def test_saved_counts_train_the_same_model_as_their_texts(cli, tmp_path):
    for name, lines in (("old", LINES[:900]), ("new", LINES[900:])):
        text = write_lines(tmp_path / f"{name}.txt", lines)
        cli("count", "--input", text, "--order", 3, "--sentence-markers", "--out", tmp_path / name)
    counts = [tmp_path / "old", tmp_path / "new"]
    assert cli("lm", "--counts", *counts, "--order", 3, "--out", tmp_path / "lm").status == 0
    assert_same(read_arpa(cli("export", tmp_path / "lm").out), kneser_ney(LINES, 3))


def test_pruned_counts_are_refused(cli, tmp_path):
    text, counts = write_lines(tmp_path / "text", LINES), tmp_path / "counts"
    cli("count", "--input", text, "--sentence-markers", "--min-count", 2, "--out", counts)
    refused = cli("lm", "--counts", counts, "--order", 1, "--out", tmp_path / "lm")
    assert refused.status and "--min-count" in refused.err
