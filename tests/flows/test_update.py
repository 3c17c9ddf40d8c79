"""`train --update`, and `shrink`."""

import json
import shutil
from pathlib import Path

import pytest

from mtcore.training import chain
from storage.errors import MtflowsError
from tests.corpora import parallel, write_lines

NEW = [("der Zorbel schläft .", "the zorbel sleeps ."), ("ein Zorbel .", "a zorbel .")] * 3


def told(result):
    assert result.status == 0, result.err
    return " ".join((result.err + result.out).split())


def rebuilt(result):
    return {line.split(":")[0] for line in result.err.splitlines() if ": done in" in line}


def statistics(cli, system):
    return json.loads(cli("inspect", system, "--json").out)["statistics"]


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def update(cli, trained, tmp_path):
    """Updates a copy of the shared system. The added pairs stand in the middle of its corpus."""
    shutil.copytree(trained.system, tmp_path / "system")
    places = [trained.flags.index(flag) + 1 for flag in ("--source", "--target")]
    sides = [Path(trained.flags[at]).read_text().splitlines() for at in places]

    def run(added, *more, dropped=0):
        flags = list(trained.flags)
        for side, (at, lines) in enumerate(zip(places, sides, strict=True)):
            lines = [*lines[dropped:500], *(pair[side] for pair in added), *lines[500:]]
            flags[at] = write_lines(tmp_path / f"side-{side}", lines)
        return cli("train", "--update", *flags, *more, "--out", tmp_path / "system")

    return run


def test_only_the_new_pairs_are_aligned_and_their_words_translate(cli, update, trained, tmp_path):
    system = tmp_path / "system"
    assert "zorbel" not in cli("translate", "--model", system, stdin="Zorbel\n").out
    assert not rebuilt(update([]))
    result = update(NEW)
    assert "Update 6 new pairs" in told(result)
    assert not {"align", "phrases", "tune", "classes"} & rebuilt(result)
    assert "zorbel" in cli("translate", "--model", system, stdin="Zorbel\n").out
    before, after = statistics(cli, trained.system), statistics(cli, system)
    assert after["weights"] == before["weights"] and after["tuning"] == before["tuning"]
    assert after["corpus"]["pairs"] == before["corpus"]["pairs"] + len(NEW)
    links = cli("export", system, "--part", "alignment", "--symmetrize", "union").out
    assert len(links.splitlines()) == after["corpus"]["pairs"]
    assert len(list(system.glob("lm/data-*"))) == 1 and cli("check", system).status == 0
    assert not rebuilt(update(NEW))
    assert "Update 2 new pairs" in told(update([*NEW, NEW[0], ("x " * 200, "y")]))
    assert "Update 1 new pair " in told(update([*NEW, NEW[0], ("x " * 200, "y"), ("", "y")]))


@pytest.mark.parametrize(
    ("added", "flags", "dropped", "reason"),
    [
        (NEW, [], 2, "2 of the earlier pairs were removed or changed"),
        (parallel(301, seed=9), [], 0, "301 pairs were added to the 1,200"),
        (NEW, ["--lm-order", 3], 0, "--lm-order changed"),
    ],
    ids=["removed", "many", "flag"],
)
def test_a_whole_run_says_why(update, monkeypatch, added, flags, dropped, reason):
    def stop(_):
        raise MtflowsError("The whole run has begun.")

    monkeypatch.setattr(chain._Chain, "prepare", stop)
    err = " ".join(update(added, *flags, dropped=dropped).err.split())
    assert f"a whole run, since {reason}" in err and "has begun" in err


def test_an_update_that_fails_leaves_the_old_system(cli, update, is_same_system, tmp_path):
    def stop(_):
        raise MtflowsError("Stopped.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chain._Chain, "publish", stop)
        assert update(NEW).status == 1
    assert is_same_system(tmp_path / "system") and cli("check", tmp_path / "system").status == 0
    assert rebuilt(update(NEW)) <= {"publish"}
    assert "zorbel" in cli("translate", "--model", tmp_path / "system", stdin="Zorbel\n").out


def test_raw_text_with_versions_a_memory_and_a_background(cli, tmp_path):
    pairs, out = parallel(400, seed=2, tokenized=False), tmp_path / "versions"
    background = write_lines(tmp_path / "background.tsv", map("\t".join, pairs[200:]))
    flags = ["--background", background, "--no-tune", "--keep-versions", 2, "--update"]

    def train(own):
        file = write_lines(tmp_path / "pairs.tsv", map("\t".join, own))
        return told(cli("train", "--bitext", file, *flags, "--out", out))

    new = [("Der Zorbel schläft nie.", "A zorbel is always awake."), ("Zorbel", "zorbel")]
    assert "a whole run, since there is no system" in train(pairs[:200])
    assert "v0002, promoted" in train(new + pairs[:200])
    assert cli("translate", "--model", out, stdin=f"{new[0][0]}\n").out == f"{new[0][1]}\n"
    assert "zorbel" in cli("export", out, "--part", "own-phrases").out
    assert "zorbel" not in cli("export", out / "v0001", "--part", "phrases").out
    assert "v0002, unchanged" in train(new + pairs[:200])


def test_a_shrunk_system_fits_is_tuned_and_keeps_its_lessons(cli, trained, tmp_path):
    large, small = shutil.copytree(trained.system, tmp_path / "large"), tmp_path / "small"
    lesson = write_lines(tmp_path / "lesson.tsv", ["\t".join(NEW[0])])
    told(cli("learn", "--model", large, "--bitext", lesson))
    whole = told(cli("shrink", "--model", large, "--max-size", "1GB", "--out", tmp_path / "whole"))
    assert "not tuned again" in whole
    refused = cli("shrink", "--model", large, "--max-size", "1kB", "--out", small)
    assert refused.status == 2 and "needs at least" in refused.err
    least = float(refused.err.split("at least")[1].split("MB")[0]) * 1e6
    most = int(least + size_of(tmp_path / "whole")) // 2
    assert "Dev BLEU" in told(cli("shrink", "--model", large, "--max-size", most, "--out", small))
    assert size_of(small) <= most < size_of(tmp_path / "whole")

    moved = small.rename(tmp_path / "moved")
    told(cli("learn", "--model", large, "--undo"))
    assert cli("translate", "--model", moved, stdin=f"{NEW[0][0]}\n").out == f"{NEW[0][1]}\n"
    found = cli("translate", "--model", moved, stdin=trained.test.read_text()).out.splitlines()
    expected = cli("translate", "--model", large, stdin=trained.test.read_text()).out.splitlines()
    assert sum(map(str.__eq__, found, expected)) > len(expected) / 2
    told(cli("shrink", "--model", large, "--max-size", most, "--out", moved))
    assert "zorbel" not in cli("translate", "--model", moved, stdin=f"{NEW[0][0]}\n").out


def test_shrink_refuses_to_replace_its_input(cli, trained):
    result = cli("shrink", "--model", trained.system, "--max-size", "1MB", "--out", trained.system)
    assert result.status == 2 and "apart" in result.err
