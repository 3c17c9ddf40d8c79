"""Pharaoh links and the numbers of text tables, against Python's own reading and writing."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.models.align.links.pharaoh import read_links
from mtcore.models.phrases.numerals import format_numbers, parse_numbers
from storage.columns import Ragged
from storage.errors import InputError

PIECES = ["0-0", "1-2", "2-1", " ", " ", " ", "\t", "\r", "-", "0", "3", "9" * 25, "p", "é", "\0"]


@settings(max_examples=400)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), max_size=3))
def test_any_lines_give_their_links_or_name_the_first_bad_line(lines):
    def read():
        lengths = np.tile([3, 4], (len(lines), 1))
        return read_links(Ragged.of_strings(lines), lengths, lambda row: f"line {row}").to_lists()

    expected = []
    for row, line in enumerate(lines):
        words = re.findall(r"[^ \t\r]+", line)
        if not all(re.fullmatch("0*[0-2]-0*[0-3]", word) for word in words):
            with pytest.raises(InputError, match=f"^line {row}: "):
                read()
            return
        links = dict.fromkeys(tuple(map(int, word.split("-"))) for word in words)
        expected.append(list(map(list, links)))
    assert read() == expected


@settings(max_examples=300)
@given(st.floats(1e-45, 3e38) | st.sampled_from([0.0, 9.999996e-5, 0.9999996, 9.999996e-11, 1e15]))
def test_numbers_keep_six_digits_there_and_back(value):
    text = format_numbers(np.array([[value]]), 6)
    (written,) = text.to_strings()
    assert float(written) == pytest.approx(value, rel=5.1e-6, abs=0)
    assert parse_numbers(text)[0] == pytest.approx(float(written), rel=1e-12, abs=0)


def test_numbers_are_spelled_as_moses_spells_them():
    values = [1, 0.5, 0.000111691, 1.25e-05, 3e-12, 2.71828, 120000]
    assert format_numbers(np.array([values]), 6).to_strings() == [
        " ".join(f"{value:g}" for value in values)
    ]
