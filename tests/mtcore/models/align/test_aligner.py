import json
import math
import random
from collections import defaultdict

import pytest

from mtcore.mapreduce import shuffle
from mtcore.models.align.train import training
from mtflows import Aligner, Engine, alignment_score
from tests.corpora import parallel, write_lines

PAIRS = parallel(1500)


def bitext(pairs):
    return [f"{source} ||| {target}" for source, target in pairs]


def links_of(line):
    return {tuple(map(int, link.split("-"))) for link in line.split()}


@pytest.fixture(scope="module")
def model(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("align")
    text = write_lines(folder / "pairs", bitext(PAIRS))
    result = cli("align", "--bitext", text, "--out", folder / "model")
    assert result.status == 0, result.err
    return folder / "model"


def test_a_moved_verb_and_a_compound_are_linked(model):
    pair = "der busfahrer hat den ball gefunden .", "the bus driver has found the ball ."
    [links] = Aligner(model).align([pair], "grow-diag-final-and")
    assert links == [(0, 0), (1, 1), (1, 2), (2, 3), (3, 5), (4, 6), (5, 4), (6, 7)]


def test_a_cipher_with_local_swaps_is_solved(engine, tmp_path):
    chance, sources, targets, gold = random.Random(0), [], [], []
    for _ in range(1000):
        words = chance.sample(range(200), chance.randint(3, 12))
        order = sorted(range(len(words)), key=lambda at: at + chance.uniform(-1, 1))
        sources.append([chr(0x4E00 + word) for word in words])
        targets.append([chr(0xAC00 + words[at]) for at in order])
        gold.append(" ".join(f"{i}-{j}" for j, i in enumerate(order)))
    aligner = Aligner.train(sources, targets, tmp_path, engine=engine)
    assert alignment_score(aligner.align(zip(sources, targets, strict=True)), gold).aer < 0.02


def test_the_filter_gives_the_links_of_training(cli, model):
    filtered = cli("links", "--model", model, stdin="\n".join(bitext(PAIRS)))
    assert filtered.out == cli("export", model).out


@pytest.fixture
def small_blocks(monkeypatch):
    """Sizes are chosen in the driver, so this reaches worker processes too."""
    monkeypatch.setattr(training, "points_per_task", lambda *_: 25_000)
    monkeypatch.setattr(shuffle, "MOST_RANGE_BYTES", 20_000)
    monkeypatch.setattr(shuffle, "LEAST_RANGE_BYTES", 20_000)


def iterations_of(cli, model):
    return json.loads(cli("inspect", model, "--json").out)["statistics"]["iterations"]


@pytest.mark.parametrize("options", [{"workers": 1}, {"workers": 3, "memory": "500MB"}])
def test_workers_and_blocks_do_not_change_the_links(cli, model, tmp_path, options, small_blocks):
    with Engine(**options) as engine:
        artifact = Aligner.train(*zip(*PAIRS, strict=True), tmp_path, engine=engine).artifact
    assert iterations_of(cli, model)[0]["blocks"] == 1
    assert iterations_of(cli, tmp_path)[0]["blocks"] > 3 and len(artifact.text) > 1
    for form in ("links", "lexicon"):
        ours, theirs = (cli("export", each, "--format", form).out for each in (tmp_path, model))
        assert ours == theirs != ""


def test_a_served_lexicon_gives_the_same_links(cli, model, tmp_path, small_blocks):
    flags = "--tables", "served", "--workers", 2
    cli("align", "--bitext", model.parent / "pairs", *flags, "--out", tmp_path)
    last = iterations_of(cli, tmp_path)[-1]
    assert last["blocks"] > 3 and last["remote_lookups"] > 0
    assert cli("export", tmp_path).out == cli("export", model).out


def test_the_likelihood_of_each_iteration_is_recorded(cli, model):
    curve = json.loads(cli("inspect", model, "--json").out)["statistics"]["log_likelihoods"]
    assert len(curve) == 6 and curve[-1] > curve[2] > curve[0]


def test_scores_tell_true_pairs_from_shuffled_ones(model):
    sources, targets = zip(*parallel(200, seed=5), strict=True)
    true, false = (
        Aligner(model).score(zip(sources, side, strict=True)) for side in (targets, targets[::-1])
    )
    assert sum(a > b for a in true for b in false) / 200**2 > 0.99


def test_heuristics_lie_between_intersection_and_union(cli, model):
    def exported(name):
        return map(links_of, cli("export", model, "--symmetrize", name).out.splitlines())

    names = ["forward", "reverse", "intersection", "grow-diag-final-and", "union"]
    rows = list(zip(*map(exported, names), strict=True))
    assert len(rows) == len(PAIRS)
    assert any(intersection < grown for _, _, intersection, grown, _ in rows)
    for forward, reverse, intersection, grown, union in rows:
        assert forward & reverse == intersection <= grown <= union == forward | reverse
        assert len({j for _, j in forward}) == len(forward)


def test_a_shortlist_has_the_target_first(cli, model):
    totals, best = defaultdict(float), {}
    for line in cli("export", model, "--format", "shortlist").out.splitlines():
        target, source, probability = line.split(" ")
        totals[source] += float(probability)
        best[source] = max(best.get(source, (0, "")), (float(probability), target))
    assert best["hund"][1] == "dog" == Aligner(model).translations("hund")[0][0]
    assert Aligner(model).translations("dog", reverse=True)[0][0] == "hund"
    assert all(0.8 < total < 1.001 for total in totals.values())


def test_sure_and_possible_links_are_scored(cli, tmp_path):
    gold = write_lines(tmp_path / "gold", ["0-0 1-1 2?2"])
    score = alignment_score(["0-0 2-2 2-1"], ["0-0 1-1 2?2"])
    assert (score.precision, score.recall, score.aer) == pytest.approx((2 / 3, 1 / 2, 2 / 5))
    assert "40.0" in cli("aer", "--gold", gold, stdin="0-0 2-2 2-1\n").out


def test_an_empty_side_keeps_its_line(cli, tmp_path):
    text = write_lines(tmp_path / "pairs", ["ein hund ||| ", "", *bitext(PAIRS[:50])])
    cli("align", "--bitext", text, "--out", tmp_path / "model")
    lines = cli("export", tmp_path / "model").out.splitlines()
    assert lines[:2] == ["", ""] and len(lines) == 52 and all(lines[2:])


@pytest.mark.parametrize("line", ["no separator", "a ||| b ||| c"])
def test_a_line_that_is_no_pair_is_named(cli, tmp_path, line):
    text = write_lines(tmp_path / "pairs", ["a ||| b", line])
    result = cli("align", "--bitext", text, "--out", tmp_path / "model")
    assert result.status == 1 and "pairs, line 2" in result.err


def test_one_pair_with_a_no_break_space_trains(cli, tmp_path):
    text = write_lines(tmp_path / "pairs", ["10\u00a0000 euro ||| 10,000 euros"])
    cli("align", "--bitext", text, "--out", tmp_path / "model")
    assert cli("export", tmp_path / "model").out == "0-0 1-1\n"


def test_lopsided_unseen_and_long_pairs_are_answered(cli, model):
    long = [" ".join(side) for side in zip(*PAIRS[:260], strict=True)]
    pairs = [("hund " + "und " * 299, "dog ."), ("xyz der hund", "xyz the dog"), long]
    lines = cli("links", "--model", model, "--scores", stdin="\n".join(bitext(pairs))).out
    rows = [line.split("\t") for line in lines.splitlines()]
    assert len(rows) == 3
    assert all(links and math.isfinite(float(score)) for links, score in rows)
    assert rows[1][0] == "0-0 1-1 2-2"
