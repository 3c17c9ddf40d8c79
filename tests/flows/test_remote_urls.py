"""A flow's input, output and tablets on a chunk store and on S3."""

import logging
import shutil

import fsspec

from tests.chunk_store import empty, new_store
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
