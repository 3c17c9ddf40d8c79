"""`learn`: what a lesson changes, and what it outlasts."""

import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mtflows import MtflowsError, Translator
from tests.corpora import parallel, write_lines

HOUND = ("Der Hund schläft im Garten.", "The hound sleeps in the garden.")
OTHER = "Eine nasse Katze hat den braunen Hund geholt."
TEACHER = """
import itertools, sys
from mtflows import Translator
translator = Translator(sys.argv[1])
for number in itertools.count():
    translator.learn([(f"Wort {'x' * number}", f"Word {'y' * number}")])
    print(number, flush=True)
"""


def other(translator):
    """The word for a dog in a sentence that is in no memory."""
    [found] = translator.best([OTHER])
    assert not found.from_memory and found.text.startswith("A wet cat has fetched the brown ")
    return found.text.split()[-1].strip(".")


def test_a_correction_comes_back_and_carries_over_until_it_is_undone(system):
    teacher, reader = Translator(system), Translator(system)
    assert other(reader) == "dog"
    assert teacher.learn([HOUND]) == (1, 1)
    assert reader.translate([HOUND[0]]) == [HOUND[1]]
    assert other(reader) == other(Translator(system, exact_matches=False)) == "hound"
    assert other(Translator(system, lessons=False)) == "dog"
    teacher.learn([("Ein Hund wartet am Strand.", "A pooch waits on the beach.")])
    assert other(reader) == "pooch"
    assert teacher.undo() == (2, 1) and other(reader) == "hound"
    assert teacher.undo() == (1, 1) and other(reader) == "dog"
    with pytest.raises(MtflowsError, match="no lesson"):
        teacher.undo()


def test_new_words_on_both_sides_are_learned(system):
    translator = Translator(system)
    translator.learn([("Der Igel sucht den Hundehut.", "The hedgehog looks for the bonnet.")])
    found = translator.translate(["Ein kleiner Igel hat einen Hundehut gefunden."])
    assert found == ["A small hedgehog has found a bonnet."]


def test_one_odd_pair_among_many_corrects_nothing(system):
    translator = Translator(system)
    translator.learn([*parallel(300, seed=5, tokenized=False), HOUND])
    assert other(translator) == "dog"


def test_a_translation_does_not_depend_on_its_batch_or_on_the_memory_allowed(system):
    pairs = [(a, b.replace("the", "yon")) for a, b in parallel(60, seed=6, tokenized=False)]
    Translator(system).learn(pairs)
    lines = [source for source, _ in parallel(6, seed=7, tokenized=False)]
    together = Translator(system, exact_matches=False).best(lines)
    assert any(each.features["LearnedLM0"] != [0] for each in together)
    for memory in (1, 1 << 30):
        translator = Translator(system, memory, exact_matches=False)
        alone = [translator.best([line])[0] for line in lines]
        assert [each.text for each in alone] == [each.text for each in together]
        assert [x.score for x in alone] == pytest.approx([x.score for x in together], abs=1e-4)


def test_the_tool_teaches_lists_exports_and_undoes(cli, system, tmp_path, tmx):
    odd = ('a < b & "c"\n', "<b>x</b> &amp; y\n")
    first, second = tmx(tmp_path / "a.tmx", [HOUND, odd]), tmp_path / "b.tsv"
    write_lines(second, ["Ja\tYes"])
    for file in (first, second):
        assert cli("learn", "--model", system, "--bitext", file).status == 0
    listed = [
        line.split("\t") for line in cli("learn", "--model", system, "--list").out.split("\n")
    ]
    assert [row[2:] for row in listed[:2]] == [["2", *HOUND], ["1", "Ja", "Yes"]]
    assert cli("export", system, "--format", "tmx", "--to", tmp_path / "all.tmx").status == 0

    assert "lesson 1" in cli("learn", "--model", system, "--undo", "--bitext", first).err
    assert "lesson 2" in cli("learn", "--model", system, "--undo").err
    assert "<tu " not in cli("export", system, "--format", "tmx").out
    assert cli("learn", "--model", system, "--undo", "--lesson", 2).status == 2

    cli("learn", "--model", system, "--bitext", tmp_path / "all.tmx")
    assert Translator(system).translate([HOUND[0], odd[0], "Ja"]) == [HOUND[1], odd[1], "Yes"]


