import datetime
import json
import math

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from mtcore.corpus.units import cut_characters, normalize_as_ccnet
from mtflows import LanguageModel
from storage.columns import Ragged
from tests.corpora import write_lines, zipfian
from tests.plain_lm import read_arpa

LINES = zipfian(90)
TEXTS = ["\n".join(LINES[at : at + 1 + at % 2]) for at in range(0, 87, 3)] + ["w0\n\nw1 é"]
RECORDS = [{"id": at, "text": text, "tags": ["a", "}"]} for at, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def model(made_by_kenlm):
    return made_by_kenlm / "trie.bin"


@pytest.fixture(scope="module")
def expected(model):
    score = LanguageModel(model).score
    lines = (text.split("\n") for text in TEXTS)
    return [
        10 ** -(sum(map(score, some)) / sum(len(line.split()) + 1 for line in some))
        for some in lines
    ]


@pytest.fixture(scope="module", params=["jsonl", "parquet"])
def records(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / f"web.{request.param}"
    if request.param == "jsonl":
        return write_lines(path, [json.dumps(RECORDS[0]), "", *map(json.dumps, RECORDS[1:])])
    parquet.write_table(pa.Table.from_pylist(RECORDS), path, row_group_size=7)
    return path


@pytest.fixture
def run(cli, tmp_path):
    def exported(flow, *flags, out="out"):
        result = cli(flow, *flags, "--out", tmp_path / out)
        assert result.status == 0, result.err
        return cli("export", tmp_path / out).out.splitlines()

    return exported


def test_kept_records_keep_their_fields_and_gain_the_score(run, model, records, expected, tmp_path):
    most = sorted(expected)[10] * 1.0001
    flags = "--model", model, "--text-field", "text", "--max-perplexity"
    kept = run("perplexity", "--input", records, *flags, most)
    assert list(map(json.loads, kept)) == [
        record | {"perplexity": pytest.approx(each)}
        for record, each in zip(RECORDS, expected, strict=True)
        if each <= most
    ]
    assert run("perplexity", "--input", tmp_path / "out", *flags, 1e9, out="again") == kept


def test_buckets_are_thirds_by_perplexity(cli, run, model, records, expected, tmp_path):
    flags = "--model", model, "--input", records, "--text-field", "text", "--buckets"
    scores = [line.split("\t") for line in run("perplexity", *flags)]
    assert [float(row[1]) for row in scores] == pytest.approx(expected)
    ranked = sorted(range(30), key=expected.__getitem__)
    for at, name in enumerate(["head", "middle", "tail"]):
        lines = cli("export", tmp_path / "out", "--part", name).out.splitlines()
        found = [(record["id"], record["bucket"]) for record in map(json.loads, lines)]
        assert found == [(number, name) for number in sorted(ranked[10 * at : 10 * at + 10])]
        assert {scores[number][2] for number, _ in found} == {name}


def test_parquet_rows_keep_their_types(cli, run, model, tmp_path):
    times = pa.array([datetime.datetime(2020, 1, 2)], pa.timestamp("ns"))
    table = pa.table({"text": ["w0"], "raw": [b"\xff"], "seen": times})
    parquet.write_table(table, tmp_path / "no-suffix")
    flags = "--input", tmp_path / "no-suffix", "--text-field", "text", "--min-perplexity", 0
    assert json.loads(run("perplexity", "--model", model, *flags)[0])["raw"] == "/w=="
    cli("export", tmp_path / "out", "--to", tmp_path / "kept.parquet")
    assert parquet.read_table(tmp_path / "kept.parquet").drop_columns("perplexity") == table


@pytest.mark.parametrize("flow", ["lm", "count"])
def test_records_train_as_their_lines_do(run, records, tmp_path, flow):
    plain = run(flow, "--input", write_lines(tmp_path / "plain", TEXTS), "--order", 2, out="lines")
    assert run(flow, "--input", records, "--text-field", "text", "--order", 2) == plain


def test_records_with_no_text_field_are_told_of_the_flag(cli, records, tmp_path):
    result = cli("count", "--input", records, "--out", tmp_path / "out")
    assert result.status == (2 if records.suffix == ".parquet" else 0)
    assert "--text-field" in result.err and "id, text, tags" in result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"body": "a"}', "has no field 'text'. Its fields are: body"),
        ('{"text": "a"', "is not JSON"),
        ('["text"]', "is not a JSON object"),
        ('{"text": null}', "has null"),
    ],
)
def test_a_bad_record_is_refused_by_file_and_line(cli, tmp_path, line, message):
    path = write_lines(tmp_path / "web.jsonl", ['{"text": "a"}', "", line])
    result = cli("count", "--input", path, "--text-field", "text", "--out", tmp_path / "out")
    assert result.status == 1 and f"web.jsonl, line 3 {message}" in result.err


