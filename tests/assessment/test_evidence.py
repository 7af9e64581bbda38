"""Predictions, each column's evidence, costs, the confirmed panel and early stops."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from jaxga import GeneticSelector, JaxgaError, assess
from jaxga.assessment.permutation import ENOUGH, permutation_test
from jaxga.assessment.stability import false_rate, halves_of, stability_index, stability_of
from jaxga.progress import ignore
from jaxga.tables.convert import to_dataset

pytestmark = pytest.mark.slow

SUBJECT = np.arange(150) // 10


@pytest.fixture(scope="module")
def copies():
    rng = np.random.default_rng(0)
    dose, age, noise = rng.normal(size=(3, 150))
    X = pd.DataFrame({"dose": dose, "per_kg": dose + 0.05 * rng.normal(size=150), "age": age})
    X = X.assign(falling=-dose + 0.05 * rng.normal(size=150), noise=noise)
    y = np.where(2 * dose + age + 0.5 * rng.normal(size=150) > 0, "ill", "well")
    return (
        X,
        y,
        assess(GeneticSelector("linear", tolerance=0.02), X, y, groups=[f"s{n}" for n in SUBJECT]),
    )


def test_the_predictions_give_the_scores(copies):
    _, y, found = copies
    frame = found.predictions
    assert (
        frame.groupby("repeat").row.apply(list) == pd.Series([[*range(150)]] * 3, [1, 2, 3])
    ).all()
    assert (frame.truth == y[frame.row]).all()
    assert ((frame.probability_ill > 0.5) == (frame.prediction == "ill")).all()
    folds = [own for _, own in frame.groupby(["repeat", "fold"])]
    scores = [balanced_accuracy_score(own.truth, own.prediction) for own in folds]
    assert scores == pytest.approx([fold.selected for fold in found.folds])
    own, (group,) = (
        frame[SUBJECT[frame.row] == 12],
        [g for g in found.result.predictions.groups if g.group == "s12"],
    )
    assert (group.rows, group.score) == (
        10,
        pytest.approx(balanced_accuracy_score(own.truth, own.prediction)),
    )


def test_copies_count_as_one_stable_signal(copies):
    columns = {column.name: column for column in copies[2].columns}
    age, family = columns.pop("age"), {"dose", "per_kg", "falling"}
    dose = next(column for name, column in columns.items() if name in family)
    assert {dose.name, *dose.stand_ins} == family
    assert dose.frequency == 1 > dose.own_frequency
    assert age.stand_ins == []
    assert dose.loss_without > 0.15 > age.loss_without > 0


def test_without_its_only_column_a_model_has_none(planted):
    X, _ = planted()
    found = assess(GeneticSelector("linear", max_features=1), X, X[:, 0] > 0, outer_folds=5)
    assert found.columns[0].loss_without == pytest.approx(found.selected - found.no_features)


def test_the_cheaper_of_two_equal_columns_wins_and_the_curve_runs_over_cost(copies):
    X, y, _ = copies
    costs = {"dose": 50, "per_kg": 4, "falling": 30, "age": 0, "noise": 0}
    found = assess(
        GeneticSelector("linear", costs=costs, budget=40, tolerance=0.04), X, y, outer_folds=5
    )
    assert (found.result.selected, found.result.cost) == (["per_kg", "age"], 4)
    assert (found.curve[0].cost, found.curve[-1].cost) == (0, 40)
    assert all(sum(map(costs.get, point.columns)) <= point.cost for point in found.curve)
    assert not any("dose" in s.columns for s in (*found.result.subsets, *found.folds))


def test_columns_that_go_together_are_paid_for_once(planted):
    selector = GeneticSelector("linear", costs=[5, 5, 1, 1, 1], budget=5, together=[[0, 1]])
    result = selector.fit(*planted()).result_
    assert (result.selected, result.cost) == (["x0", "x1"], 5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"budget": 3}, "budget needs costs"),
        ({"costs": {"x0": 1}}, "no cost for 'x1'"),
        ({"costs": [1, 1, 1, 1, -2]}, "'x4' costs '-2'"),
        ({"costs": [1, 1]}, "a cost for each column"),
        ({"costs": pd.DataFrame({"column": ["x0", "X0"], "cost": [1, 2]})}, "listed twice"),
    ],
)
def test_bad_costs_are_named(planted, options, cause):
    with pytest.raises(JaxgaError, match=cause):
        GeneticSelector(**options).fit(*planted())


def test_planted_columns_are_confirmed(planted):
    X, y = planted(columns=14)
    found = assess(GeneticSelector("linear"), X, y, holdout=0.2, stability=4).stability
    assert sorted(found.confirmed) == ["x0", "x1"]
    assert found.expected_false <= 1
    assert found.index > 0.5


@pytest.mark.parametrize("more", [{"groups": SUBJECT}, {"order": SUBJECT}])
def test_halves_share_no_unit(planted, more):
    halves = halves_of(to_dataset(*planted(), **more), 5, 0)
    for first, second in zip(halves[::2], halves[1::2], strict=True):
        assert sorted([*first, *second]) == [*range(150)]
        assert not {*SUBJECT[first]} & {*SUBJECT[second]}
    assert len({tuple(half) for half in halves}) == 10


@given(st.integers(2, 30), st.floats(0.005, 0.2), st.floats(0.55, 1))
def test_the_bound_lies_between_the_binomial_and_meinshausen_and_buhlmanns(pairs, share, bar):
    from scipy.stats import binom

    count = int(np.ceil(bar * 2 * pairs))
    bound = false_rate(share, count, pairs)
    assert (
        binom.sf(count - 1, 2 * pairs, share) <= bound <= share**2 / (count / pairs - 1) * 1.000001
    )


def test_the_bound_holds_for_the_strongest_correlations_of_noise():
    rng, false, bounds = np.random.default_rng(0), [], []
    for seed in range(30):
        dataset = to_dataset(rng.normal(size=(80, 100)), np.arange(80) % 2)
        signs = dataset.target - 0.5
        strengths = (abs(dataset.values[:, h] @ signs[h]) for h in halves_of(dataset, 10, seed))
        found = stability_of(dataset, [np.argsort(-each)[:6].tolist() for each in strengths])
        false.append(len(found.confirmed))
        bounds.append(found.expected_false)
    assert 0 < np.mean(false) <= np.mean(bounds) <= 1


def test_the_index_is_one_for_agreement_and_zero_for_chance():
    assert stability_index(np.array([1.0, 1, 0, 0, 0]), 6) == 1
    random = np.random.default_rng(0).random((10, 5000)) < 0.1
    assert stability_index(random.mean(axis=0), 10) == pytest.approx(0, abs=0.01)


def test_a_test_that_stops_early_keeps_a_uniform_p_value(planted):
    dataset, rng, tests = to_dataset(*planted(rows=20)), np.random.default_rng(0), []
    for _ in range(300):
        tests.append(
            permutation_test(
                lambda tables, _: [*rng.random(len(tables))], dataset, rng.random(), 99, 0, ignore
            )
        )
    p = np.array([test.p_value for test in tests])
    assert [(p <= level).mean() for level in (0.05, 0.3, 0.6)] == pytest.approx(
        [0.05, 0.3, 0.6], abs=0.06
    )
    for test in tests:
        reached = (np.array(test.search_scores) >= test.observed).sum()
        assert reached == ENOUGH or (reached < ENOUGH and len(test.search_scores) == 99)
    assert np.median([len(test.search_scores) for test in tests]) < 50
