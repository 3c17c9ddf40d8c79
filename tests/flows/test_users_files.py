"""Text as users bring it, through each flow and filter."""

import bz2
import gzip
import lzma
from xml.sax.saxutils import escape

import pytest

from tests.corpora import parallel, write_lines

PAIRS = parallel(40)
SOURCE = "".join(f"{source}\n" for source, _ in PAIRS)
# The text, and then the flags that read it.
SAVED = {
    "windows": (("\ufeff" + SOURCE.replace("\n", "\r\n").rstrip()).encode(), "in"),
    "padded": ((SOURCE.replace(" ", " \t ") + "\n\n").encode(), "in"),
    "members": (gzip.compress(SOURCE[:99].encode()) + gzip.compress(SOURCE[99:].encode()), "in.gz"),
    "utf-16": (SOURCE.encode("utf-16"), "in", "--encoding", "utf-16"),
    "cp1252": (bz2.compress(SOURCE.encode("cp1252")), "in.bz2", "--encoding", "cp1252"),
}
REFUSED = {
    "not utf-8": (SOURCE.encode("cp1252"), "in", "--encoding"),
    "cut short": (lzma.compress(SOURCE.encode())[:-30], "in.xz", "in.xz"),
    "empty": (b"", "in", "no text"),
    "one endless line": (gzip.compress(b"a " * 9_000_000), "in.gz", "line 1"),
}


@pytest.fixture(params=["count", "lm", "align", "decode", "perplexity"])
def run(request, cli, trained, tmp_path):
    """Runs a flow on a file. A parallel one gets a copy as its other side."""

    def result_for(data, name, *flags):
        (path := tmp_path / name).write_bytes(data)
        (tmp_path / "copy").mkdir(exist_ok=True)
        (copy := tmp_path / "copy" / name).write_bytes(data)
        inputs = {
            "align": ["--source", path, "--target", copy],
            "decode": ["--input", path, "--model", trained.system],
            "perplexity": ["--input", path, "--model", trained.system / "lm"],
        }.get(request.param, ["--input", path])
        out = tmp_path / f"out-{len(data)}"
        result = cli(request.param, *inputs, *flags, "--out", out)
        return result if result.status else cli("export", out)

    return result_for


def test_a_file_as_users_save_it_gives_the_same_result(run):
    clean = run(SOURCE.encode(), "clean").out
    assert clean and {name for name, saved in SAVED.items() if run(*saved).out != clean} == set()


def test_an_unusable_file_is_refused_by_name(run):
    for data, name, hint in REFUSED.values():
        result = run(data, name)
        assert result.status == 1 and f"/{name}" in result.err and hint in result.err
        assert "Traceback" not in result.err


@pytest.mark.parametrize("tool", ["translate", "score"])
def test_a_filter_answers_the_lines_of_a_windows_file(cli, trained, tool):
    model = "--model", trained.system / "lm" if tool == "score" else trained.system
    clean = cli(tool, *model, stdin="der hund\nein\x0c\u2028\u0085kind läuft\n\n").out
    saved = cli(tool, *model, stdin="\ufeffder  hund\r\nein\x0c\u2028\u0085kind\rläuft\r\n\r\n").out
    assert saved == clean and clean.count("\n") == 3
    assert "line 2" in cli(tool, *model, stdin=b"der\nl\xe4uft\n").err


def test_carriage_returns_alone_end_no_line_but_get_a_warning(cli, tmp_path):
    (tmp_path / "in").write_bytes(b"a\rb\r")
    result = cli("count", "--input", tmp_path / "in", "--order", 2, "--out", tmp_path / "out")
    assert "read as one line" in result.err and "a b\t1" in cli("export", tmp_path / "out").out


def test_quoted_fields_never_become_labels(cli, tmp_path):
    text = write_lines(tmp_path / "in", ['"pet"\t"a dog"'])
    assert "line 1: the label" in cli("naive-bayes", "--input", text, "--out", tmp_path / "o").err


def tmx(pairs):
    units = "".join(
        f'<tu><tuv xml:lang="en-GB"><seg>{escape(target)}</seg></tuv>\n'
        f'<tuv xml:lang="DE"><seg><bpt i="1">&lt;b&gt;</bpt>{escape(source)}</seg></tuv></tu>\n'
        for source, target in pairs
    )
    return f'<?xml version="1.0" encoding="UTF-16"?>\n<tmx><body>{units}</body></tmx>'


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("pairs.tsv", "".join(f"{source}\t{target}\r\n" for source, target in PAIRS).encode()),
        ("pairs.tsv", "".join(f'"{source}"\t"{target}"\n' for source, target in PAIRS).encode()),
        ("pairs.tmx.gz", gzip.compress(tmx(PAIRS).encode("utf-16"))),
    ],
    ids=["tsv", "quoted", "tmx"],
)
def test_a_downloaded_corpus_aligns_as_its_two_sides(cli, tmp_path, name, data):
    source, target = map(write_lines, (tmp_path / "s", tmp_path / "t"), zip(*PAIRS, strict=True))
    cli("align", "--source", source, "--target", target, "--out", tmp_path / "sides")
    (tmp_path / name).write_bytes(data)
    languages = "--source-lang", "de", "--target-lang", "en"
    cli("align", "--bitext", tmp_path / name, *languages, "--out", tmp_path / "pairs")
    sides, pairs = (cli("export", tmp_path / n, "--format", "lexicon") for n in ("sides", "pairs"))
    assert sides.out == pairs.out != ""
