"""What each release stored still opens, and gives what it gave."""

import json
import re
import tarfile
from pathlib import Path

import fsspec
import pytest

from mtflows import CellTable
from tests.released.make_products import READS, evaluate, service


def unpack(name, folder, monkeypatch):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as tar:
        tar.extractall(folder, filter="data")
    monkeypatch.chdir(folder)
    return json.loads((folder / "expected.json").read_text())


@pytest.fixture(params=["version-1"])
def sample(request, tmp_path, monkeypatch):
    unpack(request.param, tmp_path, monkeypatch)
    return tmp_path


@pytest.mark.parametrize("name", ["version-1", "systems-1"])
def test_artifacts_give_what_they_gave(cli, name, tmp_path, monkeypatch):
    for command, stdin, expected in unpack(name, tmp_path, monkeypatch):
        assert cli(*command, stdin=stdin).out == expected != "", command


def test_a_folder_of_versions_rolls_back(cli, tmp_path, monkeypatch):
    *_, (command, stdin, second), (_, _, first) = unpack("systems-1", tmp_path, monkeypatch)
    assert cli("rollback", "versions").status == 0
    assert cli(*command, stdin=stdin).out == first != second


def test_a_table_of_cells(sample):
    cells = CellTable.open("cells").scan(versions="all")
    assert [(cell.row, cell.value) for cell in cells] == [(b"kept", b"new"), (b"kept", b"old")]


def test_a_chunk_store(sample):
    [record] = (sample / "volume").glob("layout-*")
    layout = json.loads(record.read_bytes()[8:-8])
    layout["volumes"][0]["url"] = str(sample / "volume")
    store = fsspec.filesystem("chunkfs", **{"store-sample": layout})
    assert store.ls("sample", detail=False) == ["sample/large", "sample/small"]
    assert store.cat("sample/large") == b"x" * 40_000 + b"\n"
    assert store.cat("sample/small") == b"x" * 10 + b"\nrecord\n"


@pytest.fixture
def products(tmp_path, monkeypatch):
    """What version 0.2.0 answered, in a copy of the folder that it stored."""
    return unpack("products-0.2.0", tmp_path, monkeypatch)


@pytest.mark.parametrize("group", READS)
def test_a_translator_keeps_what_was_stored(cli, products, group):
    for command, stdin, expected in products[group]:
        found = cli(*command, stdin=stdin)
        assert undated(found.out) == undated(expected) != "", (command, found.err)


def undated(text):
    return re.sub(r'creationtoolversion="[^"]*"', "", text)


def test_all_that_was_stored_is_whole(cli, products):
    for name in ("plain", "taught", "versions", "high", "documents", "cleaned", "scored"):
        assert cli("check", name).out.endswith("is whole.\n"), name


def test_stored_lessons_can_be_taken_back_and_added_to(cli, products):
    def translated():
        return cli("translate", "--model", "taught", stdin="Der Vogel schläft.\nEin Wal.").out

    Path("more.tsv").write_text("Ein Wal.\tA whale.\n")
    assert cli("learn", "--model", "taught", "--bitext", "more.tsv").status == 0
    assert translated() == "The parrot sleeps.\nA whale.\n"
    assert cli("learn", "--model", "taught", "--undo", "--lesson", 1).status == 0
    assert translated() == "The bird sleeps.\nA whale.\n"


def test_a_stored_folder_of_documents_keeps_an_edit_and_follows_its_sources(cli, products):
    before = Path("documents/pages/c.html").read_text()
    Path("documents/b.txt").write_text("A person's own words.\n")
    Path("site/a.md").write_text("Die Katze springt.\n")
    assert cli("documents", "--model", "plain", "--input", "site", "--out", "documents").status == 0
    assert Path("documents/a.md").read_text() == "The cat jumps.\n"
    assert Path("documents/pages/c.html").read_text() == before
    [edited] = (each for each in Path("documents").rglob("b.txt") if "own" in each.read_text())
    assert edited.read_text() == "A person's own words.\n"


def test_a_stored_cleaned_corpus_can_be_trained_on(cli, products):
    assert cli("align", "--bitext", "cleaned", "--out", "aligned").status == 0
    assert cli("export", "aligned").out.count("\n") == cli("export", "cleaned").out.count("\n")


def test_the_calls_in_the_manual_give_what_they_gave(products):
    for expression, expected in products["python"]:
        assert evaluate(expression) == expected, expression


def test_the_service_answers_with_all_that_it_answered(products):
    with service("versions") as ask:
        for route, body, expected in products["http"]:
            found = ask(route, body)
            assert holds(found, expected), (route, body, found, expected)


def holds(found, expected, key=None):
    """An answer may gain keys. Its errors may be reworded, and a list of file formats may grow."""
    if isinstance(expected, dict):
        return all(name in found and holds(found[name], expected[name], name) for name in expected)
    if key == "supportedFilesFormat":
        return set(found) >= set(expected)
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return type(found) is type(expected) if key in ("error", "confidence") else found == expected
