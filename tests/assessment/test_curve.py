"""The curve, the size, and the baseline of all columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from jaxga import GeneticSelector, JaxgaError, assess, subset_scorer
from jaxga.models.trees import tree_recipe
from jaxga.options import MODELS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def graded():
    """Three columns that matter less and less, among five."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 5))
    return X, X[:, :3] @ [3, 2, 1] + 0.3 * rng.normal(size=150)


def test_the_curve_follows_what_each_size_can_explain(graded):
    found = assess(GeneticSelector("linear"), *graded, outer_folds=5)
    assert [point.size for point in found.curve] == [1, 2, 3, 4, 5]
    assert [p.columns for p in found.curve[:3]] == [["x0"], ["x0", "x1"], ["x0", "x1", "x2"]]
    for point, possible in zip(found.curve, np.array([9, 13, 14, 14, 14]) / 14.09, strict=True):
        assert point.low < possible < point.high
    assert found.curve[-1].score == pytest.approx(found.all_features)
    assert found.result.selected == ["x0", "x1", "x2"]
    assert "Why this size" in str(found)


def test_a_tolerance_trades_along_the_curve(graded):
    fits = [GeneticSelector("linear", tolerance=t).fit(*graded) for t in (0.01, 0.15, 0.6)]
    assert [fit.support_.sum() for fit in fits] == [3, 2, 1]


def test_all_columns_is_a_possible_answer(graded):
    assert GeneticSelector("linear").fit(graded[0], graded[0].sum(axis=1)).support_.all()


@pytest.mark.parametrize("seed", range(3))
def test_noise_gets_the_smallest_subset_allowed(seed):
    X = np.random.default_rng(seed).normal(size=(120, 14))
    result = GeneticSelector(min_features=2).fit(X, np.arange(120) % 2).result_
    assert (len(result.selected), result.sizing.reason) == (2, "no signal")


@pytest.mark.parametrize("repeats", [1, 5])
def test_all_columns_do_not_overfit_noise_however_often_a_subject_was_measured(repeats):
    rng, subject = np.random.default_rng(0), np.arange(150) // repeats
    X = rng.normal(size=(150, 5))[subject] + 0.3 * rng.normal(size=(150, 5))
    found = assess(
        GeneticSelector(), X, rng.normal(size=150)[subject], groups=subject, outer_folds=5
    )
    # Thirty subjects hold chance patterns that no split of them can tell from real ones.
    assert found.all_features > found.no_features - (0.05 if repeats == 1 else 0.2)


def test_the_linear_model_is_logistic_or_ridge_regression(planted):
    (X, y), cv = planted(noise=1.0), KFold(3)
    for target, reference, scoring in (
        (y, LogisticRegression(), "neg_log_loss"),
        (X[:, 0] + y, Ridge(), "neg_mean_absolute_error"),
    ):
        expected = cross_val_score(reference, scale(X), target, cv=cv, scoring=scoring).mean()
        with subset_scorer(X, target, estimator="linear", cv=cv, scoring=scoring) as score:
            assert score(np.ones(5))[0] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_trees_score_subsets(model, planted):
    X, y = planted(columns=3)
    for target, blind in ((y, 0.5), (X[:, 0] + X[:, 1], 0.0)):
        with subset_scorer(X, target, estimator=model, n_jobs=1) as score:
            useful, useless = score([[1, 1, 0], [0, 0, 1]])
        assert useful > 0.8 > blind + 0.12 > useless


@pytest.mark.parametrize("model", MODELS)
def test_no_model_depends_on_a_unit_or_an_offset(model, planted):
    X, _ = planted(rows=200, columns=2)
    y, scores = X[:, 0] + X[:, 1], []
    for table, target in ((X, y), (X * [1e-12, 1e9] + [0, 1e13], 1e-9 * y), (X, 1e9 + y)):
        with subset_scorer(table, target, estimator=model, task="regression", n_jobs=1) as score:
            scores.append(score([1, 1])[0])
    assert scores == pytest.approx([scores[0]] * 3, abs=0.01)
    assert scores[0] > 0.8


@pytest.mark.parametrize("model", ["ann", "forest", "boosting"])
def test_a_column_that_spans_many_powers_of_ten_keeps_its_order(model):
    power = np.random.default_rng(0).normal(size=300)
    with subset_scorer(10 ** (20 + 12 * power[:, None]), power, estimator=model) as score:
        assert score([1])[0] > 0.8


