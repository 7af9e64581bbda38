import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f_oneway
from scipy.stats.contingency import association

from jaxga import (
    CorrelationSelector,
    MagnitudeSelector,
    NetworkSettings,
    PopulationTrainer,
    correlation,
    correlation_kernel,
    magnitude_measure,
)
from jaxga.core import rank as core
from jaxga.options import ModelOptions, RankOptions, SplitOptions
from jaxga.resampling.seeds import model_seeds
from jaxga.tables.convert import to_dataset


@given(st.integers(0, 999), st.sampled_from([0.0, 1.7e9]))
def test_correlation_matches_numpy_however_far_from_zero(seed, offset):
    X = np.random.default_rng(seed).normal(size=(40, 4)) @ np.triu(np.ones((4, 4))) + offset
    expected = np.corrcoef(X.T)
    np.testing.assert_allclose(correlation(X), expected, atol=1e-5)
    np.testing.assert_allclose(correlation(X[:, :3], X[:, 3]), expected[3, :3], atol=1e-5)
    scores = CorrelationSelector().fit(X[:, :3], X[:, 3]).scores_
    np.testing.assert_allclose(scores, expected[3, :3], atol=1e-5)


def test_correlation_worked_on_paper():
    # Deviations (-1, 0, 1) and (-1, 1, 0): a product of 1 over two norms of root 2.
    r = correlation_kernel(np.array([[1, 2, 3], [0.1, 0.1, 0.1]]), np.array([[1, 3, 2]]))
    np.testing.assert_allclose(r, [[0.5], [0]], atol=1e-6)


def test_classes_and_levels_are_not_put_in_an_order():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 300, p=[0.5, 0.3, 0.2])
    level = np.where(rng.random(300) < 0.5, y, rng.integers(4, size=300))
    X = pd.DataFrame({"middle": (y == 1) + rng.normal(size=300), "flat": 7.0})
    X["text"] = np.array(list("dbac"))[level]
    f = f_oneway(*(X.middle[y == k] for k in range(3))).statistic
    unexplained = 1 - association(pd.crosstab(level, y).to_numpy()) ** 2
    expected = [np.sqrt(2 * f / (2 * f + 297)), 0, np.sqrt(1 - unexplained * 298 / 296)]
    np.testing.assert_allclose(CorrelationSelector().fit(X, y).scores_, expected, atol=1e-5)


@pytest.mark.parametrize("selector", [CorrelationSelector(1), MagnitudeSelector(1)])
@pytest.mark.parametrize("text", [False, True])
def test_a_column_whose_gaps_tell_the_label_comes_first(planted, selector, text):
    X, y = planted(noise=1.5)
    column = pd.Series(list("abc") * 50 if text else X[:, 4])
    frame = pd.DataFrame(X[:, :4]).add_prefix("x").assign(asked=column.where(y == 0))
    assert selector.fit(frame, y).get_feature_names_out().tolist() == ["asked"]


def test_the_weaker_of_two_correlated_columns_is_dropped(planted):
    X, y = planted(rows=300, columns=300)
    X = pd.DataFrame(X).add_prefix("c")
    X["c299"] = -X.c0 + 0.3 * X.c298
    X["text"] = X["same text"] = pd.qcut(X.c7, 4, labels=list("wxyz"))
    ranking = CorrelationSelector(redundant=0.9).fit(X, y).result_.ranking
    twins = {entry.feature: entry.redundant_with for entry in ranking if entry.redundant_with}
    assert twins.pop("c299") == "c0"
    assert len(twins) == 2
    assert set(twins) < {"text", "same text", "c7"}


def test_magnitude_worked_on_paper():
    # P1 = [[1/4, 1/2], [3/4, 1/2]] and P2 = [[1/5], [4/5]].
    kernels = [np.array([[1.0, -2.0], [-3.0, 2.0]]), np.array([[1.0], [-4.0]])]
    np.testing.assert_allclose(magnitude_measure(kernels, "first"), [0.75, 1.25], rtol=1e-6)
    np.testing.assert_allclose(magnitude_measure(kernels, "all"), [0.45, 0.55], rtol=1e-6)


