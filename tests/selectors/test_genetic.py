import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.tree import ExtraTreeClassifier

from jaxga import GeneticSelector, JaxgaError, subset_scorer
from jaxga.resampling import resampler
from jaxga.tables.synthetic import FEATURES, PLANTED, synthetic_table

pytestmark = pytest.mark.slow


def chosen(selector):
    return selector.get_support(indices=True).tolist()


def log(selector):
    return repr(selector.result_.subsets)


def test_finds_the_planted_columns_of_the_synthetic_table():
    table = synthetic_table()
    selector = GeneticSelector(population=40).fit(table[list(FEATURES)], table.label, table.subject)
    assert set(PLANTED) <= set(selector.get_feature_names_out())
    assert len(chosen(selector)) <= 5
    sizes = [len(subset.columns) for subset in selector.result_.best_by_size]
    assert sizes == sorted({len(subset.columns) for subset in selector.result_.subsets})
    assert selector.history_.subsets_evaluated.is_monotonic_increasing
    assert selector.subsets_.search_score.max() >= selector.search_score_


def test_a_seed_gives_one_result_and_leaves_global_state_alone(planted):
    X, y = planted(columns=14)
    before = repr(np.random.get_state())  # noqa: NPY002
    first, second, other = (GeneticSelector(random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert log(first) == log(second) != log(other)
    assert repr(np.random.get_state()) == before  # noqa: NPY002


def test_the_winner_scores_the_same_alone(planted):
    X, y = planted(columns=14, noise=1.0)
    selector = GeneticSelector(scoring="log_loss").fit(X, y)
    with subset_scorer(X, y, scoring="log_loss", n_jobs=1) as score:
        assert score(selector.support_)[0] == selector.search_score_


def test_scoring_the_whole_space_up_front_changes_nothing(planted, monkeypatch):
    options = {"population": 4, "generations": 3}
    monkeypatch.setattr("jaxga.search.genetic.LONG_SEARCH", 0)
    eager = GeneticSelector(**options).fit(*planted())
    monkeypatch.setattr("jaxga.search.genetic.MOST_UP_FRONT", 0)
    lazy = GeneticSelector(**options).fit(*planted())
    assert (log(eager), chosen(eager)) == (log(lazy), chosen(lazy))
    assert eager.result_.provenance.jobs_trained > lazy.result_.provenance.jobs_trained


@pytest.mark.parametrize("metric", ["log_loss", "mae", "neg_mean_squared_error"])
def test_under_a_loss_the_informative_column_wins(planted, metric):
    X, _ = planted()
    y = X[:, 3] > 0 if metric == "log_loss" else 100 * X[:, 3]
    assert chosen(GeneticSelector(scoring=metric).fit(X, y)) == [3]


def test_with_rare_positives_the_informative_columns_win(planted):
    X, _ = planted(rows=600)
    risk = X[:, 2] + X[:, 4]
    selector = GeneticSelector().fit(X, risk > np.quantile(risk, 0.95))
    assert chosen(selector) == [2, 4]
    assert selector.search_score_ > 0.85


def test_a_column_far_from_zero_is_scaled_right(planted):
    X, y = planted()
    X[:, 0] += 1.7e9
    assert chosen(GeneticSelector().fit(X, y)) == [0, 1]


def test_a_diverging_network_ranks_last_and_is_counted(planted):
    X, _ = planted()
    y = X[:, 0] + X[:, 1]
    X[:, 4] = np.sign(X[:, 4]) * 3e38
    result = GeneticSelector(scale=False).fit(X, y).result_
    failed = [subset for subset in result.subsets if subset.status == "failed"]
    assert result.subsets_failed == len(failed) > 0
    assert all("x4" in subset.columns for subset in failed)
    assert "x4" not in result.selected
    assert result.search_score > 0.8


def test_a_fold_with_one_class_is_left_out_and_counted(planted):
    X, y = planted()
    rows = np.arange(150)
    cv = [(rows[50:], rows[:50]), (rows[y == 0], rows[y == 1])]
    selector = GeneticSelector(cv=cv).fit(X, y)
    assert (selector.result_.folds_skipped, chosen(selector)[:2]) == (1, [0, 1])


def test_splits_are_drawn_once_and_shared(planted):
    X, y = planted()
    X[:, 4] = X[:, 0]
    shuffling = ShuffleSplit(3, test_size=0.3, random_state=np.random.RandomState(0))
    with subset_scorer(X, y, estimator="svm", cv=shuffling) as score:
        assert score([1, 0, 0, 0, 0]) == score([0, 0, 0, 0, 1])
    from_generator = GeneticSelector("svm", cv=KFold(3).split(X))
    expected = log(GeneticSelector("svm", cv=KFold(3)).fit(X, y))
    assert log(from_generator.fit(X, y)) == log(from_generator.fit(X, y)) == expected


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_that_ignores_the_groups_is_refused(planted):
    for cv in (KFold(3), KFold(3).split(np.arange(150))):
        with pytest.raises(JaxgaError, match="both sides"):
            GeneticSelector(cv=cv).fit(*planted(), groups=np.arange(150) % 10)


@pytest.mark.parametrize("estimator", ["ann", "svm", LogisticRegression()])
@pytest.mark.parametrize("light", [0.0, 1e-4])
def test_weights_reach_training_scoring_and_the_refit(planted, estimator, light):
    X, _ = planted(rows=300)
    heavy = np.arange(300) < 100
    y = np.where(heavy, X[:, 0] > 0, X[:, 0] < 0)
    selector = GeneticSelector(estimator, refit=True, n_jobs=1)
    selector.fit(X, y, sample_weight=np.where(heavy, 1.0, light))
    assert selector.search_score_ > 0.9
    assert selector.score(X[heavy], y[heavy]) > 0.9


def test_kept_columns_and_columns_chosen_together(planted):
    X, y = planted(rows=400)
    assert chosen(GeneticSelector(keep=["x4"]).fit(X, y)) == [0, 1, 4]
    assert chosen(GeneticSelector(keep=np.arange(5) == 2).fit(X, y)) == [0, 1, 2]
    assert chosen(GeneticSelector(together=[["x0", 3]]).fit(X, y)) == [0, 1, 3]
    assert len(chosen(GeneticSelector(min_features=4, max_features=4).fit(X, y))) == 4
    with pytest.raises(JaxgaError, match="2 features are to be kept, but at most 1"):
        GeneticSelector(keep=[3, 4], max_features=1).fit(X, y)


def test_a_callback_can_stop_the_run(planted):
    selector = GeneticSelector(generations=50, callback=lambda line: line.generation == 3)
    assert selector.fit(*planted()).history_.generation.tolist() == [1, 2, 3]


def test_a_lambda_scorer_with_two_jobs_equals_the_serial_run(planted):
    X, _ = planted()
    GeneticSelector().fit(*planted())
    serial, parallel = (
        GeneticSelector(Ridge(), scoring=lambda e, X, y: e.score(X, y), n_jobs=jobs).fit(X, X[:, 2])
        for jobs in (1, 2)
    )
    assert log(parallel) == log(serial)
    assert 2 in chosen(serial)


def test_a_checkpoint_is_reused_only_for_the_same_data_and_settings(planted, tmp_path):
    X, y = planted()

    def trained(X, **options):
        selector = GeneticSelector(checkpoint=tmp_path / "scores", **options).fit(X, y)
        assert log(selector) == log(GeneticSelector(**options).fit(X, y))
        return selector.result_.provenance.jobs_trained

    assert trained(X) > 0
    assert trained(X) == 0
    assert trained(X[:, ::-1]) > 0
    assert trained(X, scoring="accuracy") > 0
    assert trained(X, scoring=lambda e, X, y: e.score(X, y)) > 0
    assert trained(X, scoring=lambda e, X, y: -e.score(X, y)) > 0


def test_a_tall_table_is_sampled_for_the_search(planted, monkeypatch):
    monkeypatch.setattr(resampler, "SEARCH_ROWS", 150)
    result = GeneticSelector().fit(*planted(rows=3000)).result_
    assert (result.rows, result.search_rows, result.selected) == (3000, 150, ["x0", "x1"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 10**7}, "population must be at most"),
        ({"search": "exhaustive"}, "too many to enumerate"),
        ({"min_features": 3, "max_features": 2}, "contradicts"),
        ({"selection": "roulette"}, "one of tournament"),
        ({"hidden": (0,)}, "hidden must be"),
        ({"keep": ["x99"]}, "x99"),
        ({"together": ["x0", "x1"]}, "lists of columns"),
        ({"estimator": "svm", "epochs": 5}, "contradicts epochs"),
    ],
)
def test_bad_options_get_one_clear_error(planted, options, message):
    with pytest.raises(JaxgaError, match=message):
        GeneticSelector(**options).fit(*planted(columns=30))


