import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtflows import LanguageModel, MtflowsError
from tests.corpora import write_lines, zipfian
from tests.plain_lm import read_arpa, sentence_score

ARPA = """\
\\data\\
ngram 1=5
ngram 2=4

\\1-grams:
-1.0\t<unk>
-99\t<s>\t-0.3
-0.7\t</s>
-0.5\tthe\t-0.2
-0.6\tcat\t-0.1

\\2-grams:
-0.2\t<s> the
-0.3\tthe cat
-0.4\tcat </s>
-0.9\tcat the

\\end\\
"""
QUERIES = ["the cat", "cat cat the dog", ""]


@pytest.fixture
def trained(cli, tmp_path):
    def train(lines, name="lm", order=3):
        text = write_lines(tmp_path / f"{name}.txt", lines)
        result = cli("lm", "--input", text, "--order", order, "--out", tmp_path / name)
        assert result.status == 0, result.err
        return tmp_path / name, result.err

    return train


def scores(cli, model, lines):
    result = cli("score", "--model", model, stdin="".join(f"{line}\n" for line in lines))
    assert result.status == 0, result.err
    return [float(score) for score in result.out.split()]


@pytest.mark.parametrize("lines", [["a b", "b c", "c"], ["the same line"] * 1000])
def test_a_tiny_corpus_gets_fixed_discounts_and_a_warning(trained, lines):
    assert "fixed discounts" in trained(lines)[1].lower()


def test_markers_around_a_line_are_not_doubled(cli, trained):
    plain = trained(["the cat", "the <unk> sat"], "plain")[0]
    marked = trained(["<s> the cat </s>", "the <unk> sat"], "marked")[0]
    assert cli("export", plain).out == cli("export", marked).out
    assert ("the", "<unk>", "sat") in read_arpa(cli("export", plain).out)


def test_odd_spaces_stay_inside_tokens_through_an_arpa_file(cli, trained, tmp_path):
    lines = ["a\vb c\fd", "10\u00a0000 a\vb", "c\fd \u2028 e\u0085"]
    model = trained(lines)[0]
    cli("export", model, "--to", tmp_path / "lm.arpa.gz")
    assert cli("import", tmp_path / "lm.arpa.gz", "--out", tmp_path / "again").status == 0
    assert "10\u00a0000" in LanguageModel(tmp_path / "again")
    assert scores(cli, tmp_path / "again", lines) == pytest.approx(scores(cli, model, lines), 1e-5)


@pytest.mark.parametrize(
    "saved",
    [
        ARPA,
        "\ufeff" + ARPA.replace("\n", "\r\n"),
        "Made by another toolkit\n\n" + ARPA.replace("\t", "  ").replace("1=5", " 1=    5"),
    ],
)
def test_an_arpa_file_scores_by_backoff(cli, tmp_path, saved):
    (tmp_path / "lm.arpa").write_bytes(saved.encode())
    assert cli("import", tmp_path / "lm.arpa", "--out", tmp_path / "lm").status == 0
    expected = [sentence_score(read_arpa(ARPA), line) for line in QUERIES]
    assert scores(cli, tmp_path / "lm", QUERIES) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "broken",
    [ARPA[: ARPA.index("-0.4")], ARPA.replace("2=4", "2=3"), ARPA.replace("-0.3\tthe", "x\tthe")],
)
def test_a_broken_arpa_file_is_refused_by_line(cli, tmp_path, broken):
    (tmp_path / "lm.arpa").write_text(broken)
    result = cli("import", tmp_path / "lm.arpa", "--out", tmp_path / "lm")
    assert result.status == 1
    assert "lm.arpa" in result.err and "line" in result.err and "Traceback" not in result.err


@given(st.integers(0, len(ARPA)), st.integers(0, 6), st.text("-019.e\\\t\n =<>sgramn", max_size=5))
def test_a_damaged_arpa_file_gives_a_model_or_a_message(engine, tmp_path_factory, at, cut, added):
    from mtcore.models.lm.opening import open_model, stored_folder

    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "lm.arpa").write_text(ARPA[:at] + added + ARPA[at + cut :])
    try:
        stored_folder(engine, open_model(str(folder / "lm.arpa")), str(folder / "lm"))
    except MtflowsError as error:
        assert "lm.arpa" in str(error)
    else:
        assert len(LanguageModel(folder / "lm").score_batch(QUERIES)) == len(QUERIES)


def test_a_corpus_is_filtered_by_perplexity(cli, trained, tmp_path):
    model = trained(zipfian(500))[0]
    lines = ["w0 w0 w1", "never seen words", "w0", "more odd ones"]
    text, out = write_lines(tmp_path / "web", lines), tmp_path / "kept"
    cli("perplexity", "--model", model, "--input", text, "--max-perplexity", 100, "--out", out)
    assert cli("export", out).out.splitlines() == lines[::2]
    report = cli("score", "--model", model, stdin=text.read_text()).err
    assert "erplexity" in report and "nknown" in report
