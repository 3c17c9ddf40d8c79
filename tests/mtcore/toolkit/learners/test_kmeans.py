from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.corpus.text import text_of
from mtcore.toolkit.learners import kmeans, matrix, seeding, tracking
from mtcore.toolkit.learners.distances import nearest
from mtcore.toolkit.learners.kmeans import KmeansSettings, train_kmeans
from mtcore.toolkit.learners.kmeans_model import Clusters
from storage.errors import InputError


def as_text(engine, points):
    return text_of(engine, [",".join(map(str, row)) for row in np.asarray(points).tolist()])


def squares(points, centroids):
    return ((points[:, None] - centroids) ** 2).sum(axis=2)


@given(st.integers(0, 1000), st.integers(0, 300), st.integers(1, 5), st.integers(1, 5))
def test_nearest_matches_numpy_with_ties_and_offsets(seed, rows, columns, k):
    values = 1e9 + np.random.default_rng(seed).integers(5, size=(rows + k, columns))
    clusters, found = nearest(values[k:], values[:k])
    assert clusters.tolist() == squares(values[k:], values[:k]).argmin(axis=1).tolist()
    assert found.tolist() == squares(values[k:], values[:k]).min(axis=1).tolist()


def test_a_draw_by_blocks_equals_one_that_knows_the_whole_cost():
    points = np.random.default_rng(0).normal(size=(1000, 2))
    whole = seeding.draw(points, points[:1], 20, np.random.default_rng(1))
    random = np.random.default_rng(1)
    draws = [seeding.draw(block, points[:1], 20, random) for block in np.split(points, 10)]
    assert 10 < len(whole.points) < 30
    assert reduce(seeding.merge_draws, draws).points.tolist() == whole.points.tolist()


def test_iterations_match_plain_lloyd_across_chunks_and_stages(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "CHUNK_NUMBERS", 400)
    monkeypatch.setattr(kmeans, "_ITERATIONS_PER_STAGE", 4)
    points = np.random.default_rng(0).normal(size=(500, 2))
    expected, previous = points[:3], None
    while not np.array_equal(expected, previous):
        labels = squares(points, expected).argmin(axis=1)
        expected, previous = np.array([points[labels == c].mean(0) for c in range(3)]), expected
    text, start = as_text(engine, points), as_text(engine, points[:3])
    artifact = train_kmeans(engine, text, str(tmp_path / "out"), KmeansSettings(3), start)
    assert artifact.statistics["iterations"] > 4
    assert artifact.statistics["inertia"] == pytest.approx(squares(points, expected).min(1).sum())
    model = Clusters(artifact)
    assert model.centroids == pytest.approx(expected, abs=1e-12)
    assert model.predict(points)[0].tolist() == labels.tolist()
    with pytest.raises(InputError, match="rows of 2 finite numbers"):
        model.predict(np.zeros((1, 3)))


def test_an_empty_cluster_takes_the_farthest_point(engine, tmp_path):
    text, start = as_text(engine, [[0], [2], [10]]), as_text(engine, [[1], [100]])
    artifact = train_kmeans(engine, text, str(tmp_path / "out"), KmeansSettings(2), start)
    assert Clusters(artifact).centroids.tolist() == [[1], [10]]


def test_seeding_finds_small_far_clusters_and_repeats(engine, tmp_path):
    sizes = [5, 5, 10, 50, 100, 1000]
    centres = np.repeat(100 * np.eye(6), sizes, axis=0)
    text = as_text(engine, centres + np.random.default_rng(0).normal(size=centres.shape))
    first, second = (
        Clusters(train_kmeans(engine, text, str(tmp_path / name), KmeansSettings(6, seed=3)))
        for name in "ab"
    )
    assert sorted(first.sizes) == sizes
    assert first.start.tolist() == second.start.tolist()


def train(cli, tmp_path, text, *options):
    (tmp_path / "points.csv").write_text(text)
    places = "--input", tmp_path / "points.csv", "--out", tmp_path / "out"
    return cli("kmeans", "--direct", *places, *options)


def test_a_model_predicts_and_its_export_starts_another(cli, tmp_path):
    text = "name;x;y\na;0;0\nb;0;1\nc;9,5;9\n"
    options = "--k", "2", "--columns", "x", "--columns", "y"
    assert train(cli, tmp_path, text, *options).status == 0
    table = cli("export", tmp_path / "out").out
    header, *rows = (line.split("\t") for line in table.splitlines())
    assert header == ["cluster", "x", "y"]
    cluster = {(x, y): number for number, x, y in rows}
    near, far = cluster["0.0", "0.5"], cluster["9.5", "9.0"]
    answers = cli("predict", "--model", tmp_path / "out", "--scores", stdin=text.encode()).out
    assert answers.splitlines() == ["", f"{near}\t0.5", f"{near}\t0.5", f"{far}\t0.0"]

    (tmp_path / "start.tsv").write_text(table)
    assert train(cli, tmp_path, text, *options, "--start", tmp_path / "start.tsv").status == 0
    assert cli("export", tmp_path / "out", "--format", "start").out == table


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,4\n", "points.csv has 2 points, too few for 3 clusters"),
        ("1,2\n3,4\n1,2\n3,4\n", "points.csv has 2 distinct points"),
        ("x,y\n1,2\n3,n/a\n5,6\n", "points.csv, line 3: column 'y' holds 'n/a'"),
    ],
)
def test_bad_points_are_refused_with_their_place(cli, tmp_path, text, message):
    result = train(cli, tmp_path, text, "--k", "3")
    assert result.status == 1
    assert message in result.err


@pytest.mark.parametrize("whole", [False, True], ids=["spread", "ties"])
def test_iterations_in_memory_equal_passes_through_dask_to_the_last_bit(
    engine, tmp_path, monkeypatch, whole
):
    monkeypatch.setattr(matrix, "CHUNK_NUMBERS", 900)
    points = np.random.default_rng(1).normal(size=(1100, 5)) * 2
    points = points.round() if whole else points + 1e6
    text = text_of(engine, [",".join(map(repr, row)) for row in points.tolist()])
    start = text_of(engine, [",".join(map(repr, points[at // 2].tolist())) for at in range(6)])
    found = []
    for weight in tracking.BYTES_PER_POINT, 1 << 40:
        monkeypatch.setattr(tracking, "BYTES_PER_POINT", weight)
        settings = kmeans.KmeansSettings(6, max_iterations=15)
        model = kmeans.train_kmeans(engine, text, str(tmp_path / str(weight)), settings, start)
        found.append(model.arrays("clusters")["centroids"].tobytes())
    assert found[0] == found[1]
