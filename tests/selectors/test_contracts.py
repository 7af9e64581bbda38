"""What a user's own estimator and scorer are given, held to scikit-learn's own cross-validation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import accuracy_score, make_scorer, r2_score, recall_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale
from sklearn.svm import SVC

from jaxga import GeneticSelector, JaxgaError, assess, subset_scorer

pytestmark = pytest.mark.slow

CV = KFold(3, shuffle=True, random_state=0)


def score_of(X, y, estimator, **options):
    with subset_scorer(X, y, estimator=estimator, cv=CV, n_jobs=1, **options) as score:
        return score(np.ones(X.shape[1]))[0]


@pytest.fixture
def uneven(planted):
    X, _ = planted(columns=3)
    return scale(X), (X[:, 0] + X[:, 2] > 0.8) ^ (np.arange(150) % 7 == 0)


@pytest.mark.parametrize("scoring", ["recall", "average_precision", "f1", "neg_log_loss"])
@pytest.mark.parametrize("labels", [(2, 1), (1, 2), (-1, 1)])
def test_the_positive_class_and_class_weights_are_the_users(uneven, scoring, labels):
    X, y = uneven[0], np.where(uneven[1], *labels)
    model = LogisticRegression(class_weight={1: 3})
    expected = cross_val_score(model, X, y, cv=CV, scoring=scoring).mean()
    assert score_of(X, y, model, scoring=scoring) == pytest.approx(expected)


@pytest.mark.parametrize("estimator", ["ann", LogisticRegression()])
@pytest.mark.parametrize("scoring", ["f1", "recall"])
def test_the_positive_class_can_be_named_and_is_shown(uneven, estimator, scoring):
    X, y = uneven[0], np.where(uneven[1], "ill", "well")
    named = score_of(X, y, estimator, scoring=scoring, pos_label="ILL")
    assert named == pytest.approx(score_of(X, uneven[1], estimator, scoring=scoring), abs=0.05)
    assert named < score_of(X, y, estimator, scoring=scoring) - 0.1
    found = assess(GeneticSelector(estimator, scoring=scoring, n_jobs=1), X, y, outer_folds=3)
    assert " of 'well'" in str(found)
    with pytest.raises(JaxgaError, match="'sick' is not one of"):
        score_of(X, y, estimator, scoring=scoring, pos_label="sick")


def test_the_users_scorer_sees_the_users_labels(uneven):
    X, y, scoring = (
        uneven[0],
        np.where(uneven[1], "ill", "well"),
        make_scorer(recall_score, pos_label="ill"),
    )
    expected = cross_val_score(LogisticRegression(), X, y, cv=CV, scoring=scoring).mean()
    assert score_of(X, y, LogisticRegression(), scoring=scoring) == pytest.approx(expected)


@pytest.fixture
def mixed():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": 100 + 9 * rng.normal(size=180), "noise": rng.normal(size=180)})
    X["site"] = pd.Categorical(rng.choice(list("abcd"), 180))
    y = X.site.isin(["a", "c"]) ^ (rng.random(180) < 0.1)
    X.loc[::4, "noise"] = np.nan
    return X, y


PICKING = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category")),
        (StandardScaler(), make_column_selector("dose")),
    ),
    LogisticRegression(),
)


@pytest.mark.parametrize("model", [HistGradientBoostingClassifier(max_iter=15), PICKING])
def test_an_estimator_that_can_take_the_columns_gets_them_as_they_are(mixed, model):
    X, y = mixed
    expected = cross_val_score(model, X, y, cv=CV, scoring="neg_log_loss").mean()
    assert score_of(X, y, model, scoring="neg_log_loss") == pytest.approx(expected, 1e-9)
    selector = GeneticSelector(model, refit=True, max_features=1, n_jobs=1).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["site"]
    np.testing.assert_array_equal(
        selector.predict(X), model.fit(X[["site"]], y).predict(X[["site"]])
    )


def test_an_estimator_that_fails_on_encoded_inputs_gets_the_columns_too():
    X = np.random.default_rng(0).poisson(3, size=(150, 3))
    y = X[:, 0] > X[:, 1]
    expected = cross_val_score(MultinomialNB(), X, y, cv=CV).mean()
    assert score_of(X, y, MultinomialNB(), scoring="accuracy") == pytest.approx(expected)


@pytest.mark.parametrize("model", [SVC(), make_pipeline(StandardScaler(), SVC())])
def test_the_rest_get_imputed_one_hot_inputs(mixed, model):
    assert score_of(*mixed, model) > 0.8


class Fussy(LogisticRegression):
    most = 3

    def fit(self, X, y):
        if X.shape[1] > self.most:
            raise KeyError("too wide")
        return super().fit(X, y)


class Fussier(Fussy):
    most = 1


def test_an_estimator_that_fails_on_a_few_subsets_ranks_them_last(planted):
    selector = GeneticSelector(Fussy(), n_jobs=1)
    assert (selector.fit(*planted()).result_.subsets_failed, selector.result_.selected) == (
        6,
        ["x0", "x1"],
    )
    with pytest.raises(JaxgaError, match=r"failed on all columns.*too wide"):
        assess(selector, *planted(), outer_folds=2)


@pytest.mark.parametrize("columns", [5, 14])
@pytest.mark.parametrize(
    "options",
    [{"estimator": Fussier()}, {"scoring": lambda e, X, y: {1: 0.5}[X.shape[1]]}],
    ids=["estimator", "scorer"],
)
def test_failing_on_most_subsets_is_an_error_that_quotes_the_first_failure(
    planted, options, columns, tmp_path
):
    selector = GeneticSelector(**options, n_jobs=1, checkpoint=tmp_path / "scores")
    with pytest.raises(JaxgaError, match=r"failed on most subsets.*KeyError"):
        selector.fit(*planted(columns=columns))
    with pytest.raises(JaxgaError, match="failed on most subsets"):
        selector.fit(*planted(columns=columns))


PARTS = [("linear", LogisticRegression()), ("bayes", GaussianNB())]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        VotingClassifier(PARTS),
        StackingClassifier(PARTS, cv=2),
        GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression()), {}, cv=2),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
def test_weights_reach_a_composite_model(planted, model, routing):
    X, heavy = planted(rows=300, columns=1)[0], np.arange(300) % 3 == 0
    with config_context(enable_metadata_routing=routing):
        weights = np.where(heavy, 1.0, 1e-3)
        assert score_of(X, heavy == (X[:, 0] > 0), model, sample_weight=weights) > 0.85


@pytest.mark.parametrize("scoring", ["neg_mean_poisson_deviance", "neg_mean_squared_log_error"])
@pytest.mark.parametrize("estimator", ["ann", PoissonRegressor()])
def test_metrics_of_counts_work_where_most_are_zero(planted, scoring, estimator):
    X, _ = planted(rows=300, columns=3)
    y = np.random.default_rng(1).poisson(np.exp(1.2 * X[:, 2] - 1))
    selector = GeneticSelector(estimator, scoring=scoring, task="regression", n_jobs=1)
    found = assess(selector, X, y, outer_folds=5)
    assert (np.median(y), found.result.selected) == (0, ["x2"])
    assert found.selected > found.no_features


def test_one_against_one_decisions_give_the_right_area(planted):
    X, _ = planted(columns=2)
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    ovo, ovr = (
        score_of(X, y, SVC(decision_function_shape=s), scoring="roc_auc") for s in ("ovo", "ovr")
    )
    assert ovo == ovr > 0.95


def test_transform_keeps_a_table_with_dates(planted):
    X, y = planted()
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta((300 * X[:, 0]).round(), "D")
    frame = pd.DataFrame({"day": days, "b": X[:, 1], "c": X[:, 2]})
    selector = GeneticSelector(refit=True).fit(frame, y)
    assert selector.transform(frame).tolist() == frame[["day", "b"]].to_numpy().tolist()
    assert selector.score(frame, y) > 0.85


@pytest.mark.parametrize(
    ("convert", "options", "message"),
    [
        (csr_array, {}, "sparse"),
        (lambda X: pl.DataFrame(X).lazy(), {}, "lazy"),
        (np.asarray, {"scoring": accuracy_score}, "make_scorer"),
    ],
)
def test_what_cannot_work_is_named(planted, convert, options, message):
    X, y = planted()
    with pytest.raises(JaxgaError, match=message):
        GeneticSelector(**options).fit(convert(X), y)


def test_a_regressor_makes_whole_numbers_a_quantity_for_the_scorer_too(planted):
    X = planted(columns=2)[0]
    y = np.clip(X[:, 0].round(), -1, 1).astype(int)
    expected = r2_score(y, cross_val_predict(LinearRegression(), X, y, cv=CV))
    assert score_of(X, y, LinearRegression()) == pytest.approx(expected)


def test_an_estimator_with_init_and_apply_is_no_flax_module(planted):
    selector = GeneticSelector(GradientBoostingClassifier(n_estimators=10), n_jobs=1)
    assert selector.fit(*planted(columns=3)).result_.selected == ["x0", "x1"]


def test_a_judge_for_the_other_task_is_refused(planted):
    with pytest.raises(JaxgaError, match="judge is for regression"):
        assess(GeneticSelector(LogisticRegression()), *planted(), judge=LinearRegression())


def test_the_papers_halves_keep_a_true_column_that_comes_last(planted):
    X = planted(columns=8)[0]
    selector = GeneticSelector("svm", preset="paper", population=8, generations=2, n_jobs=1)
    found = assess(selector, X, X[:, 7] > 0, holdout=0.25, stability=10)
    assert found.stability.frequency["x7"] == 1
