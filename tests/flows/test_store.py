"""The `store` tool and the `health` flow."""

import random
import shutil

import pytest

from storage.artifacts.artifact import Artifact
from tests.chunk_store import empty, flip_bit, new_store, stored_files

__all__ = ["new_store"]

DATA = random.Random(0).randbytes(200_000)


@pytest.fixture
def store(new_store, cli, tmp_path):
    """A store whose folder `data` has a large and a small file."""
    store = new_store()
    (tmp_path / "data" / "sub").mkdir(parents=True)
    (tmp_path / "data" / "large [1]").write_bytes(DATA)
    (tmp_path / "data" / "sub" / "small é").write_bytes(b"text\r\n")
    assert cli("store", "put", tmp_path / "data", f"{store.url}/data").status == 0
    return store


def test_a_store_made_by_init_is_found_by_another_process(new_store, cli, mtflows, tmp_path):
    volumes = [part for host in "ab" for part in ("--volume", f"{tmp_path}/{host},host={host}")]
    made = cli("store", "init", "mine", *volumes, "--replicas", 2, "--chunk-size", "128KiB")
    assert made.status == 0 and "2 replicas on 2 volumes" in made.out
    assert mtflows("store", "append", "chunkfs://mine/log", stdin=DATA).status == 0
    assert cli("store", "append", "chunkfs://mine/log", stdin="more").status == 0
    rows = cli("store", "locate", "chunkfs://mine/log").out.splitlines()
    assert [row.split("\t")[:3] for row in rows] == [
        ["0", "131072", "a,b"],
        ["131072", "200000", "a,b"],
        ["200000", "200004", "a,b"],
    ]


def test_files_and_folders_are_copied_listed_and_removed(store, cli, tmp_path):
    data = f"{store.url}/data"
    assert cli("store", "ls", data).out == f"200000\t{data}/large [1]\n-\t{data}/sub/\n"
    assert cli("store", "ls", f"{data}/s*", "--recursive").out == f"6\t{data}/sub/small é\n"
    assert cli("store", "get", data, tmp_path / "copy").status == 0
    assert (tmp_path / "copy" / "large [1]").read_bytes() == DATA
    assert cli("store", "get", f"{data}/sub/*", f"{tmp_path}/new/").status == 0
    assert (tmp_path / "new" / "small é").read_bytes() == b"text\r\n"

    refused = cli("store", "rm", f"{data}/*")
    assert refused.status == 2 and "--recursive" in refused.err
    assert cli("store", "rm", f"{data}/large [1]").status == 0
    assert cli("store", "rm", data, "--recursive").status == 0
    assert cli("store", "ls", store.url) == (0, "", "")
    assert "Deleted 0 replicas" in cli("store", "gc", store.url).out
    assert "Deleted 12 replicas" in cli("store", "gc", store.url, "--grace", 0).out


def test_fsck_fails_until_repair(store, cli):
    empty(store.volumes[0])
    for file in stored_files(store.volumes[1]):
        flip_bit(file)
    found = cli("store", "fsck", store.url)
    assert found.status == 1
    assert f"down: {store.volumes[0]}" in found.out and "corrupt: " in found.out
    assert cli("store", "repair", store.url).status == 0
    assert cli("store", "fsck", store.url)[:2] == (0, "Whole: 2 files, 200,006 bytes.\n")


def test_a_volume_is_replaced_by_another(store, cli, tmp_path):
    shutil.rmtree(store.volumes[0])
    assert cli("store", "add", store.url, "--volume", tmp_path / "new").status == 0
    assert cli("store", "drain", store.url, "--volume", store.volumes[0]).status == 0
    assert cli("store", "rebalance", store.url).status == 0
    assert cli("store", "fsck", store.url).status == 0


def test_a_failed_get_names_the_range_and_keeps_the_old_file(store, cli, tmp_path):
    for volume in store.volumes:
        for file in stored_files(volume, "chunks"):
            if file.name.endswith("-1"):
                flip_bit(file)
    (tmp_path / "old").write_text("old")
    failed = cli("store", "get", f"{store.url}/data/large [1]", tmp_path / "old")
    assert failed.status == 1 and "no good replica of bytes 65536 to 131072" in failed.err
    assert (tmp_path / "old").read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ls", "/tmp"], 2, "chunkfs://NAME/"),
        (["ls", "chunkfs://unknown/"], 2, "store init unknown"),
        (["ls", "{}/../x"], 2, "cannot contain '..'"),
        (["ls", "{}/absent"], 1, "There is nothing at"),
        (["put", "absent", "{}/x"], 1, "There is nothing at absent"),
        (["locate", "{}/data"], 1, "Is a directory"),
        (["append", "{}/data"], 1, "Is a directory"),
        (["fsck", "{}/absent"], 1, "There is nothing at"),
        (["init", "new", "--volume", "v", "--chunk-size", "big"], 2, "--chunk-size"),
    ],
)
def test_a_mistake_gets_one_message(store, cli, arguments, status, message):
    result = cli("store", *(argument.format(store.url) for argument in arguments))
    assert result.status == status and message in result.err and "Traceback" not in result.err


def test_the_health_flow_fails_on_damage_and_mends_it_when_asked(store, cli):
    report = f"{store.url}/health"
    empty(store.volumes[0])
    failed = cli("health", "--store", store.url, "--out", report)
    assert failed.status == 1 and "store repair" in failed.err
    assert Artifact.open(report).statistics["problems"] > 0
    assert cli("health", "--store", store.url, "--repair", "--gc", "--out", report).status == 0
    assert Artifact.open(report).statistics["problems"] == 0
    assert cli("health", "--store", store.url).status == 0