def test_the_seed_reaches_the_users_estimator(planted):
    selector = GeneticSelector(ExtraTreeClassifier(), n_jobs=1)
    assert log(selector.fit(*planted())) == log(selector.fit(*planted()))


@pytest.mark.parametrize("estimator", ["ann", "svm"])
def test_named_scorers_take_text_labels_or_say_why_not(planted, estimator):
    X, y = planted()
    selector = GeneticSelector(estimator, scoring="average_precision", refit=True)
    labels = np.where(y, "yes", "no")
    assert selector.fit(X, labels).score(X, labels) > 0.9
    with pytest.raises(JaxgaError, match="precision cannot score"):
        GeneticSelector(estimator, scoring="precision").fit(X, np.arange(150) % 3)


@pytest.mark.parametrize(
    ("estimator", "cost"),
    [("ann", lambda e, X: X.shape[1]), (LogisticRegression(), lambda e, X: e.coef_.size)],
)
def test_a_scorer_sees_the_real_inputs_and_model(planted, estimator, cost):
    def scoring(model, X, y):
        return model.score(X, y) - cost(model, X)

    assert len(chosen(GeneticSelector(estimator, scoring=scoring, n_jobs=1).fit(*planted()))) == 1


def test_a_second_fit_leaves_nothing_of_the_first(planted):
    X, y = planted()
    selector = GeneticSelector(refit=True, cv=KFold(3).split(X)).fit(X, y)
    assert log(clone(selector).fit(X, y)) == log(pickle.loads(pickle.dumps(selector)))
    selector.set_params(refit=False, cv=4).fit(X, 1 - y).set_params(refit=True)
    assert pickle.loads(pickle.dumps(selector)).cv == 4
    with pytest.raises(NotFittedError):
        selector.predict(X)
