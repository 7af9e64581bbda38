"""A date's inputs, and where a date is no feature."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from jaxga.ranking.correlation import Basis, target_correlation
from jaxga.resampling.dependence.remedy import with_dependence
from jaxga.resampling.encoding import fit_encoder
from jaxga.tables.convert import to_dataset

ROWS = 300
ALL = np.arange(ROWS)


def dates(days):
    return pd.Timestamp("2021-01-04") + pd.to_timedelta(days, "D")


def dated(days, y, columns=4, **more):
    X = pd.DataFrame(np.random.default_rng(9).normal(size=(ROWS, columns))).add_prefix("x")
    return to_dataset(X.assign(day=dates(days)), y, **more)


def calendar_effects(days):
    trend, season = days / 300, np.cos(2 * np.pi * days / 365.25)
    return {"trend": trend, "season": season, "weekend": 1.5 * (days % 7 > 4)}


def test_a_date_gives_a_linear_model_its_trend_season_and_weekend():
    days = np.random.default_rng(0).integers(0, 900, ROWS)
    data = dated(days, sum(calendar_effects(days).values()), columns=0)
    encoder = fit_encoder(data, ALL[:200])
    x = encoder.transform(data.values, ALL).T
    model = LinearRegression().fit(x[:200], data.target[:200])
    assert model.score(x[200:], data.target[200:]) > 0.95
    assert encoder.features == 1
    assert len(set(encoder.identities)) == len(encoder.column)


@pytest.mark.parametrize(
    ("days", "inputs"),
    [(ALL % 4, 1), (ALL % 60, 5), (ALL * 7, 5), (ALL * 2, 9), (ALL / 24, 9), (ALL * 2.1, 13)],
)
def test_only_cycles_that_the_dates_span_and_vary_in_get_inputs(days, inputs):
    assert len(fit_encoder(dated(days, ALL % 2, columns=0), ALL).column) == inputs


def test_a_dates_correlation_is_that_of_a_regression_on_its_inputs():
    y = ALL * 1.3 / 100 + np.random.default_rng(0).normal(size=ROWS)
    data = dated(np.round(ALL * 1.3), y, columns=0)
    x = fit_encoder(data, ALL).transform(data.values, ALL).T
    (strength,) = target_correlation(data, ALL, Basis.of(data, ALL))
    assert strength**2 == pytest.approx(LinearRegression().fit(x, y).score(x, y), abs=0.02)


@pytest.mark.parametrize("effect", ["trend", "season", "weekend"])
def test_a_date_that_explains_the_target_stays_a_feature(effect):
    y = calendar_effects(ALL * 3)[effect] + np.random.default_rng(0).normal(0, 0.3, ROWS)
    found = with_dependence(dated(ALL * 3, y))
    assert "day" in found.names
    assert found.order is None


@pytest.mark.parametrize("days", [ALL, ALL // 5, -3 * ALL])
def test_a_date_that_counts_rows_sorted_by_class_is_no_feature(days):
    data = dated(days, ALL * 2 // ROWS)
    assert "day" not in with_dependence(data, splits=False).names
    assert "day" in with_dependence(data, keep=["day"], splits=False).names


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_date_along_which_the_target_wanders_is_no_feature(shuffled):
    rng = np.random.default_rng(0)
    days = rng.permutation(ROWS) if shuffled else ALL
    found = with_dependence(dated(days, rng.normal(size=ROWS).cumsum()[days]))
    assert "day" not in found.names
    assert "'day' only orders the rows" in found.findings[0]


def test_a_date_that_orders_the_splits_is_no_feature():
    assert "day" not in with_dependence(dated(ALL, ALL % 2, order=dates(ALL))).names
