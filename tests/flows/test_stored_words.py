"""A vocabulary that is read by pages gives the same results as one that is held."""

import traceback

import pytest

from mtcore.corpus import encoded, preparing
from mtcore.corpus.vocabulary import StoredVocabulary
from mtcore.mapreduce import sums
from mtcore.models.classes import training as classes
from mtcore.models.lm.estimate import training
from storage.columns import Ragged
from storage.tables import paged
from tests.corpora import write_lines, zipfian


@pytest.fixture
def keep_in_storage(monkeypatch):
    """Returns a set, which gains the stack of each read of a whole vocabulary."""

    def start():
        readers = set()

        def words(vocabulary):
            readers.add(tuple(frame.filename for frame in traceback.extract_stack()))
            return vocabulary._columns[0].whole()

        monkeypatch.setattr(paged, "PAGE_ROWS", 23)
        monkeypatch.setattr(paged, "HELD_BYTES", 0)
        monkeypatch.setattr(sums, "_HELD_BYTES", 0)
        monkeypatch.setattr(encoded, "_MERGED_AT_ONCE", 0)
        monkeypatch.setattr(training, "_BYTES_PER_WORD", 1 << 40)
        monkeypatch.setattr(StoredVocabulary, "words", property(words))
        return readers

    return start


def test_a_system_trains_and_translates_without_all_its_words(
    cli, trained, is_same_system, keep_in_storage, tmp_path
):
    readers = keep_in_storage()
    result = cli("train", *trained.flags, "--out", tmp_path)
    assert result.status == 0, result.err
    assert is_same_system(tmp_path)
    # Classes come from a sample of bounded size.
    assert not [stack for stack in readers if classes.__file__ not in stack]


@pytest.mark.parametrize("extra", [[], ["<s> ! </s>", "~"]])
def test_counts_are_made_without_all_their_words(cli, keep_in_storage, extra, tmp_path):
    text = write_lines(tmp_path / "text", [*zipfian(300), *extra])

    def counts(out):
        cli("count", "--input", text, "--order", 2, "--sentence-markers", "--out", out)
        return cli("export", out).out

    held = counts(tmp_path / "held")
    readers = keep_in_storage()
    assert counts(tmp_path / "stored") == held != ""
    assert not readers


def test_the_commonest_forms_are_the_same_however_they_are_paged(monkeypatch):
    monkeypatch.setattr(preparing, "MOST_FORMS", 4)
    forms = {"Ant": 3, "Bee": 1, "Cat": 7, "ant": 3, "bee": 2, "cat": 1, "dog": 2, "eel": 1}
    words, counts = list(forms), list(forms.values())
    for size in 1, 3, 8:
        pages = [
            {"key": Ragged.of_strings(words[at : at + size]), "count": counts[at : at + size]}
            for at in range(0, len(words), size)
        ]
        kept = preparing._commonest(pages)
        assert list(kept.items()) == [("Cat", 7), ("ant", 3), ("Ant", 3), ("dog", 2)]
