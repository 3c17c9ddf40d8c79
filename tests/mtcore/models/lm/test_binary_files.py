import contextlib
import copy
import functools
import gzip
import http.server
import multiprocessing
import os
import pickle
import shutil
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.models.lm.binary.listing import list_ngrams
from mtcore.models.lm.binary.model import BinaryModel
from mtflows import LanguageModel, MtflowsError, State, kenlm
from storage.columns import Ragged
from tests.corpora import zipfian
from tests.moses_model import INI, write_model
from tests.plain_lm import read_arpa

PROBING = [f"probing{kind}.bin" for kind in ("", "-no-words", "-rest", "-gaps")]
TRIES = [f"trie{kind}.bin" for kind in ("", "-quantized", "-compressed", "-both", "-gaps")]
FILES = [*PROBING, *TRIES, "trie-no-words.bin", "trie-bigrams.bin", "model.arpa", "gaps.arpa"]


@pytest.fixture(scope="module")
def queries(made_by_kenlm):
    return (made_by_kenlm / "queries.txt").read_text("utf-8").splitlines()


def by_query(path):
    """For each word and </s>: its score, its n-gram's length, and whether it is unknown."""
    printed = path.with_name(f"{path.name}.query").read_text("utf-8")
    words = [each.split() for each in printed.split("\t") if each.strip()]
    return [(np.float32(score), int(n), word.endswith("=0")) for word, n, score in words]


def total_by_query(path):
    return pytest.approx(sum(float(score) for score, _, _ in by_query(path)), rel=1e-6)


def total_by_score(cli, model, queries):
    result = cli("score", "--model", model, stdin="\n".join(queries) + "\n")
    assert result.status == 0, result.err
    return sum(map(float, result.out.split()))


@pytest.mark.parametrize("name", FILES)
def test_each_word_scores_exactly_as_in_query(cli, made_by_kenlm, queries, name):
    path = made_by_kenlm / name
    for model in LanguageModel(path), kenlm.Model(str(path)):
        assert [word for line in queries for word in model.full_scores(line)] == by_query(path)
    assert total_by_score(cli, path, queries) == total_by_query(path)


@pytest.mark.parametrize("name", ["trie-both.bin", "trie-gaps.bin", "probing.bin"])
def test_an_imported_file_scores_the_same(cli, made_by_kenlm, queries, tmp_path, name):
    copied = shutil.copy(made_by_kenlm / name, tmp_path)
    assert cli("import", copied, "--out", tmp_path / "lm").status == 0
    os.remove(copied)
    assert total_by_score(cli, tmp_path / "lm", queries) == total_by_query(made_by_kenlm / name)
    exported = cli("export", tmp_path / "lm")
    assert ("only hashes" in exported.err) == (name in PROBING) == (exported.status == 1)


def test_a_trie_gives_back_its_arpa_file(made_by_kenlm, tmp_path):
    LanguageModel(made_by_kenlm / "trie-compressed.bin").write_arpa(tmp_path / "again.arpa")
    paths = tmp_path / "again.arpa", made_by_kenlm / "model.arpa"
    again, original = (read_arpa(path.read_text("utf-8")) for path in paths)
    assert again.keys() == original.keys()
    assert np.allclose([again[ngram] for ngram in original], list(original.values()), atol=1e-6)


def test_what_a_file_cannot_do_is_said(made_by_kenlm, tmp_path):
    with pytest.raises(MtflowsError, match=r"probing\.bin .* only hashes"):
        LanguageModel(made_by_kenlm / "probing.bin").write_arpa(tmp_path / "lm.arpa")
    with pytest.raises(MtflowsError, match="without its words"):
        LanguageModel(made_by_kenlm / "trie-no-words.bin").next_words("w0")


def test_a_moses_system_may_name_a_trie(cli, made_by_kenlm, tmp_path):
    def imported(name):
        ini = write_model(tmp_path / name, INI.replace("order=2", "order=4"))
        shutil.copy(made_by_kenlm / name, ini.parent / "lm.arpa")
        return cli("import", ini, "--out", tmp_path / f"{name}-system")

    def translated(name):
        assert imported(name).status == 0
        return cli("translate", "--model", tmp_path / f"{name}-system", "--scores", stdin="w0 w1")

    assert translated("trie.bin").out == translated("model.arpa").out != ""
    assert "only hashes" in imported("probing.bin").err