def test_pairs_of_other_languages_are_refused(cli, system, tmp_path, tmx):
    french = tmx(tmp_path / "a.tmx", [("Hund", "chien")], ("de", "fr"))
    result = cli("learn", "--model", system, "--bitext", french)
    assert result.status == 1 and "fr" in result.err and "to en" in result.err


@pytest.mark.parametrize("pairs", [HOUND, [], [HOUND, ("Ja", " ")], [("\ud800", "x")], [("a", 1)]])
def test_a_bad_lesson_is_refused_whole(system, pairs):
    with pytest.raises(MtflowsError):
        Translator(system).learn(pairs)
    assert not (system / "lessons").exists()


def test_threads_and_a_process_teach_at_once_and_a_kill_loses_nothing(system):
    translator, command = Translator(system), [sys.executable, "-c", TEACHER, system]

    def teach(word):
        number = translator.learn([(f"Satz {word}", f"Sentence {word}")]).number
        assert translator.translate([f"Satz {word}"]) == [f"Sentence {word}"]
        return number

    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            acknowledged = [process.stdout.readline()]
            with ThreadPoolExecutor(3) as threads:
                assert len(set(threads.map(teach, "abcdef"))) == 6
        finally:
            process.kill()
        acknowledged += process.stdout.readlines()
    teach("last")
    numbers = list(map(int, acknowledged))
    found = translator.translate(f"Wort {'x' * number}" for number in numbers)
    assert found == [f"Word {'y' * number}" for number in numbers]


def test_training_again_keeps_the_lessons_and_an_open_translator_goes_on(
    cli, system, tmp_path, tmx
):
    Translator(system).learn([HOUND])
    unused, used = Translator(system), Translator(system)
    assert other(used) == "hound" and used.reopened() is used
    corpus = tmx(tmp_path / "new.tmx", parallel(400, seed=3, tokenized=False))
    languages = ["--source-lang", "de", "--target-lang", "en"]
    assert cli("train", "--bitext", corpus, *languages, "--out", system).status == 0
    assert used.reopened() is not used
    for translator in (unused, used, used.reopened()):
        assert other(translator) == "hound"
    used.learn([("Ja", "Yes")])
    assert unused.translate(["Ja"]) == ["Yes"]


def test_versions_share_the_lessons_and_the_gate_does_not_see_them(cli, tmp_path, tmx):
    out, dev = tmp_path / "versions", [(a, f"Truly {b}") for a, b in parallel(20, 9, False)]
    flags = ["--no-tune", "--keep-versions", 3, "--margin", 100, "--out", out]
    flags += ["--dev-source", write_lines(tmp_path / "dev.de", [a for a, _ in dev])]
    flags += ["--dev-target", write_lines(tmp_path / "dev.en", [b for _, b in dev])]
    for seed in (1, 2):
        corpus = tmx(tmp_path / "pairs.tmx", [*parallel(400, seed, tokenized=False), *dev])
        assert cli("train", "--bitext", corpus, *flags).status == 0
        if seed == 1:
            first = Translator(out)
            first.learn(dev)
            first.learn([HOUND])
    second = first.reopened()
    entry = second.system.artifact.statistics["version"]
    assert entry["name"] == "v0002" and max(entry["dev_bleu"], entry["previous_dev_bleu"]) < 99
    second.learn([("Ja", "Yes")])
    assert cli("rollback", out).status == 0
    rolled_back = second.reopened()
    assert rolled_back.system.artifact.url.endswith("v0001")
    for translator in (second, rolled_back):
        assert translator.translate([OTHER, "Ja"])[1] == "Yes"
        assert "hound" in translator.translate([OTHER])[0]


def test_systems_of_the_first_release_learn_and_take_a_glossary(tmp_path):
    with tarfile.open(Path(__file__).parents[2] / "released/systems-1.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    for name, case in [("raw", str), ("versions", str), ("tokenized", str.lower)]:
        translator = Translator(tmp_path / name, glossary={"Katze": "KiTTen"})
        source, target, new = (case(text).replace(".", " .") for text in (*HOUND, OTHER))
        translator.learn([(source, target)])
        [same, found] = translator.translate([source, new])
        assert same == target and "hound" in found and "KiTTen" in found, name
