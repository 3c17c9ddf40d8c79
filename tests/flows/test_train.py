import json
import os
import re
import shutil

import pytest

from mtflows import Translator
from tests.corpora import noisy_parallel, parallel, write_lines, write_parallel

AWKWARD = ["a | b", "see [ 1 ]", "x ||| y", "<b> bold </b>", "<script>alert(1)</script> &amp;"]


def report_of(system):
    return json.loads((system / "report.json").read_text())


def stages_run(result):
    return {line.split(":")[0] for line in result.err.splitlines() if ": done in" in line}


def test_a_tuned_system_translates_and_reports(trained):
    [translation] = Translator(trained.system).translate(["der hund hat den ball gefunden ."])
    assert translation == "the dog has found the ball ."
    report = report_of(trained.system)
    assert report["scores"]["Test BLEU"] > 60
    assert report["tuning"]["bleu"] == max(report["tuning"]["dev_bleu"])
    assert {"align", "phrases", "lm", "tune"} <= {stage["name"] for stage in report["stages"]}
    page = (trained.system / "report.html").read_text()
    assert page.count("<svg") >= 3 and "<script" not in page


def test_only_stages_whose_inputs_changed_run_again(cli, trained, tmp_path):
    shutil.copytree(trained.system.parent, tmp_path, dirs_exist_ok=True)
    flags = [tmp_path / flag.name if hasattr(flag, "name") else flag for flag in trained.flags]
    flags += ["--out", tmp_path / "system"]
    assert stages_run(cli("train", *flags)) == set()
    reference = tmp_path / "dev-text.en"
    before = reference.stat()
    reference.write_text(reference.read_text().replace("dog", "cat"))
    os.utime(reference, ns=(before.st_atime_ns, before.st_mtime_ns))
    again = stages_run(cli("train", *flags))
    assert "tune" in again and not again & {"align", "phrases", "lm"}


def test_workers_and_memory_do_not_change_the_system(
    cli, trained, is_same_system, was_cut_up, tmp_path
):
    cli("train", *trained.flags, "--workers", 1, "--memory", "600MB", "--out", tmp_path)
    assert was_cut_up(tmp_path) and is_same_system(tmp_path)


def test_raw_text_comes_out_cased_and_detokenized(cli, tmp_path):
    source, target = write_parallel(tmp_path / "train", 600, tokenized=False)
    languages = "--source-lang", "de", "--target-lang", "en"
    result = cli(
        "train", "--source", source, "--target", target, *languages, "--out", tmp_path / "s"
    )
    assert "default weights" in result.err
    decomposed = "Der\u00a0Hund la\u0308uft in Berlin.\r\n"
    translated = cli("translate", "--model", tmp_path / "s", stdin=decomposed)
    assert translated.out == "The dog runs in Berlin.\n"


def test_no_word_is_cut_at_a_combining_mark(cli, tmp_path):
    pairs = ["कुत्ता दौड़ता है।\tThe dog runs.", "बिल्ली सोती है।\tThe cat sleeps."]
    text = write_lines(tmp_path / "pairs.tsv", pairs)
    cli("train", "--bitext", text, "--source-lang", "hi", "--out", tmp_path / "s")
    lexicon = cli("export", tmp_path / "s", "--part", "alignment", "--format", "lexicon").out
    assert {"कुत्ता", "बिल्ली", "सोती"} <= set(lexicon.split())


def test_a_dev_set_is_set_aside_from_a_large_corpus(cli, tmp_path):
    source, target = noisy_parallel(tmp_path / "train", 12_000)
    result = cli(
        "train", "--tokenized", "--source", source, "--target", target, "--out", tmp_path / "s"
    )
    corpus = report_of(tmp_path / "s")["corpus"]
    assert f"{corpus['held_out_pairs']:,} pairs are set aside" in result.err
    assert corpus["training_pairs"] <= 12_000 - corpus["held_out_pairs"] < 12_000


def test_markup_and_bars_are_words_and_unusable_pairs_are_counted(cli, tmp_path):
    pairs = [
        *((line, line) for line in AWKWARD),
        ("", "x"),
        ("a " * 500, "b " * 500),
        *parallel(99),
    ]
    source, target = (
        write_lines(tmp_path / n, side)
        for n, side in zip("st", zip(*pairs, strict=True), strict=True)
    )
    cli("train", "--tokenized", "--source", source, "--target", target, "--out", tmp_path / "out")
    assert Translator(tmp_path / "out").translate(AWKWARD) == AWKWARD
    corpus = report_of(tmp_path / "out")["corpus"]
    assert (corpus["empty_pairs"], corpus["long_pairs"]) == (1, 1)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page


def test_every_line_is_answered(cli, trained):
    lines = ["", "qqq zzz", *AWKWARD, "der hund läuft . " * 500, ""]
    answers = cli("translate", "--model", trained.system, stdin="\n".join([*lines, ""])).out
    answers = answers.split("\n")[:-1]
    assert len(answers) == len(lines) and answers[:2] == lines[:2] and answers[-1] == ""
    assert sorted(answers[4].split()) == ["x", "y", "|||"]
    assert answers[-2].split().count("dog") == 500


def test_a_translation_does_not_depend_on_its_batch(trained):
    lines = trained.test.read_text().splitlines()[:20]
    lines += ["der kinderhund sieht qqq .", "qqq", ""]
    translator = Translator(trained.system)
    together = translator.nbest(lines, 3, links=True)
    assert [translator.nbest([line], 3, links=True)[0] for line in lines] == together
    assert translator.nbest(lines[::-2], 3, links=True) == together[::-2]
    assert Translator(trained.system, memory=100_000).nbest(lines, 3, links=True) == together