def test_next_words_are_those_that_score_best(made_by_kenlm):
    model = LanguageModel(made_by_kenlm / "trie.bin")
    ranked = model.next_words("w0", top=None)
    assert sum(10**score for _, score in ranked) == pytest.approx(1, abs=1e-4)
    word, score = ranked[0]
    assert list(model.full_scores(f"w0 {word}", eos=False))[-1].log_prob == score


@pytest.mark.parametrize("name", ["probing.bin", "trie-both.bin"])
def test_a_file_cut_anywhere_is_refused_by_name(made_by_kenlm, name):
    data = np.fromfile(made_by_kenlm / name, np.uint8)
    for size in [*range(33, 200), *range(200, len(data), 61), len(data) - 1]:
        with pytest.raises(MtflowsError, match="the-file is cut short"):
            BinaryModel(data[:size], "the-file")


@pytest.mark.parametrize(
    ("at", "changed", "message"),
    [
        (49, b"6", "format version 6"),
        (34, b"incomplete\n", "did not finish"),
        (60, b"\x3f\x80\0\0", "big-endian"),
        (96, b"\x09", "data structure 9"),
        (104, b"\x07", "version 7"),
        (88, b"\xff", "damaged"),
    ],
)
def test_an_unknown_version_is_refused(cli, made_by_kenlm, tmp_path, at, changed, message):
    data = bytearray((made_by_kenlm / "trie.bin").read_bytes())
    data[at : at + len(changed)] = changed
    (tmp_path / "new.bin").write_bytes(data)
    result = cli("score", "--model", tmp_path / "new.bin", stdin="w0\n")
    assert result.status == 1 and "new.bin" in result.err and message in result.err


@settings(max_examples=300)
@given(st.sampled_from(PROBING + TRIES), st.integers(0, 2**32), st.integers(1, 3000))
def test_a_damaged_file_gives_scores_or_a_message(made_by_kenlm, queries, name, seed, count):
    data, chance = np.fromfile(made_by_kenlm / name, np.uint8), np.random.default_rng(seed)
    start = int(chance.choice([88, 140, chance.integers(88, len(data))]))
    data[chance.integers(start, len(data), count)] = chance.choice([0, 255, seed % 256], count)
    with contextlib.suppress(MtflowsError):
        model = BinaryModel(data, name)
        assert np.isfinite(model.score_lines(Ragged.of_strings(queries)).scores).all()
        if model.layout.is_trie:
            assert list_ngrams(model, model.order, 0, 10**6)[0].max(initial=0) < model.layout.words


def test_a_file_too_large_for_the_workers_is_refused_first(cli, made_by_kenlm, tmp_path):
    large = shutil.copy(made_by_kenlm / "probing-no-words.bin", tmp_path)
    os.truncate(large, 100_000_000)
    flags = "--input", made_by_kenlm / "queries.txt", "--out", tmp_path / "out"
    result = cli("perplexity", "--model", large, "--memory", "400MB", "--workers", 1, *flags)
    assert result.status == 2 and "needs --memory 451MB" in result.err


def test_a_compressed_binary_file_is_read(cli, made_by_kenlm, queries, tmp_path):
    (tmp_path / "lm.bin.gz").write_bytes(gzip.compress((made_by_kenlm / "trie.bin").read_bytes()))
    expected = total_by_query(made_by_kenlm / "trie.bin")
    assert total_by_score(cli, tmp_path / "lm.bin.gz", queries) == expected


def test_a_file_is_read_from_a_web_server(cli, made_by_kenlm, queries):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=made_by_kenlm)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/trie.bin?download=true"
            total = total_by_score(cli, url, queries)
        finally:
            server.shutdown()
    assert total == total_by_query(made_by_kenlm / "trie.bin")


def test_the_cache_drops_only_its_own_idle_files(made_by_kenlm, tmp_path, monkeypatch):
    monkeypatch.setenv("MTFLOWS_MODEL_CACHE", str(tmp_path))
    idle, recent, own = (tmp_path / f"{name}-1.binary" for name in ("a" * 32, "b" * 32, "mine"))
    for path in idle, recent, own:
        path.touch()
    for path in idle, own:
        os.utime(path, (0, 0))
    (tmp_path / "lm.gz").write_bytes(gzip.compress((made_by_kenlm / "trie.bin").read_bytes()))
    LanguageModel(tmp_path / "lm.gz")
    assert [path.exists() for path in (idle, recent, own)] == [False, True, True]


def test_a_large_batch_is_answered_in_order(cli, made_by_kenlm, queries):
    def scores(lines):
        text = "\n".join(lines) + "\n"
        return cli("score", "--model", made_by_kenlm / "probing.bin", stdin=text).out.split()

    assert scores(queries * 401 + queries[:7]) == scores(queries) * 401 + scores(queries[:7])


