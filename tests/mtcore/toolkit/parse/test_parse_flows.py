import gzip

import pytest

from mtcore.corpus.text import text_of
from mtcore.toolkit.parse import training
from mtcore.toolkit.parse.grammar import EXPORTS

TREEBANK = """\
(ROOT
  (S (NP-SBJ (DT the) (NN dog))
    (VP (VBZ sees) (NP (DT a) (NN café)))))

(ROOT
  (S (NP-SBJ (DT a) (NN cat))
    (VP (VBZ sleeps))))
"""


def exported(cli, tmp_path, name, content, *options):
    (tmp_path / name).write_bytes(content)
    out = tmp_path / f"{name}-grammar"
    result = cli("grammar", "--direct", "--input", tmp_path / name, "--out", out, *options)
    assert result.status == 0, result.err
    return cli("export", out).out


def test_a_grammar_parses_lines_in_order(cli, tmp_path):
    table = exported(cli, tmp_path, "trees", TREEBANK.encode())
    assert "rule\tVP(S)\tVBZ(VP) NP(VP)\t0.5\n" in table
    model, text, out = tmp_path / "trees-grammar", tmp_path / "text", tmp_path / "parsed"
    assert "VBZ(VP)\t0.5" in cli("inspect", model, "--key", "VP(S)").out
    text.write_text("the cat sleeps\n\na  dog sees the zebra\n")
    assert cli("parse", "--direct", "--model", model, "--input", text, "--out", out).status == 0
    assert cli("export", out).out.splitlines() == [
        "(ROOT (S (NP (DT the) (NN cat)) (VP (VBZ sleeps))))",
        "",
        "(ROOT (S (NP (DT a) (NN dog)) (VP (VBZ sees) (NP (DT the) (NN zebra)))))",
    ]

    text.write_text("the cat\n" + "a " * 10_001)
    refused = cli("parse", "--direct", "--model", model, "--input", text, "--out", out)
    assert refused.status == 1
    assert "line 2: 10,001 words" in refused.err


def test_a_treebank_from_a_windows_editor_gives_the_same_grammar(cli, tmp_path):
    clean = exported(cli, tmp_path, "clean", TREEBANK.encode())
    windows = TREEBANK.replace("  ", "\t").replace("\n", "\r\n").rstrip()
    assert exported(cli, tmp_path, "bom.gz", gzip.compress(windows.encode("utf-8-sig"))) == clean
    for encoding in ("utf-16", "cp1252"):
        content = windows.encode(encoding)
        assert exported(cli, tmp_path, encoding, content, "--encoding", encoding) == clean
        refused = cli(
            "grammar", "--direct", "--input", tmp_path / encoding, "--out", tmp_path / "no"
        )
        assert refused.status == 1
        assert "--encoding" in refused.err


@pytest.mark.parametrize(
    ("text", "message"),
    [(TREEBANK.rstrip()[:-1], "bad.ptb, line 5: unbalanced"), ("(())", "has any words")],
    ids=["unbalanced", "wordless"],
)
def test_a_bad_treebank_is_refused_with_its_place(cli, tmp_path, text, message):
    (tmp_path / "bad.ptb").write_text(text)
    result = cli("grammar", "--direct", "--input", tmp_path / "bad.ptb", "--out", tmp_path / "out")
    assert result.status == 1
    assert message in result.err


def test_the_grammar_does_not_depend_on_the_blocks(engine, tmp_path, monkeypatch):
    text = text_of(engine, (TREEBANK * 2000).splitlines())
    whole = training.train_grammar(engine, text, str(tmp_path / "whole"))
    monkeypatch.setattr(training, "_MAX_BLOCK_BYTES", 50_000)
    assert len(text.blocks(50_000)) > 2
    cut = training.train_grammar(engine, text, str(tmp_path / "cut"))
    assert list(EXPORTS["tsv"](cut)) == list(EXPORTS["tsv"](whole))
    assert (cut.statistics["trees"], cut.statistics["tokens"]) == (4000, 16_000)
