from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.corpus.text import scan
from mtcore.toolkit.learners import matrix
from mtcore.toolkit.learners.least_squares import factor, merge_factors, solve
from mtcore.toolkit.learners.regression import DEFAULT_TOLERANCE, train_regression
from mtcore.toolkit.learners.regression_model import LinearModel


def fit(x, y, weights=None, blocks=3):
    weights = np.ones(len(y)) if weights is None else weights
    pieces = np.array_split(np.column_stack([x, y, weights]), min(blocks, len(y)))
    factors = [factor(piece[:, :-1], piece[:, -1]) for piece in pieces]
    return solve(reduce(merge_factors, factors), DEFAULT_TOLERANCE)


def plain_fit(x, y, weights):
    means, mean = np.average(x, 0, weights), np.average(y, 0, weights)
    roots = np.sqrt(weights)
    coefficients = np.linalg.lstsq((x - means) * roots[:, None], (y - mean) * roots, 1e-10)[0]
    return [mean - means @ coefficients, *coefficients]


@given(st.integers(0, 1000), st.integers(3, 40), st.integers(1, 5), st.booleans())
def test_the_fit_is_the_shortest_least_squares_solution(seed, rows, blocks, collinear):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(rows, 4)) * [1, 10, 0.1, 1], random.normal(size=rows)
    if collinear:
        x = np.column_stack([x, x[:, 0], x[:, 1] - 2 * x[:, 2], np.full(rows, 0.1)])
    weights = np.append(np.zeros(rows // 3), random.uniform(0.1, 3, rows - rows // 3))
    found = fit(x, y, weights, blocks)
    expected = plain_fit(x, y, weights)
    assert [found.intercept, *found.coefficients] == pytest.approx(expected, abs=1e-7)


def test_units_offsets_and_near_collinearity_cost_no_accuracy():
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 500))
    x = np.column_stack([1.7e9 + 1000 * a, 1e-12 * b, c, c + 1e-7 * d])
    found = fit(x, (x - [1.7e9, 0, 0, 0]) @ [1e-3, 2e12, 3, 4])
    assert found.rank == 4
    assert found.coefficients == pytest.approx([1e-3, 2e12, 3, 4], rel=1e-6)


def test_columns_that_differ_only_by_rounding_are_collinear():
    a, noise = np.random.default_rng(0).normal(size=(2, 500))
    found = fit(np.column_stack([a, a + 1e9]), 2 * a + 0.01 * noise)
    assert found.rank == 1
    assert found.coefficients == pytest.approx([1, 1], abs=1e-2)


def test_the_fit_is_the_same_to_the_bit_however_rows_are_saved(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "CHUNK_NUMBERS", 500)
    data = np.random.default_rng(0).uniform(size=(2000, 4))
    lines = [",".join(map(str, row)) + "\n" for row in data.tolist()]
    (tmp_path / "clean").write_text("a,b,y,w\n" + "".join(lines))
    (tmp_path / "1").write_text("Title\n\na,b,y,w\n" + "\n".join(lines[:77]))
    (tmp_path / "2").write_text("".join(lines[77:900]).replace(",", ";").replace(".", ","))
    reordered = (",".join(line.strip().split(",")[::-1]) for line in lines[900:])
    (tmp_path / "3").write_text("w,y,b,a\r\n" + "\r\n".join(reordered))

    def weights(*names):
        text = scan(engine, [str(tmp_path / name) for name in names])
        model = LinearModel(
            train_regression(engine, text, str(tmp_path / f"{names[0]}-fit"), "y", "w")
        )
        return [model.intercept, *model.coefficients]

    clean = weights("clean")
    assert clean == pytest.approx(plain_fit(data[:, :2], data[:, 2], data[:, 3]), abs=1e-12)
    monkeypatch.setattr(matrix, "_BLOCK_BYTES", 20_000)
    assert weights("1", "2", "3") == clean


def train(cli, tmp_path, text, *options):
    (tmp_path / "rows.csv").write_text(text)
    places = "--input", tmp_path / "rows.csv", "--out", tmp_path / "fit"
    return cli("regression", "--direct", *places, "--target-column", "y", *options)


def test_a_model_is_exported_and_answers_every_line(cli, tmp_path):
    assert train(cli, tmp_path, "a,y,=b\n0,1,0\n1,3,0\n0,4,1\n2,11,2\n").status == 0
    rows = dict(line.split("\t") for line in cli("export", tmp_path / "fit").out.splitlines()[1:])
    assert {name: float(value) for name, value in rows.items()} == pytest.approx(
        {"(intercept)": 1, "a": 2, "=b": 3}
    )
    assert "\r\n'=b," in cli("export", tmp_path / "fit", "--format", "spreadsheet").out
    lines = cli("predict", "--model", tmp_path / "fit", stdin=b"=b;a\n1;0,5\n\n0;0\n").out
    assert [line and round(float(line), 9) for line in lines.splitlines()] == ["", 5, "", 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,w\n1,2,1\n1,,1\n", "rows.csv, line 3: column 'y' is empty"),
        ("x,y,w\n1,2,1\n\n1,2,-1\n", "rows.csv, line 4: the weight -1 is negative"),
        ("x,y,w\n1,2,0\n", "every weight in column 'w' is 0"),
        ("x,z,w\n1,2,1\n", "rows.csv, line 1: there is no column 'y'"),
        ("y,w\n1,2\n", "no column to predict 'y' from"),
        ("x,y,w\n", "rows.csv has no rows"),
    ],
)
def test_bad_rows_are_refused_with_their_place(cli, tmp_path, text, message):
    result = train(cli, tmp_path, text, "--weight-column", "w")
    assert result.status == 1
    assert message in result.err


@pytest.mark.parametrize("more", range(4))
def test_a_block_may_end_anywhere_near_a_files_header(cli, tmp_path, monkeypatch, more):
    monkeypatch.setattr(matrix, "_BLOCK_BYTES", 1000)
    for name, rows in ("a", 100), ("b", 100 + more):
        lines = (f"{x},{2 * x + 1}\n" for x in range(100, 100 + rows))
        (tmp_path / f"{name}.csv").write_text("".join(["abc,def\n", *lines]))
    flags = "--input", tmp_path / "*.csv", "--target-column", "def", "--out", tmp_path / "out"
    assert cli("regression", *flags).status == 0
    assert float(cli("predict", "--model", tmp_path / "out", stdin="5\n").out) == pytest.approx(11)