def test_magnitude_matches_numpy_for_a_batch():
    rng = np.random.default_rng(0)
    kernels = [rng.normal(size=(20, *shape)) for shape in ((10, 18), (18, 16), (16, 2))]
    a, b, c = (np.abs(k) / np.abs(k).sum(axis=1, keepdims=True) for k in kernels)
    np.testing.assert_allclose(magnitude_measure(kernels), (a @ b @ c).sum(-1), rtol=1e-5)
    np.testing.assert_allclose(magnitude_measure(kernels, "first").sum(-1), 18, rtol=1e-5)


def test_magnitude_finds_planted_columns_and_reports_its_spread(planted):
    selector = MagnitudeSelector(2).fit(*planted())
    assert selector.get_support(indices=True).tolist() == [0, 1]
    assert all(0 < entry.spread < entry.score for entry in selector.result_.ranking)


def test_a_text_columns_magnitude_is_the_mean_over_its_levels(planted):
    X, y = planted(columns=2)
    frame = pd.DataFrame({"a": X[:, 0], "site": list("xyz") * 50, "b": X[:, 1]})
    settings, seeds = NetworkSettings(balanced=True), model_seeds(0, "magnitude", 20)
    trained = PopulationTrainer(settings).train(frame, y, seeds=seeds)
    expected = np.bincount(trained.columns, magnitude_measure(trained.kernels).mean(axis=0))
    expected /= [1, 3, 1]
    np.testing.assert_allclose(MagnitudeSelector().fit(frame, y).scores_, expected, rtol=1e-2)


@pytest.mark.parametrize("method", ["correlation", "magnitude", "scout"])
def test_many_levels_get_no_credit_for_what_chance_gives_them(perform, method):
    def first(X, y):
        how = ModelOptions(), RankOptions(method=method), SplitOptions()
        return perform(core.rank, to_dataset(X, y), *how).ranking[0].feature

    by_marker, by_town = [], []
    for seed in range(10):
        rng, y = np.random.default_rng(seed), np.arange(120) % 2
        town = rng.integers(30, size=120)
        X = pd.DataFrame({"marker": rng.normal(size=120) + y, "town": [f"t{n}" for n in town]})
        by_marker.append(first(X, y))
        by_town.append(first(X, town % 2))
    assert by_marker.count("marker") >= 9 <= by_town.count("town")


def test_neighbouring_seeds_share_no_network():
    assert not set(model_seeds(0, "magnitude", 20)) & set(model_seeds(1, "magnitude", 20))


def test_scouts_find_a_pure_interaction_in_a_wide_table(perform):
    X = np.random.default_rng(0).normal(size=(500, 200))
    dataset = to_dataset(X, X[:, 17] * X[:, 123] > 0)
    result = perform(
        core.rank, dataset, ModelOptions(), RankOptions(method="scout"), SplitOptions()
    )
    assert {entry.feature for entry in result.ranking[:2]} == {"x17", "x123"}
    assert 0.99 < result.pair_coverage < 1


@pytest.mark.slow
def test_a_held_out_ablation_ranks_inside_each_fold(perform):
    """On noise, the top of a ranking that saw the test rows would score far above chance."""
    options, scores = RankOptions(ablate=145), []
    for seed in range(6):
        dataset = to_dataset(np.random.default_rng(seed).normal(size=(60, 150)), np.arange(60) % 2)
        honest = perform(
            core.rank, dataset, ModelOptions("svm"), options, SplitOptions(outer_folds=3)
        )
        paper = perform(
            core.rank, dataset, ModelOptions("svm", preset="paper"), options, SplitOptions()
        )
        scores.append([each.ablation.steps[-1].score for each in (honest, paper)])
    assert (honest.ablation.held_out, paper.ablation.held_out) == (True, False)
    assert np.mean(scores, axis=0) == pytest.approx([0.5, 0.75], abs=0.08)
