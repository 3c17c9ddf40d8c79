"""A flow's input, output and tablets on a chunk store and on S3."""

import gzip
import json
import logging
import shutil

import fsspec
import pytest

from storage.fs import files
from tests.chunk_store import empty, new_store
from tests.corpora import write_lines
from tests.s3_server import s3, s3_server

__all__ = ["new_store", "s3", "s3_server"]

DOCUMENTS = b"pet\ta cat and a dog\nfood\tbread and jam\npet\tthe dog barks\n"


def train_and_predict(cli, url, harm=lambda: None):
    with fsspec.open(f"{url}/corpus/train.tsv.gz", "wb", compression="gzip") as file:
        file.write(DOCUMENTS)
    command = ["naive-bayes", "--input", f"{url}/corpus", "--out", f"{url}/model"]
    trained = cli(*command)
    assert trained.status == 0, trained.err
    harm()
    assert cli("predict", "--model", f"{url}/model", stdin="a dog\njam\n").out == "pet\nfood\n"
    assert "already done" in cli(*command).err
    return trained


def test_a_model_on_a_chunk_store_outlives_two_volumes(new_store, cli):
    store = new_store()
    trained = train_and_predict(cli, store.url, lambda: list(map(empty, store.volumes[:2])))
    assert "Read locally" in trained.err and "100% of" in trained.err


def test_a_flow_reads_and_writes_s3(s3, cli):
    assert "Read locally" not in train_and_predict(cli, s3).err


def test_a_system_trains_on_a_chunk_store_that_loses_a_volume_midway(
    new_store, cli, trained, is_same_system, monkeypatch
):
    store, flags = new_store(), []
    for flag in trained.flags:
        if hasattr(flag, "name"):
            cli("store", "put", flag, f"{store.url}/corpus/")
        flags.append(f"{store.url}/corpus/{flag.name}" if hasattr(flag, "name") else flag)

    def remove_volume(record):
        if record.getMessage() == "phrases ...":
            shutil.rmtree(store.volumes[0])
        return True

    monkeypatch.setattr(logging.getLogger("mtflows"), "filters", [remove_volume])
    assert cli("train", *flags, "--out", f"{store.url}/system").status == 0
    assert not store.volumes[0].exists() and is_same_system(f"{store.url}/system")


@pytest.mark.parametrize("place", ["s3", "chunkfs", "folder"])
def test_an_output_named_like_a_pattern_leaves_its_neighbour_alone(
    s3, new_store, cli, tmp_path, place
):
    root = {"s3": s3, "chunkfs": new_store().url, "folder": tmp_path}[place]
    for name, lines in ("run1", "ba"), ("run[1]", "dc"), ("run[1]", "fe"):
        text = write_lines(tmp_path / "text", lines)
        assert cli("sort", "--input", text, "--out", f"{root}/{name}").status == 0
    assert cli("export", f"{root}/run1").out == "a\nb\n"
    assert cli("export", f"{root}/run[1]").out == "e\nf\n"
    assert len(files.children(f"{root}/run[1]")) == len(files.children(f"{root}/run1"))


def test_s3_without_credentials_is_one_message(s3, mtflows, monkeypatch, tmp_path):
    options = fsspec.config.conf["s3"] | {"key": None, "secret": None}
    monkeypatch.setenv("FSSPEC_S3", json.dumps(options))
    text = write_lines(tmp_path / "text", "ba")
    for command in (
        ["sort", "--input", text, "--out", f"{s3}/out", "--direct"],
        ["sort", "--input", f"{s3}/text", "--out", tmp_path / "out", "--direct"],
        ["export", f"{s3}/out"],
    ):
        result = mtflows(*command)
        assert result.status == 1 and "Traceback" not in result.err
        assert s3 in result.err and "credentials" in result.err


def test_a_failed_export_leaves_the_earlier_file(s3, tmp_path):
    def pieces():
        yield b"new"
        raise ValueError

    for folder in (s3, str(tmp_path)):
        files.write_pieces(f"{folder}/file.gz", [b"old"])
        with pytest.raises(ValueError):
            files.write_pieces(f"{folder}/file.gz", pieces())
        assert gzip.decompress(files.read_bytes(f"{folder}/file.gz")) == b"old"
        assert list(files.children(folder)) == ["file.gz"]
