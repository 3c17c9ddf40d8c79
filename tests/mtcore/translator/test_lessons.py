"""`learn`: what a lesson changes, and what it outlasts."""

import json
import random
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mtflows import CellTable, Family, Message, MtflowsError, Translator
from tests.corpora import parallel, write_lines

HOUND = ("Der Hund schläft im Garten.", "The hound sleeps in the garden.")
AGREEING = ("Ein Hund wartet im Park.", "A hound waits in the park.")
POOCH = ("Ein Hund wartet am Strand.", "A pooch waits on the beach.")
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


def test_a_correction_comes_back_and_carries_over_once_a_second_sentence_agrees(system):
    teacher, reader = Translator(system), Translator(system)
    first = teacher.learn([HOUND])
    assert (first.number, first.terms, first.waiting) == (1, [], [("Hund", "dog", "hound")])
    assert reader.translate([HOUND[0]]) == [HOUND[1]] and other(reader) == "dog"
    assert teacher.learn([AGREEING]).terms == [("Hund", "dog", "hound")]
    assert other(reader) == other(Translator(system, exact_matches=False)) == "hound"
    assert other(Translator(system, lessons=False)) == "dog"
    assert not teacher.learn([POOCH]).terms and other(reader) == "hound"
    assert teacher.learn([POOCH], carry_over=True).terms == [("Hund", "hound", "pooch")]
    assert other(reader) == "pooch"
    assert teacher.undo().terms == [("Hund", "pooch", "hound")] and other(reader) == "hound"
    assert teacher.undo(1).terms == [("Hund", "hound", "dog")] and other(reader) == "dog"
    with pytest.raises(MtflowsError, match="no lesson 1"):
        teacher.undo(1)


@pytest.mark.parametrize("slip", ["cat", "dgo", "dogg", "TODO", "", "dog TODO"])
def test_a_slip_changes_no_other_sentence_even_if_it_is_saved_twice(system, slip):
    translator = Translator(system, exact_matches=False)
    lines = [source for source, _ in parallel(60, seed=7, tokenized=False)]
    before = translator.translate(lines)
    pair = HOUND[0], " ".join(HOUND[1].replace("hound", slip).split())
    assert [translator.learn([pair]).is_new for _ in range(2)] == [True, False]
    assert len(translator.lessons()) == 1 and translator.translate(lines) == before


def test_a_slip_is_not_taken_for_the_translation_of_a_new_word(system):
    translator = Translator(system)
    translator.learn([("Der Igel sucht den Hund.", "The TODO looks for the hedgehog.")])
    assert "TODO" not in translator.translate(["Ein kleiner Igel schläft."])[0]


def test_a_word_that_two_free_translations_share_by_chance_is_no_term(system):
    translator = Translator(system)
    translator.learn([("Der Igel schläft.", "The sleepy prickly hedgehog sleeps in the garden.")])
    pair = "Ein Igel wartet.", "A patient spiny urchin waits in the garden."
    lesson = translator.learn([pair])
    assert not lesson.faults and not lesson.terms


def test_a_dry_run_says_what_would_change_and_stores_nothing(system):
    translator = Translator(system)
    told = translator.learn([HOUND], carry_over=True, dry_run=True)
    assert told.terms and not (system / "lessons").exists()
    translator.learn([("Ja", "Yes")])
    told = translator.learn([HOUND], carry_over=True, dry_run=True)
    assert other(translator) == "dog" and translator.learn([HOUND], carry_over=True) == told


def test_teaching_a_source_again_replaces_all_that_it_taught(cli, system):
    translator, usual = Translator(system), (HOUND[0], HOUND[1].replace("hound", "dog"))
    translator.learn([HOUND], carry_over=True)
    assert translator.learn([usual]).terms == [("Hund", "hound", "dog")]
    assert (
        other(translator) == "dog" and "hound" not in cli("export", system, "--format", "tmx").out
    )
    translator.undo()
    assert other(translator) == "hound"


@pytest.mark.parametrize(
    ("pair", "flag"),
    [
        (("Der Hund schläft im %s.", "The hound sleeps in the."), "placeholder"),
        (("Der <b>Hund</b> schläft.", "The <b>hound sleeps."), "placeholder"),
        (("Der Hund schläft im Garten 17.", "The hound sleeps in the garden 71."), "number"),
    ],
)
def test_a_pair_that_fails_a_check_teaches_nothing_else(system, pair, flag):
    translator = Translator(system)
    lesson = translator.learn([pair], carry_over=True)
    assert flag in lesson.faults[0].flags and not lesson.terms and other(translator) == "dog"
    assert (translator.translate([pair[0]]) == [pair[1]]) == (flag != "placeholder")


def test_contexts_keys_and_plural_forms_come_back_and_are_exported(cli, system, tmp_path):
    uses = [{"context": "a"}, {"context": "b"}, {"key": "k"}, {"key": "l"}]
    uses += [{"plural": "few"}, {"plural": "many"}]
    taught = [
        Message("Bank", translation=f"Bench {'I' * at}", **use) for at, use in enumerate(uses, 1)
    ]
    asked, expected = [x._replace(translation="") for x in taught], [x.translation for x in taught]
    Translator(system).learn(taught)
    assert Translator(system).translate(asked) == expected
    cli("export", system, "--format", "tmx", "--to", tmp_path / "all.tmx")
    Translator(system).undo()
    cli("learn", "--model", system, "--bitext", tmp_path / "all.tmx")
    assert Translator(system).translate(asked) == expected


