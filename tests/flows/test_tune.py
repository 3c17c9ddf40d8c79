"""Tuning a system that is already trained."""

import json
import shutil
from types import SimpleNamespace

import pytest
import sacrebleu

from mtcore.corpus.rawtext import SIDES
from mtcore.mapreduce.served_tables import serve_tables
from mtcore.models.lm.store.model import StoredModel, TooManyNgrams
from mtcore.models.phrases.table import PhraseTable
from mtcore.search.features import stored_ngrams
from mtcore.search.settings import Room
from mtcore.training.tuning import rounds as tuning
from mtcore.training.unseen import unseen_lines
from mtcore.translator.system import System
from mtflows import Translator


def tune(cli, trained, model, out):
    sides = "--source", trained.test, "--target", trained.test.with_suffix(".en")
    result = cli("tune", "--model", model, *sides, "--iterations", 3, "--out", out)
    assert result.status == 0, result.err
    return System.open(str(out))


@pytest.fixture(scope="module")
def elsewhere(cli, trained, tmp_path_factory):
    return tune(cli, trained, trained.system, tmp_path_factory.mktemp("tuned"))


def test_tuning_in_place_leaves_a_whole_system_with_a_fresh_report(
    cli, trained, elsewhere, tmp_path
):
    folder = shutil.copytree(trained.system, tmp_path / "system")
    before = System.open(str(folder))
    after = tune(cli, trained, folder, folder)
    assert after.design.weights == elsewhere.design.weights != before.design.weights
    for system in after.artifact, elsewhere.artifact:
        assert system.parameters["tokenized"] is True
        for part in "alignment", "corpus":
            assert (
                system.part(part, None).fingerprint == before.artifact.part(part, None).fingerprint
            )
        assert cli("links", "--model", system.url, stdin="der hund ||| the dog").out == "0-0 1-1\n"
    report = json.loads((folder / "report.json").read_text())
    assert report["weights"] == after.design.weights
    assert report["fingerprint"] == after.artifact.fingerprint
    assert list(report["scores"]) == ["Dev BLEU"]
    assert report["inputs"][0]["files"] == [str(trained.flags[2])]


def test_tuning_a_stage_into_its_own_system_keeps_that_whole(cli, trained, tmp_path):
    folder = shutil.copytree(trained.system, tmp_path / "system")
    after = tune(cli, trained, folder / "untuned", folder)
    assert {"alignment", "corpus"} <= set(after.artifact.parts) and (folder / "corpus").exists()


@pytest.mark.parametrize("most", [64, 20])
def test_what_the_dev_set_reaches_is_read_once(
    cli, trained, elsewhere, tmp_path, monkeypatch, most
):
    """If only the n-grams of so many sentences fit, a block is cut until they do."""
    automaton = StoredModel.automaton

    def limited(model, groups=None, memory=None):
        if groups and groups.rows > most:
            raise TooManyNgrams
        return automaton(model, groups)

    monkeypatch.setattr(StoredModel, "automaton", limited)
    monkeypatch.setattr(tuning, "room_for", lambda *_: Room(1 << 30, whole=False))
    monkeypatch.setattr(tuning, "_KEPT_BLOCKS", 0)
    events, read_pages, decode = [], StoredModel.read_pages, tuning._decode
    monkeypatch.setattr(
        StoredModel, "read_pages", lambda *a: events.append("read") or read_pages(*a)
    )
    monkeypatch.setattr(tuning, "_decode", lambda *a: events.append("decode") or decode(*a))
    assert tune(cli, trained, trained.system, tmp_path).design == elsewhere.design
    first, decodes = events.index("decode"), events.count("decode")
    assert first > 0 and events[first : first + decodes] == ["decode"] * decodes
    assert (decodes > 3) == (most < 60)


def test_asking_at_each_step_gives_the_same_lists(trained, monkeypatch):
    lines = trained.test.read_text().splitlines()[:20]
    expected = Translator(trained.system).nbest(lines, 5, links=True)
    monkeypatch.setattr(stored_ngrams, "part_is_cheaper", lambda *_: False)
    translator = Translator(trained.system, Room(1 << 30, whole=False))
    assert translator.decoder.fetch(translator.tokenize(lines), str).is_stepwise
    assert translator.nbest(lines, 5, links=True) == expected


def test_a_part_is_chosen_for_many_sentences_or_few_pages():
    assert stored_ngrams.part_is_cheaper(10_000, [20] * 500)
    assert stored_ngrams.part_is_cheaper(50, [20])
    assert not stored_ngrams.part_is_cheaper(100_000, [20] * 5)


def test_the_metric_is_followed_by_the_summary_the_report_the_gate_and_later_tuning(
    cli, engine, trained, tmp_path
):
    out = tmp_path / "versions"
    flags = *trained.flags, "--metric", "chrf", "--keep-versions", 2, "--out", out
    assert cli("train", *flags, "--no-tune").status == 0
    result = cli("train", *flags)
    report = json.loads((out / "v0002" / "report.json").read_text())
    version, tuned = report["version"], report["tuning"]
    assert tuned["chrf++"] == tuned["dev_chrf++"][tuned["best"]] > tuned["dev_chrf++"][0]
    assert f"dev chrF++ {version['dev_chrf++']:.2f} against" in result.out + result.err
    assert {"Dev chrF++", "Test chrF++"} <= set(report["scores"])
    assert f"chrF++ {version['dev_chrf++']:.2f}" in (out / "v0002" / "report.html").read_text()
    source, target = (trained.flags[trained.flags.index(f"--dev-{s}") + 1] for s in SIDES)
    sides = [side.read_text().splitlines() for side in (source, target)]
    first, peer = Translator(out / "v0001"), sacrebleu.CHRF(word_order=2)
    found = first.translate(sides[0])
    assert tuned["dev_chrf++"][0] == pytest.approx(peer.corpus_score(found, sides[1:]).score)
    unseen = sorted(unseen_lines(engine, first.system.artifact, sides))
    fair = [[lines[at] for at in unseen] for lines in (found, sides[1])]
    expected = peer.corpus_score(fair[0], fair[1:]).score
    assert version["previous_dev_chrf++"] == pytest.approx(expected)
    again = tune(cli, trained, out / "v0002", tmp_path / "again")
    assert again.artifact.statistics["tuning"]["metric"] == "chrF++"


def test_packed_tables_on_a_local_disk_are_read_in_parts_and_not_served(trained):
    table = PhraseTable.open(System.open(str(trained.system)).parts["phrases"]).table
    tight = SimpleNamespace(in_process=False, slots=2, task_bytes=table.memory_bytes // 2)
    with serve_tables(tight, [table]) as serving:
        assert serving.in_parts and serving.statistics()["tables"] == "local"
