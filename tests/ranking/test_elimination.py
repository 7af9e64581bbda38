"""The screening, and elimination by exact ridge regression and by networks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import BayesianRidge, RidgeCV

from jaxga import GeneticSelector
from jaxga.core import rank as core
from jaxga.core.constraints import Constraints
from jaxga.core.preset import Preset
from jaxga.core.setup import make_procedure, open_run
from jaxga.models.ridge import penalty_by_evidence, penalty_by_gcv, spectrum_of
from jaxga.options import ModelOptions, RankOptions, SearchOptions, SplitOptions
from jaxga.ranking.elimination import Task
from jaxga.ranking.ridge import Ridge, eliminate, piecewise_inputs, plain_inputs
from jaxga.ranking.screening import marginal_orders
from jaxga.resampling.folds import make_folds, make_view, training_fold
from jaxga.resampling.splits import Split
from jaxga.tables.convert import to_dataset


def whole_fold(X, y):
    return training_fold(to_dataset(X, y), np.arange(len(y)))


@given(st.integers(0, 999), st.sampled_from([2, 4, None]))
def test_the_screening_orders_trends_as_an_f_test_of_the_training_rows_does(seed, classes):
    rng = np.random.default_rng(seed)
    y = np.arange(240) % classes if classes else rng.normal(size=240)
    X = rng.normal(size=(240, 6)) + y[:, None] * rng.uniform(1, 2, size=6) / y.std()
    dataset, rows = to_dataset(X, y), np.arange(160)
    (order,) = marginal_orders([training_fold(dataset, rows, make_view(dataset, rows))])
    statistic = (f_classif if classes else f_regression)(X[rows], y[rows])[0]
    assert (np.diff(statistic[order]) <= 1e-2).all()


def test_the_screening_sees_a_u_and_allows_for_many_levels():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    X = pd.DataFrame({"words": [f"w{number}" for number in rng.integers(40, size=300)]})
    X = X.assign(weak=rng.normal(0.5 * y), u=rng.normal(0, 1 + 2 * y))
    assert marginal_orders([whole_fold(X, y)]).tolist() == [[2, 1, 0]]


@pytest.mark.parametrize("inputs", [10, 150])
def test_the_penalty_is_near_that_of_leaving_one_out_and_the_weights_are_exact(inputs):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 5)) @ rng.normal(size=(5, inputs)) + rng.normal(size=(100, inputs))
    y = x[:, :5].sum(axis=1) + rng.normal(0, 4, 100)
    x, y = x - x.mean(axis=0), y - y.mean()
    spectrum = spectrum_of(x.T, y[:, None])
    penalty, _ = penalty_by_gcv(spectrum, y @ y, 100)
    best, own = (RidgeCV(each).fit(x, y) for each in (np.geomspace(0.1, 1e4, 40), [penalty]))
    assert own.best_score_ == pytest.approx(best.best_score_, rel=0.1)
    np.testing.assert_allclose(spectrum.weights(penalty)[:, 0], own.coef_, atol=1e-8)


def test_the_penalty_by_evidence_is_that_of_bayesian_ridge_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 30))
    y = x @ rng.normal(0, 0.3, 30) + rng.normal(0, 2, 100)
    x, y = x - x.mean(axis=0), y - y.mean()
    penalty, noise = penalty_by_evidence(spectrum_of(x.T, y[:, None]), y @ y, 100)
    reference = BayesianRidge(fit_intercept=False).fit(x, y)
    assert 0.6 < penalty * reference.alpha_ / reference.lambda_ < 1.6
    assert noise == pytest.approx(1 / reference.alpha_, rel=0.1)


@given(st.integers(0, 999), st.sampled_from([plain_inputs, piecewise_inputs]))
def test_each_step_drops_the_feature_that_the_evidence_misses_least(seed, inputs_of):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(40, 4)) @ np.triu(np.ones((4, 4)))).add_prefix("x")
    X["text"] = rng.choice(list("abc"), 40)
    fold, left = whole_fold(X, X.x1 + (X.text == "a") + rng.normal(size=40)), list(range(5))
    inputs, y = inputs_of(fold, np.arange(5)), fold.as_numbers(fold.train.target)[:, 0]

    def evidence(features):
        x = inputs.x[np.isin(inputs.feature, features)].astype(float)
        x -= x.mean(axis=1, keepdims=True)
        return multivariate_normal(cov=0.4 * (np.eye(40) + x.T @ x / 3)).logpdf(y)

    (order,) = eliminate(
        [Ridge(fold, inputs, np.arange(5), False)], np.zeros(5, bool), np.ones(5), 3, 0.4
    )
    for gone in order[:0:-1]:
        assert gone == max(left, key=lambda each: evidence([f for f in left if f != each]))
        left.remove(gone)


@pytest.mark.parametrize("method", ["additive", "linear", "networks"])
def test_a_folds_path_knows_only_its_own_rows(method):
    X, (early, late) = (
        np.random.default_rng(0).normal(size=(400, 12)),
        np.arange(400).reshape(2, -1),
    )
    dataset = to_dataset(X, 2 * X[:, 0] + np.append(X[early, 5], X[late, 8]) > 0)
    whole, kept = training_fold(dataset, np.arange(400)), np.arange(12) == 11
    folds = make_folds(dataset, whole.view, [Split(early, late), Split(late, early)])
    task = Task(
        whole, folds, np.tile(np.arange(12)[::-1], (3, 1)), kept, np.ones(12), 12, np.arange(12)
    )
    with open_run(dataset, options := SearchOptions(), Preset()) as run:
        eliminator = make_procedure(run, dataset, Constraints(options)).eliminators[method]
        (trial,) = eliminator.trials([task], lambda order, _: [tuple(sorted(order[:3]))])
        (order,) = eliminator.orders([task])
    assert trial.subsets == [[(0, 5, 11)], [(0, 8, 11)]]
    assert (order[:2].tolist(), sorted(order[2:4]), sorted(order)) == (
        [11, 0],
        [5, 8],
        [*range(12)],
    )


def test_a_column_that_only_marks_anothers_gaps_goes_early():
    rng = np.random.default_rng(0)
    X, measured = rng.normal(size=(600, 7)), rng.random(600) < 0.6
    y = 2 * X[:, 0] * measured + 4 * (measured - 0.6) + 0.5 * X[:, 2] > 0
    X[~measured, 0], X[:, 1] = np.nan, measured
    assert GeneticSelector().fit(X, y).ranking_[[0, 2]].tolist() == [1, 2]


def test_the_order_is_offered_as_a_ranking(perform):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12))
    y = X[:, [7, 2, 9]] @ [3, 2, 1] + rng.normal(size=300)
    ranks = GeneticSelector().fit(np.c_[X, np.ones(300)], y).ranking_
    assert ranks[[7, 2, 9, 12]].tolist() == [1, 2, 3, 13]
    how = ModelOptions(), RankOptions(method="elimination"), SplitOptions()
    ranking = perform(core.rank, to_dataset(X, y), *how).ranking
    assert [entry.feature for entry in ranking] == [f"x{at}" for at in np.argsort(ranks)[:12]]
