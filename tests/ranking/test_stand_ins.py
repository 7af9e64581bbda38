"""The columns that can take a selected one's place."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxga import GeneticSelector, assess
from jaxga.ranking.stand_ins import LEAST_SHARE, MOST_TRIED, likely_stand_ins
from jaxga.tables.convert import to_dataset


@given(st.integers(0, 1000))
def test_the_likeliest_have_the_highest_partial_correlation(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(200, 3)) @ rng.normal(size=(3, 9)) + 0.2 * rng.uniform(size=(200, 9))
    rest = np.c_[X[:, 1:3], np.ones(200)]
    left = X - rest @ np.linalg.lstsq(rest, X)[0]
    shares = np.corrcoef(left[:, [0, *range(3, 9)]].T)[0, 1:] ** 2
    expected = 3 + np.argsort(-shares)[: min(MOST_TRIED, (shares >= LEAST_SHARE).sum())]
    assert likely_stand_ins(to_dataset(X, X[:, 0]), [0, 1, 2])[0] == ([], expected.tolist())


def test_copies_may_differ_in_unit_or_in_the_names_of_their_levels():
    rng = np.random.default_rng(0)
    celsius = np.where(rng.random(100) < 0.1, np.nan, rng.normal(20, 5, 100))
    ward = pd.Series(rng.choice(["day", "surgical", "medical"], 100))
    X = pd.DataFrame({"celsius": celsius, "ward": ward, "fahrenheit": 1.8 * celsius + 32})
    X["floor"] = ward.map({"day": "top", "surgical": "ground", "medical": "first"})
    X["nearly"] = celsius + 0.01 * rng.normal(size=100)
    likely = likely_stand_ins(to_dataset(X, rng.normal(size=100)), [0, 1])
    assert likely == {0: ([2], [4]), 1: ([3], [])}


def test_a_column_with_empty_cells_can_have_a_stand_in_without_any():
    rng = np.random.default_rng(0)
    scan, other = rng.normal(size=(2, 300))
    marker = np.where(rng.random(300) < 0.05, np.nan, scan + 0.1 * rng.normal(size=300))
    assert likely_stand_ins(to_dataset(np.c_[marker, other, scan], other), [0])[0] == ([], [2])


@pytest.mark.slow
def test_a_stand_in_must_win_back_the_loss_however_high_its_correlation():
    """As in a spectrum, all columns share a level, and the target is a small difference."""
    rng = np.random.default_rng(0)
    peak, other, blur, noise = rng.normal(size=(4, 400))
    X = pd.DataFrame({"base": 0 * peak, "peak": peak, "beside": peak + 0.05 * blur})
    X = X.assign(blurred=peak + 0.7 * blur, far=other).add(30 * rng.normal(size=400), axis=0)
    assert X.corr().min().min() > 0.99
    selector = GeneticSelector("linear", keep=["base", "peak"], max_features=2)
    found = assess(selector, X, peak + 0.3 * noise, outer_folds=5)
    assert {c.name: c.stand_ins for c in found.columns} == {"base": [], "peak": ["beside"]}
