"""What versions are compared on, and what a flow says of a folder of the wrong kind."""

import json

import pytest

from tests.corpora import parallel, write_lines


def test_versions_are_compared_only_on_lines_that_neither_has_learned(cli, tmp_path):
    pairs = list(dict(parallel(900, seed=1)).items())
    dev, rest, out = pairs[:60], pairs[60:], tmp_path / "versions"
    flags = ["--tokenized", "--no-tune", "--keep-versions", 3, "--out", out]
    flags += ["--dev-source", write_lines(tmp_path / "dev.de", [a for a, _ in dev])]
    flags += ["--dev-target", write_lines(tmp_path / "dev.en", [b for _, b in dev])]

    def train(corpus):
        file = write_lines(tmp_path / "pairs.tsv", map("\t".join, corpus))
        told = " ".join(cli("train", "--bitext", file, *flags).err.split())
        return told, json.loads(cli("inspect", out, "--json").out)["statistics"]["history"][-1]

    train(rest[:50] + dev[:20])
    told, entry = train(rest + dev[20:30])
    assert 20 <= entry["unseen_lines"] <= 30 and "that neither has learned" in told
    assert entry["promoted"] and entry["dev_bleu"] > entry["previous_dev_bleu"]
    told, entry = train(rest + dev[5:])
    assert "without a comparison" in told and "previous_dev_bleu" not in entry


@pytest.mark.parametrize("call", [["translate", "--model"], ["learn", "--list", "--model"]])
def test_a_language_model_is_named_where_a_system_is_needed(cli, trained, call):
    err = cli(*call, trained.system / "lm").err
    assert "holds a language model" in err and "needs a translation system" in err


@pytest.mark.parametrize("call", [["rollback"], ["predict", "--model"]])
def test_no_wrong_kind_asks_for_an_upgrade(cli, trained, call):
    result = cli(*call, trained.system / "lm")
    assert result.status and "/lm h" in result.err and "Upgrade" not in result.err
