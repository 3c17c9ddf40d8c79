"""What the links on a run's page lead to, with no server."""

import io
import shutil
import sys
import zipfile
from unittest import mock

import pytest

from flows import kinds
from flows.cli.summary import Summary
from flows.prefect import results
from flows.prefect.ui import archive
from mtcore.training import chain
from tests.corpora import write_lines


@pytest.fixture
def offered(tmp_path, monkeypatch):
    """The files that a result's page links to, each with the arguments that print it."""
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))

    def of(folder):
        links = results.publish(Summary(kinds.open_any(str(folder))))
        return {url.split("/")[-1]: results.find(*url.split("/")[-2:]) for _, url in links}

    return of


def test_a_zip_has_nothing_of_a_cancelled_retraining(cli, trained, is_same_system, tmp_path):
    system = shutil.copytree(trained.system, tmp_path / "system")
    text = write_lines(tmp_path / "text.tsv", ["geheime worte\tconfidential words"])
    with mock.patch.object(chain, "align_corpus", side_effect=KeyboardInterrupt):
        assert cli("train", "--tokenized", "--bitext", text, "--out", system).status == 130
    assert any(
        each.is_file() and b"confidential" in each.read_bytes() for each in system.rglob("*")
    )
    with mock.patch.object(sys, "stdout", io.TextIOWrapper(io.BytesIO())):
        archive.main(str(system))
        zipped = zipfile.ZipFile(io.BytesIO(sys.stdout.buffer.getvalue()))
    assert not [name for name in zipped.namelist() if b"confidential" in zipped.read(name)]
    zipped.extractall(tmp_path / "unpacked")
    assert is_same_system(tmp_path / "unpacked") and cli("check", tmp_path / "unpacked").status == 0
    assert ": done in" not in cli("train", *trained.flags, "--out", tmp_path / "unpacked").err


def test_lessons_are_offered_once_there_are_some(cli, system, offered, tmp_path):
    assert list(offered(system)) == ["weights.txt", "system.zip"]
    cli("learn", "--model", system, "--bitext", write_lines(tmp_path / "a.tsv", ["Wal\twhale"]))
    assert "whale" in cli(*offered(system)["system.tmx"][2:]).out


def test_every_link_leads_to_something(cli, trained, offered, tmp_path):
    scoring = "--model", trained.system / "lm", "--input", trained.test
    cli("perplexity", *scoring, "--out", tmp_path / "scored")
    cli(
        "clean",
        "--bitext",
        write_lines(tmp_path / "a.tsv", ["Wal\twhale"]),
        "--out",
        tmp_path / "kept",
    )
    assert "perplexity.parquet" not in offered(tmp_path / "scored")
    assert "dropped.txt" not in offered(tmp_path / "kept")
    stages = [trained.system / name for name in ("lm", "phrases", "alignment", "evaluation")]
    for folder in (tmp_path / "scored", tmp_path / "kept", *stages):
        exports = [each[2:] for each in offered(folder).values() if "export" in each]
        assert exports and all(cli(*each).out for each in exports), folder