def test_the_glossary_holds_over_an_older_lesson_but_not_over_a_later_one(system):
    Translator(system).learn([HOUND], carry_over=True)
    strict = Translator(system, glossary={"Hund": "canine"})
    assert "canine" in strict.translate([HOUND[0]])[0] and other(strict) == "canine"
    assert strict.learn([HOUND]).is_new and strict.translate([HOUND[0]]) == [HOUND[1]]


def test_any_damage_to_a_stored_lesson_is_reported(cli, system):
    Translator(system).learn([HOUND])
    assert cli("check", system).status == 0
    stored = [path for path in (system / "lessons").rglob("*") if path.is_file()]
    assert len(stored) == 2
    for path in stored:
        whole = path.read_bytes()
        for damaged in (whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:], whole[:-9], None):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            checked = cli("check", system)
            assert checked.status == 1 and "lessons" in checked.out
            with pytest.raises(MtflowsError, match="Restore"):
                Translator(system).translate([HOUND[0]])
        path.write_bytes(whole)


def test_an_open_translator_serves_what_a_backup_has_restored(system, tmp_path):
    translator, folder = Translator(system), system / "lessons"

    def restore(name):
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / name, folder)

    for name in ("Yes", "Yeah", "Yep"):
        translator.learn([("Ja", name)])
        shutil.copytree(folder, tmp_path / name)
    translator.undo(2)
    for name in ("Yeah", "Yes", "Yep", "Yes"):
        restore(name)
        assert translator.translate(["Ja"]) == [name]
    translator.learn([("Ja", "Aye")])
    assert translator.translate(["Ja"]) == ["Aye"]


def test_an_undone_lesson_is_gone_from_storage(system, monkeypatch):
    monkeypatch.setattr("mtcore.translator.lessons.book.PAGE_BYTES", 600)
    translator = Translator(system)
    for word in ("one", "two", "secret", "four", "five", "six"):
        translator.learn([(f"Wort {word}", f"Word {word}")])
    translator.undo(3)
    stored = [path.read_text() for path in (system / "lessons/pages").iterdir()]
    assert len(stored) > 1 and "secret" not in "".join(stored)
    assert [lesson.number for lesson in Translator(system).lessons()] == [1, 2, 4, 5, 6]


def test_lessons_in_a_table_of_cells_open_and_move_to_pages(system):
    families = {"event": Family(max_versions=1), "aligned": Family(max_versions=3)}
    events = [{"pairs": [HOUND]}, {"pairs": [("Ja", "secret")]}, {"undoes": 2}]
    with CellTable.create(system / "lessons", families) as table:
        for number, event in enumerate(events, 1):
            value = json.dumps({"version": 1, "languages": ["de", "en"], **event})
            table.put(f"{number:010d}", "event", "", value)
        table.delete(f"{2:010d}")
    translator = Translator(system)
    assert other(translator) == "hound" and translator.translate(["Ja"]) != ["secret"]
    assert translator.learn([("Ja", "Yes")]).number == 4 and other(Translator(system)) == "hound"
    stored = [path.read_bytes() for path in (system / "lessons").rglob("*") if path.is_file()]
    assert b"secret" not in b"".join(stored)


def test_a_process_that_followed_each_change_agrees_with_a_new_one(system):
    rng, follower = random.Random(1), Translator(system, exact_matches=False)
    pairs = parallel(12, seed=6, tokenized=False)
    lines = [source for source, _ in parallel(8, seed=7, tokenized=False)]
    for step in range(20):
        if step % 4 == 3:
            follower.undo(rng.choice(follower.lessons()).number)
        else:
            word = rng.choice(["the", "yon", "that"])
            follower.learn([(a, b.replace("the", word)) for a, b in rng.sample(pairs, 3)])
        follower.translate(lines[:1])
    followed, new = (x.best(lines) for x in (follower, Translator(system, exact_matches=False)))
    assert any(any(each.features["LearnedLM0"]) for each in new)
    assert [x.score for x in followed] == pytest.approx([x.score for x in new], abs=1e-4)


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
    odd = ('a < b & "c"\n', "x > y &amp; z\n")
    first, second = tmx(tmp_path / "a.tmx", [HOUND, odd]), tmp_path / "b.tsv"
    write_lines(second, ["Ja\tYes"])
    for file in (first, second):
        assert cli("learn", "--model", system, "--bitext", file).status == 0
    assert "Nothing is new" in cli("learn", "--model", system, "--bitext", first).err
    told = cli("learn", "--model", system, "--bitext", first, "--carry-over", "--dry-run").err
    assert "would translate these terms differently" in told and "Hund: dog → hound" in told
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
    Translator(system).learn([HOUND], carry_over=True)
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
        corpus = tmx(tmp_path / "pairs.tmx", parallel(400, seed, tokenized=False))
        assert cli("train", "--bitext", corpus, *flags).status == 0
        if seed == 1:
            first = Translator(out)
            first.learn(dev)
            first.learn([HOUND], carry_over=True)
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
        translator.learn([(source, target)], carry_over=True)
        [same, found] = translator.translate([source, new])
        assert same == target and "hound" in found and "KiTTen" in found, name