def test_decode_keeps_the_order_and_writes_moses_lists(cli, trained, tmp_path):
    decode = "decode", "--model", trained.system, "--input", trained.test, "--out"
    cli(*decode, tmp_path / "best")
    best = [line.split("\t")[0] for line in trained.translations.splitlines()]
    assert cli("export", tmp_path / "best").out.splitlines() == best
    cli(*decode, tmp_path / "lists", "--nbest", 3)
    rows = [line.split(" ||| ") for line in cli("export", tmp_path / "lists").out.splitlines()]
    assert [int(row[0]) for row in rows] == sorted([*range(60)] * 3)
    assert "LM0=" in rows[0][2] and float(rows[0][3]) >= float(rows[1][3])


def test_tuning_recovers_from_bad_weights_and_takes_several_references(cli, trained, tmp_path):
    cli("export", trained.system, "--format", "moses", "--to", tmp_path / "moses")
    ini = tmp_path / "moses" / "moses.ini"
    ini.write_text(re.sub(r"WordPenalty0= .*", "WordPenalty0= -1.5", ini.read_text()))
    cli("import", ini, "--out", tmp_path / "wordy")
    source, noisy = noisy_parallel(tmp_path / "dev", 150, seed=7)
    clean = write_parallel(tmp_path / "clean", 150, seed=7)[1]

    def curve(name, *references):
        flags = [flag for each in references for flag in ("--target", each)]
        cli(
            "tune",
            "--model",
            tmp_path / "wordy",
            "--source",
            source,
            *flags,
            "--out",
            tmp_path / name,
        )
        return json.loads(cli("inspect", tmp_path / name, "--json").out)["statistics"]["tuning"]

    one, two = curve("one", noisy), curve("two", noisy, clean)
    assert two["bleu"] > 95 > one["bleu"] > one["dev_bleu"][0] + 10


@pytest.mark.parametrize("flag", ["--target", "--dev-target"])
def test_sides_of_different_lengths_are_refused_before_training(cli, trained, tmp_path, flag):
    flags = list(trained.flags)
    flags[flags.index(flag) + 1] = write_lines(tmp_path / "short", ["one", "two"])
    result = cli("train", *flags, "--out", tmp_path / "out")
    assert result.status == 1 and "short has 2" in result.err and not stages_run(result)
    assert not (tmp_path / "out").exists()


def test_a_dev_line_too_long_to_translate_is_refused_before_training(cli, trained, tmp_path):
    flags = list(trained.flags)
    for flag, name in (("--dev-source", "dev"), ("--dev-target", "other")):
        flags[flags.index(flag) + 1] = write_lines(tmp_path / name, ["a", "a " * 10_001])
    result = cli("train", *flags, "--out", tmp_path / "out")
    assert result.status == 1 and "dev, line 2 has 10,001" in result.err and not stages_run(result)


def test_a_worse_version_is_not_promoted_and_a_good_one_rolls_back(cli, tmp_path):
    corpus, out = tmp_path / "corpus", tmp_path / "versions"
    corpus.mkdir()
    dev = write_parallel(tmp_path / "dev", 40, seed=9)

    def train():
        flags = "--source", corpus / "*.de", "--target", corpus / "*.en", "--tokenized"
        flags += "--dev-source", dev[0], "--dev-target", dev[1], "--keep-versions", 3
        assert cli("train", *flags, "--out", out).status == 0
        return json.loads(cli("inspect", out, "--json").out)["statistics"]

    write_parallel(corpus / "first", 25)
    assert train()["current"] == train()["current"] == "v0001"
    first = Translator(out).translate(dev[0].read_text().splitlines())
    write_parallel(corpus / "second", 400, seed=1)
    assert train()["current"] == "v0002"
    assert report_of(out)["previous_scores"]["Dev BLEU"] < report_of(out)["scores"]["Dev BLEU"]
    for name in ("first", "second"):
        write_lines(corpus / f"{name}.en", (corpus / f"{name}.en").read_text().splitlines()[::-1])
    worse = train()
    assert worse["current"] == "v0002" and not worse["history"][-1]["promoted"]
    moses = "--format", "moses", "--to", tmp_path / "moses"
    assert cli("export", out, "--part", "v0001", *moses).status == 0
    assert cli("rollback", out).status == 0
    assert Translator(out).translate(dev[0].read_text().splitlines()) == first
    write_parallel(corpus / "third", 25, seed=2)
    assert len(train()["history"]) == 3


def test_inspect_draws_a_pair(cli, trained, tmp_path):
    pair = "inspect", trained.system, "--pair", "der hund ||| the dog"
    assert json.loads(cli(*pair, "--json").out)["links"] == [[0, 0], [1, 1]]
    cli(*pair, "--to", tmp_path / "pair.png")
    assert (tmp_path / "pair.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("memory", [0, 2_000_000])
def test_models_that_do_not_fit_give_the_same_lists(trained, monkeypatch, memory):
    lines = ["", *trained.test.read_text().splitlines()[:12], "unknown words only"]
    expected = Translator(trained.system).nbest(lines, 5, links=True)
    monkeypatch.setattr("mtcore.models.lm.store.model.automaton_bytes", lambda *_: 1 << 30)
    assert Translator(trained.system, memory).nbest(lines, 5, links=True) == expected


def test_served_tables_are_asked_over_the_network_with_no_memory_limit(cli, trained, tmp_path):
    flags = "--input", trained.test, "--tables", "served", "--workers", 2, "--out", tmp_path
    assert cli("decode", "--model", trained.system, *flags).status == 0
    assert json.loads(cli("inspect", tmp_path, "--json").out)["statistics"]["remote_lookups"] > 0