def test_bad_parquet_is_refused_by_name(cli, tmp_path):
    path = tmp_path / "web.parquet"
    parquet.write_table(pa.table({"text": ["a", "b", None]}), path, row_group_size=2)
    command = "count", "--input", path, "--text-field", "text", "--out", tmp_path / "out"
    assert "web.parquet, row 3 has null" in cli(*command).err
    path.write_bytes(path.read_bytes()[:-9])
    assert "web.parquet is cut short" in cli(*command).err


def test_sentencepiece_cuts_the_text_and_leaves_the_kept_lines_whole(cli, run, tmp_path):
    import sentencepiece

    text, pieces = write_lines(tmp_path / "raw", LINES), tmp_path / "sp.model"
    sentencepiece.SentencePieceTrainer.train(
        input=text, model_prefix=tmp_path / "sp", vocab_size=30, model_type="bpe", minloglevel=2
    )
    cut = sentencepiece.SentencePieceProcessor(str(pieces)).encode(LINES, out_type=str)
    run("lm", "--input", text, "--sentencepiece", pieces, "--order", 3, out="lm")
    flags = "--model", tmp_path / "lm", "--input", text, "--sentencepiece"
    model = LanguageModel(tmp_path / "lm")
    assert cut[0][0] in model
    scores = [float(line.split()[0]) for line in run("perplexity", *flags, pieces)]
    assert scores == pytest.approx(model.score_batch(cut), abs=1e-5)
    assert run("perplexity", *flags, pieces, "--min-perplexity", 0) == LINES
    assert "not a SentencePiece" in cli("perplexity", *flags, text, "--out", tmp_path / "no").err


def test_text_is_normalized_as_for_ccnet():
    assert normalize_as_ccnet(" « Été »—１9٣…\x07 ") == '" ete " - 000...'


@given(st.lists(st.text("a é字🙂\t\u00a0", max_size=8), max_size=4))
def test_characters_are_cut_as_python_cuts_them(lines):
    words = (filter(None, line.replace("\t", " ").split(" ")) for line in lines)
    expected = [" ".join("▁".join(each)) for each in words]
    assert cut_characters(Ragged.of_strings(lines)).to_strings() == expected


def test_a_character_model_keeps_its_spaces(cli, run, engine, tmp_path):
    lines = ["a dog", "a cat", "the dog"]
    text = write_lines(tmp_path / "text", lines)
    run("lm", "--input", text, "--units", "characters", "--order", 3, out="lm")
    model = LanguageModel(tmp_path / "lm")
    listed = LanguageModel.train(map(list, lines), order=3, engine=engine)
    score = model.score("a dog")
    assert score == model.score(list("a dog")) == listed.score(list("a dog"))
    assert score > model.score("adog") == listed.score(list("adog"))
    printed = cli("score", "--model", tmp_path / "lm", stdin="a dog\n").out
    assert math.isclose(float(printed), score, abs_tol=1e-5)


def test_an_export_holds_nothing_that_kenlm_misreads(run, tmp_path):
    text = write_lines(tmp_path / "text", ["a <UNK> b", "<UNK> a", "b"])
    exported = run("lm", "--input", text, "--order", 1)
    assert "ngram 2=0" in exported and "\\2-grams:" in exported
    entries = read_arpa("\n".join(exported))
    assert ("<UNK>",) not in entries and entries["<unk>",] == entries["a",]


def test_an_older_model_with_both_unknown_words_is_exported_apart(run, tmp_path, cli):
    entries = ["-1\t<unk>", "-99\t<s>", "-1\t</s>", "-2\t<UNK>"]
    lines = ["\\data\\", "ngram 1=4", "\\1-grams:", *entries, "\\end\\"]
    exported = run("import", write_lines(tmp_path / "lm.arpa", lines))
    assert {"-1\t<unk>", "-2\t&lt;UNK&gt;"} <= set(exported)


def test_a_column_is_sentences_and_a_table_is_refused(model):
    opened, table = LanguageModel(model), pa.Table.from_batches([pa.record_batch({"text": LINES})])
    for column in table["text"], table["text"].chunk(0), table.to_pandas()["text"]:
        assert opened.score_batch(column).tolist() == opened.score_batch(LINES).tolist()
    for call in opened.score_batch, LanguageModel.train:
        for whole in table, table.to_pandas(), {"text": LINES}:
            with pytest.raises(TypeError, match=r"table\['text'\]"):
                call(whole)
    with pytest.raises(TypeError, match="missing values"):
        opened.score_batch(pa.array(["a", None]))
