"""A line that no sentence could fill is refused before it is cut into words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtcore.corpus.bitext import scan_pairs
from mtcore.corpus.records import scan_documents
from mtcore.corpus.text import scan
from mtcore.formats.document import File
from mtcore.formats.pairs import read_pairs
from mtcore.formats.translating import open_document
from mtcore.inputs.lines import MAX_SENTENCE_BYTES, first_long_line
from storage.errors import InputError

LONG = "word " * (MAX_SENTENCE_BYTES // 5 + 9)


@settings(max_examples=200, derandomize=True)
@given(st.text("a\n", max_size=20), st.integers(1, 5))
def test_the_first_long_line_is_found(text, limit):
    rows = (at for at, line in enumerate(text.split("\n")) if len(line) > limit)
    assert first_long_line(text.encode(), limit) == next(rows, None)


def test_a_corpus_is_refused_with_the_line_but_a_document_is_read(cli, engine, tmp_path):
    (tmp_path / "a.tsv").write_text(f"one\teins\n{LONG}\tzwei\n")
    urls, message = [str(tmp_path / "a.tsv")], "a.tsv, line 2 is longer than the limit of 2 MiB"
    for read in lambda: scan(engine, urls), lambda: scan_pairs(engine, bitext=urls):
        with pytest.raises(InputError, match=message):
            read()
    with pytest.raises(InputError, match="starts with 'word"):
        read_pairs(urls)
    assert scan_documents(engine, urls).plain.lines == 2
    assert "line 2 is longer" in cli("tokenize", stdin=f"one\n{LONG}\n").err


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.txt", LONG), ("a.md", LONG), ("a.json", f'{{"a": "{LONG}"}}')],
    ids=range(3),
)
def test_a_file_to_translate_is_refused(name, text):
    with pytest.raises(InputError, match="limit of 2 MiB"):
        open_document(File(name, text.encode(), "utf-8"))
