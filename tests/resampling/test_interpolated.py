"""Rows that an oversampler made up are left out, and real ones are not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors

from jaxga.resampling.dependence.interpolated import without_interpolated_rows
from jaxga.tables.convert import to_dataset

SEEDS = st.integers(0, 3)
RARE = np.arange(300) % 6 == 0


def left_out(X, y):
    return without_interpolated_rows(to_dataset(X, y)).row_weights == 0


def smote(X, count, rng):
    rare = X[RARE]
    near = NearestNeighbors(n_neighbors=5).fit(rare).kneighbors()[1]
    first = rng.integers(len(rare), size=count)
    step = rare[near[first, rng.integers(5, size=count)]] - rare[first]
    return np.r_[X, rare[first] + rng.random((count, 1)) * step], np.r_[RARE, [True] * count]


def assert_found(X, y, order):
    assert not left_out(X[:300], y[:300]).any()
    gone = left_out(X[order], y[order])
    assert gone[order < 300].mean() < 0.03
    assert gone[order >= 300].mean() > 0.95


@given(SEEDS, st.sampled_from([5, 30]), st.sampled_from([60, 400]))
def test_unrounded_rows_show_by_lying_on_lines(seed, columns, count):
    rng = np.random.default_rng(seed)
    X, y = smote(rng.normal(size=(300, columns)), count, rng)
    assert_found(X.round(7), y, rng.permutation(len(y)))


@given(SEEDS, st.booleans())
def test_rows_show_by_missing_a_columns_steps(seed, scaled):
    rng = np.random.default_rng(seed)
    X, y = smote((20 * rng.normal(size=(300, 8))).round(), 200, rng)
    X[:, 2:] = np.trunc(X[:, 2:])
    assert_found((X - X.mean(0)) / X.std(0) if scaled else X / 10, y, rng.permutation(500))


@given(SEEDS)
def test_whole_numbers_show_by_filling_up_the_class_at_the_tables_end(seed):
    rng = np.random.default_rng(seed)
    X, y = smote((20 * rng.normal(size=(300, 8))).round(), 200, rng)
    assert_found(np.trunc(X), y, np.arange(500))


@given(SEEDS, st.sampled_from([None, 1]))
def test_real_rows_that_fill_up_a_class_stay_however_finely_they_are_recorded(seed, decimals):
    X = np.random.default_rng(seed).normal(size=(500, 8))
    X[:300] = X[:300].round(1)
    assert not left_out(X.round(decimals or 9), np.r_[RARE, [True] * 200]).any()


def test_copies_that_fill_up_a_class_are_left_to_be_grouped():
    X = (rng := np.random.default_rng(0)).normal(size=(300, 8))
    X = np.r_[X, rng.choice(X[RARE], 200)]
    assert not left_out(X, np.r_[RARE, [True] * 200]).any()


@pytest.mark.parametrize("kind", ["a smooth motion", "equal columns", "derived columns"])
def test_real_rows_on_lines_stay(kind):
    X = np.random.default_rng(0).normal(size=(600, 6))
    if kind == "a smooth motion":
        X[:300] = np.sin(np.arange(300)[:, None] / (40 + 7 * np.arange(6)) + np.arange(6))
    elif kind == "equal columns":
        X[:200] = X[:200, :1]
    else:
        X = np.exp(X[:, :1] / np.arange(1, 7))
    assert not left_out(X, np.arange(600) < 300).any()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cells", [[5e-324, 0, 0.5, 1e300], [-1e308, 0.5, 1e308], [np.nan, 0.5]])
def test_extreme_or_empty_cells_do_not_disturb_the_look(cells):
    X = (rng := np.random.default_rng(0)).normal(size=(500, 5))
    X[:, 0] = rng.choice(cells, 500)
    assert not left_out(X, np.r_[RARE, [True] * 200]).any()
