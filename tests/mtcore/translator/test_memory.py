"""The translation memory: what is answered from it, and what is not."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.text.steps.chain import CUTTING
from mtcore.translator.memory.templates import Pair, Templates
from mtflows import Translator
from tests.corpora import write_lines

TEMPLATES = Templates(CUTTING)


@pytest.fixture(scope="module")
def translator(raw):
    return Translator(raw.system)


def test_every_segment_comes_back_as_it_was_last_stored(raw, translator):
    latest = dict(raw.pairs)
    found = translator.best(latest)
    assert [each.text for each in found] == list(latest.values())
    assert all(each.from_memory for each in found)
    assert translator.system.artifact.statistics["corpus"]["held_out_pairs"] >= 100


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Kann {name} nicht in {place} öffnen", "In {place}, {name} will not open"),
        ("Kann %d nicht in %s öffnen", "In %2$s, %1$d will not open"),
        ("Seite 2 von 1", "Leaf 2, of 1"),
        ('Ein <a href="/x">großer</a> Fehler', 'One <a href="/x">huge</a> mistake'),
        ("  Seite  17 von 20\n", "  Leaf 17, of 20\n"),
        ("Kann %s nicht in %s o\u0308ffnen", "In %2$s, %1$s will not open"),
    ],
)
def test_a_match_is_filled_in(translator, source, expected):
    assert translator.translate([source]) == [expected]


@pytest.mark.parametrize(
    ("stored", "segment"),
    [
        (("{a} of {b}", "{b} hat {a}"), "%s of %d"),
        (("1,000 files", "1.000 Dateien"), "5 files"),
        (("3 of 3", "alle 3"), "3 of 4"),
        (("1 or 2", "1, ja 1"), "3 or 4"),
        (("Hello", "Hallo"), "<b>Hello</b>"),
        (("<a x='1'>a</a> <a x='2'>b</a>", "<a x='2'>B</a> <a x='1'>A</a>"), "<b>a</b> <i>b</i>"),
    ],
)
def test_a_match_that_could_be_filled_wrongly_is_none(stored, segment):
    assert TEMPLATES.fill(Pair(*stored), segment) is None


slots = st.sampled_from(["{a}", "{b}", "%(name)s", "$HOME", "{{ c }}"])


@given(st.lists(st.tuples(slots, slots), max_size=4, unique_by=lambda x: x[0]), st.randoms())
def test_slots_go_where_the_translation_has_theirs(changes, chance):
    def text(word, pairs, side):
        return " ".join([word, *(f"{pair[side]} {word}" for pair in pairs)])

    moved = chance.sample(changes, len(changes))
    stored, segment = Pair(text("so", changes, 0), text("ja", moved, 0)), text("so", changes, 1)
    assert TEMPLATES.outlines([stored.source]) == TEMPLATES.outlines([segment])
    assert TEMPLATES.fill(stored, segment) == text("ja", moved, 1)


def test_no_memory_turns_the_matches_off(cli, raw):
    line = "Der Hund wartet im Park.\n"
    assert cli("translate", "--model", raw.system, stdin=line).out.startswith("Our dog")
    found = cli("translate", "--model", raw.system, "--no-memory", stdin=line)
    assert found.out == "The dog waits in the park.\n", found.err


def test_a_filter_answers_a_line_with_a_line(cli, system):
    Translator(system).learn([("Hund", "Two\nlines")])
    assert cli("translate", "--model", system, stdin="Hund\n").out == "Two lines\n"


def test_a_match_leads_an_nbest_list_and_has_links(translator):
    source = "Der Hund wartet im Park."
    [[first, second]] = translator.nbest([source], 2, links=True)
    assert (first.from_memory, second.from_memory) == (True, False)
    assert ("Hund", "dog") in [(source[slice(*a)], first.text[slice(*b)]) for a, b in first.spans]


def test_tuning_never_sees_it_and_the_test_counts_its_lines(cli, raw, system, tmp_path):
    source = write_lines(tmp_path / "test.de", ["Seite 3 von 4", "Hund und Katze"])
    target = write_lines(tmp_path / "test.en", ["Leaf 3, of 4", "Dog and cat"])
    test = ["--test-source", source, "--test-target", target]
    result = cli("train", *raw.flags, *test, "--out", system)
    assert "Test lines from the memory 1 of 2" in " ".join(result.err.split())
    assert "answered 1 of the 2 test lines" in (system / "report.html").read_text()
    assert "memory" not in Translator(system).system.artifact.part("untuned").parts


def test_the_nearest_segments_are_shown_with_a_percentage(cli, system):
    translator = Translator(system)
    translator.learn([("Seite 1 vor 2", "Leaf 1, before 2")])
    assert translator.nearest("Seite 1 von 2!", least=80) == [
        ("Seite 1 von 2", "Leaf 1, of 2", 92, False),
        ("Seite 1 vor 2", "Leaf 1, before 2", 85, True),
    ]
    shown = cli("inspect", system, "--nearest", "Seite 1 von 2").out
    assert shown.startswith("100%\tSeite 1 von 2\tLeaf 1, of 2\ttrained\n92%")
    [best, *_] = json.loads(cli("inspect", system, "--nearest", "Seite 1 vor 2", "--json").out)
    assert (best["percent"], best["learned"]) == (100, True)
