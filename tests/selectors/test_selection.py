"""Kinds of table on which a selection is easily wrong."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneGroupOut, cross_val_score
from sklearn.preprocessing import scale

import jaxga
from jaxga import GeneticSelector, assess, subset_scorer
from jaxga.resampling.resampler import Resampler
from jaxga.tables.convert import to_dataset

pytestmark = pytest.mark.slow

CV = KFold(3, shuffle=True, random_state=0)


def chosen(X, y, *model, **options):
    return set(GeneticSelector(*model, **options).fit(X, y).get_support(indices=True).tolist())


def test_a_weak_signal_keeps_its_columns_and_noise_gets_one():
    kept, smallest = [], 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, noise = rng.normal(size=(500, 14)), rng.normal(size=500)
        kept.append(len(chosen(X, 0.2 * X[:, :6].sum(axis=1) + noise) & {*range(6)}))
        smallest += len(chosen(X, noise)) == 1
    assert np.mean(kept) >= 5
    assert smallest >= 8


@pytest.fixture(scope="module")
def spectra():
    """A small peak that overlaps a larger one, on baselines that are far larger than both."""
    rng, at = np.random.default_rng(0), np.linspace(0, 1, 70)
    peaks = np.exp(-(((at[None] - np.array([[0.45], [0.5]])) / 0.1) ** 2))
    amounts = rng.normal(size=(90, 2))
    baselines = rng.normal(size=(90, 4)) @ at[None] ** np.arange(4)[:, None]
    X = baselines + amounts * [[0.002, 0.05]] @ peaks + rng.normal(0, 2e-5, (90, 70))
    return X, amounts[:, 0]


@pytest.mark.parametrize("model", ["ann", "linear"])
def test_collinear_columns_are_fitted_exactly(spectra, model, tmp_path):
    X, y = spectra
    found = assess(GeneticSelector(model, refit=True), X[:70], y[:70], groups="none", outer_folds=3)
    assert min(found.selected, found.all_features) > 0.98
    assert len(found.result.selected) < 70
    found.save(tmp_path)
    assert np.std(jaxga.load(tmp_path).predict(X[70:]) - y[70:]) < 0.1


def test_collinear_columns_tell_classes_apart_as_in_discriminant_analysis(spectra):
    X, y = spectra[0], spectra[1] > 0
    expected = cross_val_score(LinearDiscriminantAnalysis(), X, y, cv=CV).mean()
    with subset_scorer(X, y, estimator="linear", cv=CV, groups="none") as score:
        assert score(np.ones(70))[0] > expected - 0.03


@pytest.mark.parametrize("classes", [None, 2, 4])
def test_the_linear_model_reaches_its_optimum(classes):
    rng, split = np.random.default_rng(0), [np.split(np.arange(300), [200])]
    X = scale(rng.normal(size=(300, 1)) + 0.1 * rng.normal(size=(300, 8)))
    y, scoring = 10 * (X[:, 0] - X[:, 1]) + rng.normal(size=300), "neg_mean_absolute_error"
    reference = Ridge()
    if classes:
        y, scoring = np.argsort(np.argsort(y)) * classes // 300, "neg_log_loss"
        reference = LogisticRegression(solver="newton-cg")
    expected = cross_val_score(reference, X, y, cv=split, scoring=scoring)[0]
    # scikit-learn gives two classes one vector of weights, which is the difference of two.
    options = {"cv": split, "scoring": scoring, "weight_decay": (2 if classes == 2 else 1) / 200}
    with subset_scorer(X, y, estimator="linear", **options) as score:
        assert score(np.ones(8))[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("model", ["ann", "linear", LogisticRegression()])
def test_of_two_copies_one_is_kept(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 14))
    X[:, 4:8] = X[:, :4] + 1e-3 * rng.normal(size=(1200, 4))
    y = X[:, :4] @ [2, 1.5, 1, 0.7] + rng.normal(size=1200) > 3
    columns = chosen(X, y, model, scoring="roc_auc", n_jobs=1)
    assert sorted(column % 4 for column in columns if column < 8) == [0, 1, 2, 3]
    assert len(columns) <= 5


@pytest.mark.parametrize("apart", [1e-4, 0.05])
def test_of_two_copies_one_is_kept_where_columns_interact(apart):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 14))
    X[:, 4:8] = X[:, :4] + apart * rng.normal(size=(1200, 4))
    y = X[:, 0] * (1 + X[:, 1]) + X[:, 2] + X[:, 3] + 0.5 * rng.normal(size=1200) > 0
    assert sorted(column % 4 for column in chosen(X, y) if column < 8) == [0, 1, 2, 3]


def test_the_folds_of_a_wide_table_agree_on_a_small_size():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 70)).repeat(10, axis=1) + rng.normal(size=(250, 700))
    y = X[:, [5, 205, 405, 605]].sum(axis=1) + rng.normal(size=250)
    found = assess(GeneticSelector(), X, y, groups="none", outer_folds=4)
    assert all({"x5", "x205", "x405", "x605"} <= {*fold.columns} for fold in found.folds)
    # The curve is flat beyond the true columns, so about one fold in ten keeps 9 to 25.
    sizes = sorted(len(fold.columns) for fold in found.folds)
    assert sizes[1] <= 5
    assert sizes[-1] <= 50
    assert found.selected > found.all_features


def test_naming_the_default_metric_gives_the_default_result(planted):
    X, y = planted(columns=14, noise=1.5)
    named, default = (
        GeneticSelector(scoring=s).fit(X, y).result_ for s in ("balanced_accuracy", None)
    )
    assert (named.selected, named.sizing) == (default.selected, default.sizing)


def test_the_users_estimator_decides_what_a_column_is_worth():
    X = np.random.default_rng(0).normal(size=(600, 12))
    y = 3 * X[:, 0] * X[:, 1] + np.cos(3 * X[:, 2]) + X[:, 3] > 0
    assert chosen(X, y) >= {0, 1, 3}
    assert chosen(X, y, LogisticRegression(), n_jobs=1) == {3}


def test_a_bred_pair_pushes_no_other_true_column_out():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(600, 100))
        y = X[:, :14].sum(axis=1) + 2.5 * np.sign(X[:, 98] * X[:, 99]) + rng.normal(size=600)
        assert chosen(X, y) >= {*range(14), 98, 99}


def test_under_absolute_errors_outliers_hide_no_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 5))
    y = X[:, :3].sum(axis=1) + rng.normal(size=400) * np.where(rng.random(400) < 0.1, 60, 0.3)
    assert chosen(X, y, HuberRegressor(), scoring="mae", n_jobs=1) >= {0, 1, 2}


def test_a_large_set_of_columns_shuts_no_other_out():
    X = np.random.default_rng(0).normal(size=(900, 523))
    y = X[:, :3].sum(axis=1) + X[:, 3:].sum(axis=1) / 3
    options = {"together": [list(range(3, 523))], "population": 2, "generations": 1}
    assert len(chosen(X, y, "linear", **options)) == 523


def test_splits_of_one_subject_each_are_merged_and_not_replaced():
    rng, subject = np.random.default_rng(0), np.arange(160) // 10
    dataset = to_dataset(rng.normal(size=(160, 3)), subject % 2)
    cv = list(LeaveOneGroupOut().split(subject, groups=subject))
    folds = Resampler(cv=cv).inner(dataset, np.arange(160)).validation
    assert sorted(np.concatenate([fold.test.at for fold in folds])) == [*range(160)]
    assert len(folds) == 5
    assert not any({*subject[fold.train.at]} & {*subject[fold.test.at]} for fold in folds)


def test_the_outer_test_rows_have_no_say_in_a_folds_selection():
    rng = np.random.default_rng(0)
    X, cv = rng.normal(size=(200, 600)), [np.split(np.arange(200), [150])]
    y, moved = X[:, :20].sum(axis=1) + rng.normal(size=200), X.copy()
    moved[150:, :300] += 6
    selector = GeneticSelector("linear", population=4, generations=1)
    first, second = (assess(selector, t, y, groups="none", outer_folds=cv) for t in (X, moved))
    assert first.folds[0].columns == second.folds[0].columns