def test_a_judge_gives_the_held_out_scores_of_the_folds_own_columns(planted):
    (X, y), cv = planted(noise=1.0), KFold(5)
    X, judge = (
        pd.DataFrame(X).add_prefix("x"),
        make_pipeline(StandardScaler(), LogisticRegression()),
    )
    found = assess(GeneticSelector(n_jobs=1, refit=True), X, y, judge=judge, outer_folds=cv)
    for fold, split in zip(found.folds, cv.split(X), strict=True):
        for columns, score in ((fold.columns, fold.selected), (list(X), fold.all_features)):
            expected = cross_val_score(
                judge, X[columns], y, cv=[split], scoring="balanced_accuracy"
            )
            assert score == pytest.approx(expected[0])
    assert found.result.selected == GeneticSelector().fit(X, y).result_.selected
    chosen = X[found.result.selected]
    np.testing.assert_allclose(
        found.result.predictor.predict_proba(X), judge.fit(chosen, y).predict_proba(chosen)
    )


def test_a_linear_judge_cannot_use_an_interaction(planted):
    X, _ = planted()
    found = assess(GeneticSelector(), X, X[:, 0] * X[:, 1] > 0, judge="linear", outer_folds=5)
    assert (found.result.selected, found.selected < 0.7) == (["x0", "x1"], True)
    assert "linear model" in found.methods


def test_a_constant_column_changes_nothing(planted):
    X, y = planted(noise=1.0)
    frame = pd.DataFrame(X).add_prefix("x")
    plain, padded = (
        GeneticSelector().fit(f, y)
        for f in (frame, frame.assign(one=1.0).iloc[:, [5, 0, 1, 2, 3, 4]])
    )
    assert (plain.result_.selected, plain.search_score_) == (
        padded.result_.selected,
        padded.search_score_,
    )


def test_one_split_of_the_users_still_tells_noise_from_signal(planted):
    (X, y), cv = planted(rows=240), [np.split(np.arange(240), [140])]
    assert GeneticSelector("linear", cv=cv).fit(X, y).result_.selected == ["x0", "x1"]
    assert GeneticSelector("linear", cv=cv).fit(X, np.arange(240) % 2).support_.sum() == 1


def test_a_judge_that_needs_every_column_is_an_error(planted):
    X, y = planted()
    judge = make_pipeline(
        make_column_transformer((StandardScaler(), list("abcde"))), LogisticRegression()
    )
    with pytest.raises(JaxgaError, match="The judge failed"):
        assess(
            GeneticSelector(n_jobs=1),
            pd.DataFrame(X, columns=list("abcde")),
            y,
            judge=judge,
            outer_folds=5,
        )


def test_many_classes_get_a_tight_interval_and_the_linear_model_tells_them_apart():
    x = np.random.default_rng(0).permutation(np.linspace(0, 1, 300, endpoint=False))
    X, y = np.c_[x, np.random.default_rng(1).normal(size=300)], (12 * x).astype(int)
    found = assess(GeneticSelector("linear"), X, y, holdout=0.25, groups="none")
    usual = cross_val_score(LogisticRegression(), scale(X[:, :1]), y, scoring="balanced_accuracy")
    assert found.selected > usual.mean()
    assert found.selected - 0.2 < found.selected_low > found.no_features


def test_equal_costs_spend_a_tolerance_once(graded):
    def chosen(tolerance, **costs):
        fitted = GeneticSelector("linear", tolerance=tolerance, **costs).fit(*graded)
        return fitted.result_.selected

    assert chosen(0.3, costs=[1] * 5) == chosen(0.3) == ["x0", "x1"]


def test_a_cheap_column_is_not_confirmed_on_noise(planted):
    X, y = planted(columns=8)[0], planted(seed=1)[1]
    selector = GeneticSelector("linear", costs=[1] + [10] * 7)
    assert assess(selector, X, y, holdout=0.25, stability=10).stability.confirmed == []


def test_boosting_loses_nothing_by_rounding_its_training_rows(planted):
    (X, y), cv = planted(rows=1500, columns=2), KFold(3)
    plain = tree_recipe("boosting", False, False, final=False).estimator
    with subset_scorer(X, y, estimator="boosting", scoring="roc_auc", cv=cv, n_jobs=1) as score:
        ours = score([1, 1])[0]
    assert ours == pytest.approx(
        cross_val_score(plain, X, y, cv=cv, scoring="roc_auc").mean(), abs=3e-3
    )
