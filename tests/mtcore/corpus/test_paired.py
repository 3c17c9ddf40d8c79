"""Pairs from two files or folders that translate each other."""

import json
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.corpus.paired.aligning import Parallel, align, learn_model
from mtcore.corpus.paired.reading import pair_files, read_file_pairs, scan_file_pairs
from mtcore.corpus.paired.words import worded
from mtcore.text.use import Use, read_use
from storage.errors import InputError, UsageError


def write(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))


def read(folder, source="en", target="de"):
    return read_file_pairs([f"{folder}/{source}"], [f"{folder}/{target}"], (None, None), "utf-8")


def made_up(count, seed=0):
    """Sentences that share no word with their translations, and whose lengths tell little."""
    draw = random.Random(seed)
    words = [["".join(draw.choices(own, k=5)) for _ in range(300)] for own in ("abcdef", "uvwxyz")]
    chosen = [draw.choices(range(300), k=draw.randint(6, 10)) for _ in range(count)]
    return [tuple(" ".join(side[at] for at in own) for side in words) for own in chosen]


def test_sentences_with_no_partner_are_left_out_and_joined_ones_stay_whole(tmp_path):
    pairs, expected = made_up(1500), []
    for page in range(15):
        source, target = map(list, zip(*pairs[100 * page :][:100], strict=True))
        source[70:72], target[70:72] = [" ".join(source[70:72])], ["\n".join(target[70:72])]
        expected += [
            (ours, theirs.replace("\n", " "))
            for at, (ours, theirs) in enumerate(zip(source, target, strict=True))
            if at not in (20, 45)
        ]
        del source[20], target[45]
        write(tmp_path, {f"en/{page}.txt": "\n".join(source), f"de/{page}.txt": "\n".join(target)})
    found = read(tmp_path)
    assert sorted(found.pairs) == sorted(expected)
    assert (found.languages, found.left_out) == (("en", "de"), {"with no partner": 30})


def test_a_long_document_is_aligned_across_a_missing_chapter(tmp_path):
    pairs = [
        (f"{a} {n}", f"{b} {n}") if n % 9 == 0 else (a, b) for n, (a, b) in enumerate(made_up(1500))
    ]
    kept = pairs[:500] + pairs[700:]
    texts = "\n".join(a for a, _ in pairs), "\n".join(b for _, b in kept)
    write(tmp_path, dict(zip(["en.txt", "de.txt"], texts, strict=True)))
    assert read(tmp_path, "en.txt", "de.txt").pairs == kept


@given(st.lists(st.lists(st.text("ab 1.漢", max_size=30), max_size=25), min_size=2, max_size=2))
def test_beads_are_in_order_and_within_both_texts(sides):
    texts = [worded(side, list(map(len, side)), range(len(side))) for side in sides]
    spans = align(Parallel(*texts, False), NO_MODEL).spans
    for at, side in enumerate(sides):
        edges = [0, *spans[:, 2 * at : 2 * at + 2].ravel(), len(side)]
        assert edges == sorted(edges)


NO_MODEL = learn_model([])


def test_paragraphs_give_sentences_whose_tags_stand_for_the_same_markup(tmp_path):
    english = "# Setup\n\nCopy `a.txt` into `b/`. Then read the **whole** guide."
    german = "# Einrichtung\n\nIn `b/` kommt `a.txt`. Lies dann die **ganze** Anleitung."
    same = "\n\nIt is the same here.\n"
    write(tmp_path, {"en/a.md": english + same, "de/a.md": german + same})
    assert read(tmp_path).pairs == [
        ("Setup", "Einrichtung"),
        ("Copy {x1} into {x2}.", "In {x2} kommt {x1}."),
        ("Then read the <g1>whole</g1> guide.", "Lies dann die <g1>ganze</g1> Anleitung."),
    ]


def test_messages_pair_by_key_and_keep_their_plural_forms(engine, tmp_path):
    english = {"a": "Open", "new": "New", "n_one": "{{count}} file", "n_other": "{{count}} files"}
    polish = {
        "n_few": "{{count}} pliki",
        "n_other": "{{count}} pliku",
        "old": "Stary",
        "a": "Otwórz",
    }
    write(tmp_path, {"en/app.json": english, "pl/app.json": polish, "en/alone.json": english})
    sides = [f"{tmp_path}/en"], [f"{tmp_path}/pl"]
    found = scan_file_pairs(engine, *sides, (None, None), "utf-8")
    texts = (text.read(0, text.lines).to_strings() for text in (*found[:2], found.uses))
    assert {(a, b, read_use(use)) for a, b, use in zip(*texts, strict=True)} == {
        ("Open", "Otwórz", Use(key="a")),
        ("{{count}} files", "{{count}} pliki", Use(key="n", plural="few")),
        ("{{count}} files", "{{count}} pliku", Use(key="n", plural="other")),
    }


def test_files_pair_by_names_that_differ_in_a_language(tmp_path):
    names = ["a/app_en.arb", "a/x.md", "a/de/app_de.arb", "a/de/x.de.md", "a/de/y.md", "b/z.md"]
    write(tmp_path, dict.fromkeys(names, "{}"))
    pairs = pair_files([f"{tmp_path}/a"], [f"{tmp_path}/a/de"])
    assert [pair[:2] for pair in pairs] == [
        (f"{tmp_path}/{names[a]}", f"{tmp_path}/{names[b]}") for a, b in [(0, 2), (1, 3)]
    ]
    with pytest.raises(InputError, match="has a partner"):
        pair_files([f"{tmp_path}/a"], [f"{tmp_path}/b"])
    with pytest.raises(UsageError, match="among both"):
        pair_files([f"{tmp_path}/b"], [f"{tmp_path}/b"])


def test_learn_and_clean_take_two_folders(cli, raw, tmp_path):
    german, english = (dict(enumerate(side)) for side in zip(*raw.pairs[:300], strict=True))
    write(tmp_path, {"de/a.json": german, "en/a.json": english})
    write(tmp_path, {"de.json": {"k": "Der Hund"}, "en.json": {"k": "Our hound"}})
    folders = ["--source-files", tmp_path / "de", "--target-files", tmp_path / "en"]
    assert cli("clean", *folders, "--out", tmp_path / "clean").status == 0
    kept = {tuple(line.split("\t")) for line in cli("export", tmp_path / "clean").out.splitlines()}
    assert len(kept) > 200 and kept <= set(raw.pairs)
    system = shutil.copytree(raw.system, tmp_path / "system")
    files = ["--source-files", tmp_path / "de.json", "--target-files", tmp_path / "en.json"]
    assert cli("learn", "--model", system, *files).status == 0
    assert cli("translate", "--model", system, stdin="Der Hund\n").out == "Our hound\n"
