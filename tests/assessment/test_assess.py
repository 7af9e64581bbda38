from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from jaxga import GeneticSelector, JaxgaError, assess
from jaxga.core.evolve import evolve
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.tables.convert import to_dataset

pytestmark = pytest.mark.slow

NO_CLAIM = ("no signal", "too few rows")
CHANCE = {"accuracy": 0.5, "balanced_accuracy": 0.5, "roc_auc": 0.5, "f1": 2 / 3, "f1_macro": 0.5}


@pytest.mark.parametrize("metric", [*CHANCE, "log_loss", "r2", "mae"])
def test_a_random_target_has_no_signal(metric):
    rng = np.random.default_rng(0)
    y = rng.exponential(size=150) if metric in ("r2", "mae") else np.arange(150) % 2
    found = assess(GeneticSelector(scoring=metric), rng.normal(size=(150, 5)), y, outer_folds=5)
    assert found.verdict in NO_CLAIM
    assert found.selected < found.no_features + 0.1
    if metric in CHANCE:
        assert found.no_features == pytest.approx(CHANCE[metric], abs=0.02)


def test_columns_that_only_identify_the_subject_score_chance():
    rng, subject = np.random.default_rng(0), np.arange(150) // 5
    X, y = rng.normal(size=(30, 5))[subject] + 0.02 * rng.normal(size=(150, 5)), subject % 2
    grouped = assess(GeneticSelector(), X, y, groups=subject, outer_folds=5)
    assert grouped.verdict in NO_CLAIM
    assert grouped.result.search_score < 0.8
    assert assess(GeneticSelector(), X, y, groups="none", outer_folds=5).selected > 0.9


@pytest.mark.parametrize("splits", [{"outer_folds": 5}, {"holdout": 0.4}])
def test_a_planted_interaction_is_better(splits):
    X = np.random.default_rng(0).normal(size=(240, 24))
    found = assess(GeneticSelector(), X, X[:, 3] * X[:, 20] > 0, **splits)
    assert (found.verdict, found.result.selected) == ("better", ["x3", "x20"])
    assert found.gain_low < found.gain == pytest.approx(found.selected - found.all_features)
    assert found.frequency["x3"] == found.frequency["x20"] == 1
    assert found.random_subsets < 0.7


def test_any_of_eighty_copies_would_do():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=240)
    X = signal[:, None] + 0.2 * rng.normal(size=(240, 80))
    found = assess(GeneticSelector(), X, signal + 0.5 * rng.normal(size=240) > 0, outer_folds=3)
    # Averaging some copies does help a little.
    assert len(found.result.selected) <= 16
    assert found.random_subsets == pytest.approx(found.selected, abs=0.03)


def test_the_permutation_test_counts_searches_that_score_as_high(planted):
    X, y = planted()
    real = assess(GeneticSelector(), X, y, outer_folds=5, permutations=9)
    assert real.p_value == 0.1
    noise = assess(GeneticSelector(), X, np.arange(150) % 2, outer_folds=5, permutations=9)
    null = np.array(noise.result.permutation.search_scores)
    assert (
        noise.p_value == ((null >= noise.result.permutation.observed - 1e-9).sum() + 1) / 10 > 0.1
    )


def test_nothing_learns_from_the_rows_that_judge_it(planted, perform):
    X, y = planted(rows=200, columns=14)
    spoilt, other = X.copy(), y.copy()
    spoilt[150:], other[150:] = 1e6 * X[150:], 1 - y[150:]
    first, second = (
        perform(
            evolve, replace(to_dataset(*table), test_rows=50), SearchOptions(), AssessmentOptions()
        )
        for table in ((X, y), (spoilt, other))
    )
    assert repr((first.subsets, first.rankings)) == repr((second.subsets, second.rankings))
    assert first.held_out.selected > 0.8 > 0.3 > second.held_out.selected


def test_an_outer_search_sees_what_a_fit_on_its_training_rows_sees(planted, monkeypatch):
    from jaxga.core import study as core

    plans = []
    monkeypatch.setattr(
        core, "plan_splits", lambda *a, draw=core.plan_splits: plans.append(draw(*a)) or plans[0]
    )
    X, y = planted(noise=2.0)
    found = assess(GeneticSelector(), X, y, outer_folds=5)
    for (train, _), fold in zip(plans[0].splits, found.folds, strict=True):
        alone = GeneticSelector().fit(X[train], y[train])
        assert (alone.result_.selected, alone.search_score_) == (fold.columns, fold.search_score)


def test_a_class_too_rare_to_assess_is_named(planted):
    with pytest.raises(JaxgaError, match="Class 'rare' has only 2 rows"):
        assess(GeneticSelector(), planted()[0], ["rare"] * 2 + ["common"] * 148)


def test_r2_is_pooled_so_that_a_fold_of_one_subject_does_not_swamp_it():
    rng, subject = np.random.default_rng(0), np.arange(160) // 20
    y = 3 * rng.normal(size=8)[subject] + 0.1 * rng.normal(size=160)
    X = np.column_stack([y + 0.1 * rng.normal(size=160), rng.normal(size=160)])
    found = assess(GeneticSelector(), X, y, groups=subject)
    assert -1 < found.no_features < 0 < 0.8 < found.selected


def test_one_typing_error_does_not_hide_a_signal(planted):
    X, _ = planted(rows=200)
    y = 2 * X[:, 1]
    X[7, 1] = 999
    found = assess(GeneticSelector(), X, y, outer_folds=5)
    assert found.selected > 0.5
    assert found.result.selected == ["x1"]


def test_a_time_series_splitter_makes_the_outer_folds_look_forward():
    walks = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=0)
    selector = GeneticSelector(KNeighborsRegressor(), cv=TimeSeriesSplit(3), n_jobs=1)
    found = assess(selector, walks[:, :3], walks[:, 3])
    assert found.splits == "5 outer folds, forward in time"
    assert found.verdict in NO_CLAIM


def test_a_test_table_cannot_score_by_repeating_training_rows(planted, perform):
    X, y = planted(160)[0], np.arange(160) % 2
    rows = np.r_[np.arange(150), np.arange(50), np.arange(150, 160)]
    dataset = replace(to_dataset(X[rows], y[rows]), test_rows=60)
    options = SearchOptions("linear", min_features=5)
    remembers = AssessmentOptions(judge=KNeighborsClassifier(1))
    held = perform(evolve, dataset, options, remembers).held_out
    assert "50 of them copies" in held.splits
    assert held.selected < 0.7


def test_test_rows_that_prove_nothing_are_refused(planted, perform):
    X, y = planted()

    def run(rows, **more):
        dataset = replace(to_dataset(X[rows], y[rows], **more), test_rows=30)
        perform(evolve, dataset, SearchOptions(), AssessmentOptions())

    with pytest.raises(JaxgaError, match="a class"):
        run(np.argsort(y))
    with pytest.raises(JaxgaError, match="none is held out"):
        run(np.arange(180) % 150)
    with pytest.raises(JaxgaError, match="before the end"):
        run(np.arange(150), order=-np.arange(150))