def test_an_arpa_file_is_read_once_until_it_changes(cli, made_by_kenlm, tmp_path, model_cache):
    path, text = tmp_path / "lm.arpa", "\n" + (made_by_kenlm / "gaps.arpa").read_text("utf-8")

    def score():
        result = cli("score", "--model", path, stdin="w0\n")
        return float(result.out), "Reading" in result.err

    path.write_text(text, "utf-8")
    first, was_read = score()
    assert was_read and score() == (first, False)
    os.truncate(max(model_cache.glob("*.binary"), key=os.path.getmtime), 500)
    assert score() == (first, True)
    path.write_text(text.replace("\n-0.", "\n-1."), "utf-8")
    assert score()[0] < first


def test_an_arpa_file_loads_with_nowhere_to_keep_it(made_by_kenlm, monkeypatch):
    monkeypatch.setenv("MTFLOWS_MODEL_CACHE", str(made_by_kenlm / "queries.txt" / "cache"))
    expected = LanguageModel(made_by_kenlm / "probing.bin").score("w0 w1")
    assert LanguageModel(made_by_kenlm / "model.arpa").score("w0 w1") == expected


def test_the_kenlm_interface(made_by_kenlm):
    config = kenlm.Config()
    config.load_method = kenlm.LoadMethod.LAZY
    path = made_by_kenlm / "probing.bin"
    model = pickle.loads(pickle.dumps(kenlm.LanguageModel(os.fsencode(path), config)))
    assert (model.path, model.order) == (os.fsencode(path), 4)
    assert "été" in model and "été".encode() in model and "<unk>" not in model
    state, total = kenlm.State(), np.float32(0)
    model.BeginSentenceWrite(state)
    for word in ["w0", "w1", "unseen", "w0", "</s>"]:
        before = copy.copy(state)
        total += np.float32(model.BaseScore(state, word, state))
        assert before != state
    assert total == model.score(b"w0 w1\fw?\nw0") == model.score("w0 w1 ? w0 </s>", eos=False)
    assert model.perplexity("w0 w1 ? w0") == pytest.approx(10 ** (-total / 5))
    # Nothing follows </s> in this model, so it leaves no history.
    assert state == kenlm.State() < before and hash(state) == hash(kenlm.State())
    with pytest.raises(OSError, match=r"Cannot read model 'missing\.arpa'"):
        kenlm.Model("missing.arpa")


@pytest.mark.parametrize("options", [{"order": 1}, {"order": 5, "prune_entropy": 1e-4}])
def test_a_stored_model_scores_the_same_as_a_binary_file(cli, engine, tmp_path, options):
    lines = zipfian(400)
    stored = LanguageModel.train(lines[:300], tmp_path / "lm", engine=engine, **options)
    cli("export", tmp_path / "lm", "--format", "kenlm", "--to", tmp_path / "lm.bin")
    saved = shutil.copy(kenlm.Model(tmp_path / "lm").path.decode(), tmp_path / "saved.bin")
    expected = pytest.approx(stored.score_batch(lines), abs=1e-4)
    for model in kenlm.Model(tmp_path / "lm.bin"), kenlm.Model(saved):
        assert [model.score(line) for line in lines] == expected
    state = State()
    stored.NullContextWrite(state)
    stepped = [stored.BaseScore(state, word, state) for word in lines[0].split()]
    assert sum(stepped) == pytest.approx(stored.score(lines[0], False, False), abs=1e-4)


def test_a_pickled_model_outlives_its_files(engine, made_by_kenlm, tmp_path):
    arpa = shutil.copy(made_by_kenlm / "model.arpa", tmp_path)
    models = [
        LanguageModel(arpa),
        LanguageModel(made_by_kenlm / "trie.bin"),
        LanguageModel.train(zipfian(50), order=3, engine=engine),
        LanguageModel.train(zipfian(50), tmp_path / "lm", 2, engine=engine, units="characters"),
    ]
    expected = [model.score("w0 w1") for model in models]
    assert [engine.client.submit(model.score, "w0 w1").result() for model in models] == expected
    assert all(model.BaseScore(State(), "w", State()) < 0 for model in models)
    pickled = pickle.dumps(models)
    os.remove(arpa)
    shutil.rmtree(models[2].path)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        program = "[each.score('w0 w1') for each in __import__('pickle').loads(pickled)]"
        assert pool.apply(eval, (program, {"pickled": pickled})) == expected
