"""The `phrases` command, on good files and bad."""

import gzip

import pytest

from tests.plain_phrases import parse_table

SOURCE = "a | b\nsee [ 1 ]\nx ||| y\n<b> bold </b>\n[X] &amp;\n"
LINKS = "0-0 1-1 2-2\n0-0 1-1 2-2 3-3\n0-0 1-1 2-2\n0-0 1-1 2-2\n0-0 1-1\n"


@pytest.fixture
def phrases(cli, tmp_path):
    def run(*flags, links=LINKS, save=str.encode):
        files = []
        for name, text in {"source": SOURCE, "target": SOURCE, "links": links}.items():
            (tmp_path / name).write_bytes(save(text))
            files += [f"--{name}", tmp_path / name]
        return cli("phrases", *files, "--out", tmp_path / "out", *flags)

    return run


def test_bars_brackets_and_tags_are_words_that_the_export_keeps_apart(phrases, cli, tmp_path):
    assert phrases("--smoothing", "none", "--max-length", 3).status == 0
    table = parse_table(cli("export", tmp_path / "out").out)
    bars = "&#124;" * 3
    for phrase in "a &#124; b", "[ 1 ]", f"x {bars} y", "<b> bold </b>", "&#91;X&#93; &amp;":
        assert table[phrase, phrase][0] == "1 1 1 1"
    assert len(table) == 6 + 9 + 6 + 6 + 3
    cli("export", tmp_path / "out", "--format", "reordering", "--to", tmp_path / "turns.gz")
    turns = parse_table(gzip.decompress((tmp_path / "turns.gz").read_bytes()).decode())
    assert turns == {pair: ["0.6 0.2 0.2 0.6 0.2 0.2"] for pair in table}
    assert f"{bars} y ||| 1 1 1 1" in cli("inspect", tmp_path / "out", "--key", "||| y").out


def test_files_as_windows_saves_them_give_the_same_table(phrases, cli, tmp_path):
    assert phrases().status == 0
    clean = cli("export", tmp_path / "out").out

    def save(text):
        return (text + "\n").replace(" ", " \t").replace("\n", " \r\n").encode("utf-8-sig")

    assert phrases(links=LINKS.replace("0-0", "0-0 0-0"), save=save).status == 0
    assert cli("export", tmp_path / "out").out == clean


@pytest.mark.parametrize(
    ("links", "words"),
    [
        (LINKS.replace("3-3", "3-4"), ["links, line 2", "3-4 is past the end", "4 target words"]),
        (LINKS.replace("3-3", "3:3"), ["links, line 2", "'3:3' is not a link"]),
        (LINKS.removesuffix("0-0 1-1\n"), ["has 5 lines", "links has 4"]),
    ],
)
def test_bad_links_get_one_message_with_file_and_line(phrases, links, words):
    result = phrases(links=links)
    assert result.status == 1 and "Traceback" not in result.err
    assert all(word in result.err for word in words), result.err
