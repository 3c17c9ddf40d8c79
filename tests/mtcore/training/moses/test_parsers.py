"""moses.ini and table lines: any input gives a result or a clear error."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.training.moses import ini
from mtcore.training.moses.table_lines import SOURCE, TARGET, TableLines
from storage.columns import Ragged
from storage.errors import InputError
from tests.moses_model import INI, PHRASES

NOISE = ["", " ", "\n", "|||", " ||| ", "=", "#", "[", "]", "-", ".", "e", "0", "9" * 30, "nan"]
NOISE += ["inf", "1e999", "é", "\0", "\t", "[weight]\n", "[feature]\n", "0-0 ", "\n\n"]


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        stop = start + draw(st.sampled_from([0, 1, 3, 20, 1000]))
        text = text[:start] + draw(st.sampled_from(NOISE)) + text[stop:]
    return text


def parse(text):
    return ini.parse(text.split("\n"), "moses.ini")


@settings(max_examples=300)
@given(damaged(INI))
def test_a_damaged_ini_is_whole_or_refused_by_name(text):
    try:
        configuration = parse(text)
    except InputError as error:
        assert str(error).startswith("moses.ini")
    else:
        assert len(configuration.of_kind(ini.PHRASES)) == 1
        for feature in configuration.features:
            assert len(feature.weights) == feature.size and np.isfinite(feature.weights).all()


@settings(max_examples=300)
@given(damaged(PHRASES))
def test_damaged_table_lines_are_read_as_python_reads_them_or_refused(text):
    with contextlib.suppress(InputError):
        lines = TableLines(Ragged.of_strings(text.split("\n")), str)
        scores, links, counts = lines.log_scores(4), lines.links(), lines.counts()
        filled = [" ".join(["", *line.split(), ""]) for line in text.split("\n") if line.split()]
        fields = [line.replace(" ||| ", "  |||  ").split(" ||| ") for line in filled]
        for side in SOURCE, TARGET:
            assert lines.words(side).to_strings() == [w for f in fields for w in f[side].split()]
        expected = [[float(word) for word in each[2].split()] for each in fields]
        assert np.exp(scores.astype(float)) == pytest.approx(np.reshape(expected, (-1, 4)), 1e-4)
        assert links.rows == len(counts) == len(fields) and np.isfinite(counts).all()


def test_every_feature_that_cannot_be_honoured_is_named_at_once():
    extra = (
        "OpSequenceModel name=OSM0 num-features=5 path=osm\n"
        "PhraseDictionaryCompact name=Packed path=table\n"
        "KENLM name=Tags factor=1 path=tags.arpa\n"
        "LexicalReordering name=Other type=wbe-mslr-backward-f path=other\n"
        "PhraseDictionaryMemory name=Second path=second\n"
    )
    with pytest.raises(InputError) as raised:
        parse(INI.replace("Distortion\n", f"Distortion\n{extra}") + "[weight-file]\nsparse\n")
    named = "line 18: OSM0", "Packed", "factor=1", "wbe-mslr-backward-f", "Second", "weight-file"
    assert all(name in str(raised.value) for name in named)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Words= 0.5", "Word= 0.5", "line 27: .* Did you mean Words"),
        ("Words= 0.5", "Words= 0,5", "line 27: the weight '0,5'"),
        ("Words= 0.5", "", "line 18: add a line 'Words= ...'"),
        ("0.3 0.4", "0.3", "line 15: TM needs 4"),
        ("\n6\n", "\nsix\n", "line 9: .* whole number"),
        ("lm.arpa", "my lm.arpa", "line 18: .* can't hold spaces"),
        ("[mapping]", "[ttable-file]", "Moses 1"),
    ],
)
def test_mistakes_name_their_line(old, new, message):
    with pytest.raises(InputError, match=message):
        parse(INI.replace(old, new))


@pytest.mark.parametrize(
    ("section", "value"),
    [
        ("search-algorithm", "3"),
        ("search-algorithm", "7"),
        ("inputtype", "2"),
        ("mapping", "0 G 0"),
        ("mapping", "1 T 0"),
        ("input-factors", "1"),
        ("weight-overwrite", "Words= 0.9"),
    ],
)
def test_a_section_that_would_make_another_model_is_refused_by_name(section, value):
    assert not parse(f"{INI}[search-algorithm]\n1\n[inputtype]\n0\n").ignored
    with pytest.raises(InputError, match=rf"line \d+: \[{section}\] {value}: "):
        parse(f"{INI}[{section}]\n{value}\n")


def test_sections_that_change_only_moses_output_are_listed():
    assert parse(f"{INI}[threads]\n8\n[drop-unknown]\n1\n[mbr]\n0\n").ignored == ["drop-unknown"]
