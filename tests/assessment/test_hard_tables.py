"""Verdicts on tables as people have them, through both interfaces."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

from jaxga import GeneticSelector, assess, subset_scorer
from jaxga.cli.app import app

pytestmark = pytest.mark.slow

NO_CLAIM = ("no signal", "too few rows")
MODEL = make_pipeline(StandardScaler(), LogisticRegression())


@pytest.fixture
def evolve(tmp_path):
    def run(X, y, *arguments):
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
        frame.assign(target=y).to_csv(tmp_path / "table.csv", index=False)
        line = ["evolve", str(tmp_path / "table.csv"), "--json", *map(str, arguments)]
        return json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)

    return run


def dependent_noise(kind):
    rng, subject = np.random.default_rng(0), np.arange(200) // (2 if kind == "copies" else 5)
    X = pd.DataFrame(rng.normal(size=(100, 4))[subject]).add_prefix("x")
    y, fresh = rng.integers(2, size=100)[subject], rng.normal(size=(200, 4))
    if kind == "drift":
        return X + fresh.cumsum(axis=0), rng.normal(size=200).cumsum()
    if kind == "numbered":
        return (0 * X + fresh).assign(tube=300 + 2 * np.arange(200)), np.sort(y)
    X += 0.1 * fresh * (kind != "copies")
    return X.assign(cage=subject + 7) if kind == "id" else X, y


@pytest.mark.parametrize("kind", ["copies", "id", "replicates", "drift", "numbered"])
def test_dependent_noise_is_no_signal_in_either_interface(kind, evolve, caplog):
    X, y = dependent_noise(kind)
    found, python = evolve(X, y, "--outer-folds", 5), assess(GeneticSelector(), X, y, outer_folds=5)
    assert found["held_out"]["verdict"] == python.verdict
    assert python.verdict in (["no signal"] if kind == "drift" else NO_CLAIM)
    assert found["findings"] == python.result.findings != []
    assert found["findings"][0] in caplog.text
    trusting = evolve(X, y, "--outer-folds", 5, "--groups", "none")
    assert not any("not independent" in line for line in trusting["findings"])
    assert trusting["held_out"]["selected"] > max(python.selected, 0.5)


def test_dropping_the_id_keeps_its_rows_together(evolve):
    found = evolve(*dependent_noise("id"), "--drop", "cage", "--outer-folds", 5)
    assert found["held_out"]["verdict"] in NO_CLAIM
    assert "'cage'" in found["findings"][0]


def test_a_signal_in_a_drifting_series_is_still_found():
    X, noise = dependent_noise("drift")
    found = assess(GeneticSelector(), X, X.x1 + 0.05 * noise)
    assert (found.verdict not in NO_CLAIM, found.result.selected) == (True, ["x1"])


def test_places_give_a_second_score_beside_the_headline(evolve):
    rng = np.random.default_rng(0)
    town, x = rng.integers(30, size=400), rng.normal(size=400)
    X, y = pd.DataFrame({"x": x, "town": [f"t{n}" for n in town]}), x + rng.normal(size=30)[town]
    found = assess(GeneticSelector(), X, y := y + 0.7 * rng.normal(size=400), outer_folds=5)
    new_towns = cross_val_score(Ridge(), X[["x"]], y, groups=town, cv=GroupKFold(5)).mean()
    assert found.other_splits.all_features == pytest.approx(new_towns, abs=0.15)
    assert found.all_features > new_towns + 0.2
    assert (found.result.selected, found.result.findings) == (["x", "town"], [])
    assert "On rows with a new 'town', all columns score" in str(found)
    assert evolve(X, y, "--outer-folds", 5)["held_out"]["other_splits"]["by"] == "town"


def test_a_column_named_user_hides_no_other_id(evolve):
    X, y = dependent_noise("id")
    found = evolve(X.assign(user=np.arange(200) % 4), y, "--outer-folds", 5)
    assert found["held_out"]["verdict"] in NO_CLAIM
    assert "cage" not in found["features"]


@pytest.mark.parametrize("seed", range(4))
def test_no_fold_and_no_saved_network_collapses_under_its_weight_decay(planted, seed):
    X, y = planted(rows=200, columns=2, noise=0.5, seed=seed)
    found = assess(GeneticSelector(keep=[0, 1], refit=True, random_state=seed), X, y)
    assert min(fold.selected for fold in found.folds) > 0.65
    assert 0.3 < found.result.predictor.predict(X).mean() < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_a_signal_in_a_skewed_target_is_found(planted, seed):
    X, _ = planted(seed=seed)
    found = assess(GeneticSelector(), X, np.exp(1.5 * (X[:, 0] + X[:, 1])), outer_folds=5)
    assert found.verdict not in NO_CLAIM
    assert {"x0", "x1"} <= {*found.result.selected}


def test_one_wild_target_cell_is_named_and_hides_nothing(planted, evolve):
    X, _ = planted()
    y = 50 + 5 * X[:, 0] + 5 * X[:, 1]
    y[30] = 9999
    found = evolve(X, y, "--outer-folds", 5)
    assert (found["selected"], found["held_out"]["selected"] > 0.9) == (["x0", "x1"], True)
    assert "row 32 (9999)" in found["findings"][0]


@pytest.mark.parametrize(("rows", "expected"), [(40, "too few rows"), (900, "no signal")])
def test_no_signal_is_not_said_of_a_table_that_is_merely_small(planted, rows, expected):
    """A small table that scores far below chance by luck is the exception."""
    y = np.arange(rows) % 2
    found = [assess(GeneticSelector(), planted(rows, 3, seed)[0], y) for seed in range(5)]
    assert [each.verdict for each in found].count(expected) >= 3
    assert sum(each.selected_low < 0.5 < each.selected_high for each in found) >= 4


def test_skewed_noise_of_several_hundred_rows_is_no_signal(planted):
    y = np.exp(1.5 * np.random.default_rng(5).normal(size=600))
    assert assess(GeneticSelector(), planted(600, 3)[0], y).verdict == "no signal"


def test_the_summary_says_whose_score_selected_is(planted):
    found = assess(GeneticSelector(), *planted(columns=2), outer_folds=5)
    assert "Every column was kept" not in str(found)
    found.result.held_out.folds[0].columns.pop()
    assert "Every column was kept, so expect that score" in str(found)


@pytest.mark.parametrize(
    ("scoring", "reference"),
    [
        ("balanced_accuracy", sk.balanced_accuracy_score),
        ("precision", sk.precision_score),
        (get_scorer("f1"), sk.f1_score),
    ],
)
@pytest.mark.parametrize("cv", [LeaveOneOut(), LeaveOneGroupOut()])
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_leaving_one_out_scores_the_pooled_predictions(planted, cv, scoring, reference):
    X, y = planted(rows=36, columns=2, noise=1.0)
    groups = None if isinstance(cv, LeaveOneOut) else 6 * y + np.arange(36) % 6
    expected = reference(y, cross_val_predict(MODEL, X, y, groups=groups, cv=cv))
    with subset_scorer(
        X, y, groups=groups, estimator=MODEL, scoring=scoring, cv=cv, n_jobs=1
    ) as score:
        assert score([1, 1])[0] == pytest.approx(expected)
    selector = GeneticSelector(MODEL, scoring=scoring, keep=[0, 1], cv=2, n_jobs=1)
    found = assess(selector, X, y, groups=groups, outer_folds=cv)
    assert found.selected == pytest.approx(expected)
    assert found.selected_low < expected < found.selected_high


def test_as_many_outer_folds_as_subjects(planted, evolve):
    X, y = planted(rows=96, columns=2)
    frame = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(subject=np.where(y, np.arange(96) % 9, 9 + np.arange(96) % 3))
    )
    held_out = evolve(frame, y, "--outer-folds", 12)["held_out"]
    assert (len(held_out["folds"]), held_out["splits"]) == (
        12,
        "12 outer folds, whole groups, pooled",
    )
    assert held_out["selected"] > 0.8


def test_the_network_leaves_one_subject_out_inside_and_outside(planted):
    X, y = planted(rows=96, columns=3)
    groups, cv = 4 * y + np.arange(96) % 4, LeaveOneGroupOut()
    found = assess(GeneticSelector(cv=cv), X, y, groups=groups, outer_folds=cv)
    assert (found.result.selected[:2], found.selected > 0.8) == (["x0", "x1"], True)


def test_a_predefined_split_serves_inside_an_assessment(planted):
    found = assess(
        GeneticSelector(cv=PredefinedSplit(np.arange(150) % 3)), *planted(), outer_folds=5
    )
    assert found.result.selected == ["x0", "x1"]
