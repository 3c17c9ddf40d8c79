import bz2
import gzip
import lzma
import re

import pytest
from fsspec.compression import compr
from hypothesis import given
from hypothesis import strategies as st

from mtcore.corpus.encoded import blocks, encode
from mtcore.corpus.text import scan, scan_parallel, text_of
from mtcore.corpus.vocabulary import Vocabulary, split_tokens
from mtcore.inputs import lines as line_reader
from mtcore.inputs import splits
from storage.columns import Ragged
from storage.errors import InputError

LINES = ["ein Hund", "", "läuft\rüber\x0cdie\u2028Wiese\x85", "a\tb"]
CLEAN = "".join(f"{line}\n" for line in LINES)


@pytest.fixture(autouse=True)
def tiny_splits(monkeypatch):
    monkeypatch.setattr(splits, "_LEAST_BYTES", 7)


def write(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return str(path)


def lines_of(text, block_bytes=9):
    return [line for block in text.blocks(block_bytes) for line in block.read().to_strings()]


@pytest.mark.parametrize(
    ("name", "data", "encoding"),
    [
        ("clean", CLEAN, "utf-8"),
        ("windows", "\ufeff" + CLEAN.replace("\n", "\r\n"), "utf-8"),
        ("unfinished", CLEAN[:-1], "utf-8"),
        ("padded", CLEAN + "\n \n\t\r\n" * 4, "utf-8"),
        ("wide", CLEAN.encode("utf-16"), "utf-16"),
        ("a [1].txt", CLEAN, "utf-8"),
        ("two.gz", gzip.compress(CLEAN[:5].encode()) + gzip.compress(CLEAN[5:].encode()), "utf-8"),
        ("a.bz2", bz2.compress(CLEAN.encode()), "utf-8"),
        ("a.xz", lzma.compress(CLEAN.encode()), "utf-8"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_a_file_as_users_save_it_reads_as_the_clean_one(engine, tmp_path, name, data, encoding):
    assert lines_of(scan(engine, [write(tmp_path / name, data)], encoding)) == LINES


def test_zstd_is_read_and_refused_when_cut_short(engine, tmp_path):
    path = tmp_path / "a.zst"
    with path.open("wb") as file, compr["zstd"](file, mode="wb") as packed:
        packed.write(CLEAN.encode())
    assert lines_of(scan(engine, [str(path)])) == LINES
    with pytest.raises(InputError, match=r"a\.zst is cut short"):
        scan(engine, [write(path, path.read_bytes()[:-4])])


def test_folders_and_globs_are_read_in_name_order(engine, tmp_path):
    for name, data in {"b": "2\n", "a": "1\n\n", "empty": "", "_SUCCESS": "x", ".x": "x"}.items():
        write(tmp_path / "in" / name, data)
    assert lines_of(scan(engine, [str(tmp_path / "in")])) == ["1", "2"]
    assert lines_of(scan(engine, [str(tmp_path / "in/[ab]")])) == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("latin", b"one\ntwo\nthree\ncaf\xe9\n", "latin, line 4 .* --encoding"),
        ("latin.gz", gzip.compress(b"one\ncaf\xe9\n"), "latin.gz, line 2 .* --encoding"),
        ("short.gz", gzip.compress(b"one\n" * 99)[:-9], "short.gz is cut short"),
        ("blank", b"\n \n", "blank holds no text"),
        ("long", b"one\n" + b"x" * 5000, "long, line 2 is longer than the limit"),
        ("long.gz", gzip.compress(b"x" * 5000), "long.gz, line 1 is longer than the limit"),
    ],
    ids=range(6),
)
def test_bad_text_is_refused_with_its_place(engine, tmp_path, monkeypatch, name, data, message):
    monkeypatch.setattr(line_reader, "MAX_LINE_BYTES", 1000)
    monkeypatch.setattr(splits, "MAX_LINE_BYTES", 1000)
    with pytest.raises(InputError, match=message):
        scan(engine, [write(tmp_path / name, data)])


def test_sides_must_match_but_for_blank_lines_at_the_end(engine, tmp_path):
    source = write(tmp_path / "source", "a\nb\nc\n\n\n")
    texts = scan_parallel(engine, [[source], [write(tmp_path / "target", "x\ny\n\n")]])
    assert [lines_of(text) for text in texts] == [["a", "b", "c"], ["x", "y", ""]]
    with pytest.raises(InputError, match=r"source has 3 lines but .*short has 2\."):
        scan_parallel(engine, [[source], [write(tmp_path / "short", "x\ny\n")]])


def test_one_file_can_pair_with_several(engine, tmp_path):
    parts = [write(tmp_path / "a", "a\nb\n\n"), write(tmp_path / "b", "c\n")]
    source, target = scan_parallel(engine, [parts, [write(tmp_path / "target", "x\ny\nz\n")]])
    assert (lines_of(source), lines_of(target)) == (["a", "b", "c"], ["x", "y", "z"])
    assert source.locate(2) == f"{parts[1]}, line 1"


def test_a_change_at_the_same_size_changes_the_fingerprint(engine, tmp_path):
    before = scan(engine, [write(tmp_path / "a", "one two\n")])
    assert scan(engine, [write(tmp_path / "a", "one too\n")]).fingerprint != before.fingerprint
    with pytest.raises(InputError, match="changed while this ran"):
        before.read(0, 1)


@given(st.lists(st.text("ab \t\r\xa0\x0b", max_size=12), max_size=8))
def test_only_space_tab_and_cr_separate_tokens(lines):
    text = Ragged.of_strings(lines)
    vocabulary = Vocabulary.of_words(split_tokens(text).words)
    expected = [" ".join(re.findall("[^ \t\r]+", line)) for line in lines]
    assert vocabulary.decode(vocabulary.encode(text)).to_strings() == expected
    assert vocabulary.ids(Ragged.of_strings(["unknown"])).tolist() == [-1]


def test_blocks_hold_the_same_lines_of_each_side(engine):
    lines = [" ".join(f"w{n * k % 97}" for k in range(n % 7)) for n in range(60_000)]
    text = text_of(engine, lines)
    corpus = encode(engine, text)
    read = engine.gather(blocks(engine, [corpus, text], 30_000), "test")
    assert len(read) > 4
    decoded = [corpus.vocabulary.decode(block.sides[0]).to_strings() for block in read]
    assert decoded == [block.sides[1].to_strings() for block in read]
    assert [line for block in decoded for line in block] == lines
    assert corpus.tokens == sum(len(line.split()) for line in lines)
