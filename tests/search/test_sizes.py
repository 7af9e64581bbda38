"""The size rule, the challenge, the curve's sizes and budgets, on numbers alone."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxga import JaxgaError
from jaxga.search.choice import Candidate, Path, challenge, choose_size
from jaxga.search.grid import curve_limits
from jaxga.search.space import Space
from jaxga.subsets import from_masks, sizes_of, subsets_of
from jaxga.validation import FoldScores, RowErrors

SPACE, ROWS = Space.of(50, None, None), 400
PARTS = np.random.default_rng(0).normal(size=(ROWS, 8))
TARGET = PARTS @ [2, 1, 0.5, 0, 0, 0, 0, 1.5]


def validation(predicted, target=TARGET, units=None):
    errors = (target - predicted)[:, None]
    units = np.arange(len(errors)) if units is None else units

    def r2(errors):
        return 1 - (errors**2).mean() / target.var()

    return RowErrors(r2(errors), errors, units, r2)


def path_of(validations, baseline=None):
    steps = [Candidate(tuple(range(size)), each) for size, each in enumerate(validations, 1)]
    return Path("additive", np.arange(50), steps, baseline or validation(0), np.arange(50))


def by_weights(*weights):
    """A path whose every step adds one more of `PARTS`, with this weight."""
    added = PARTS[:, : len(weights)] * np.array(weights)[None]
    return path_of(map(validation, added.cumsum(axis=1).T))


@pytest.mark.parametrize(
    ("weights", "size", "reason"),
    [
        ([2, 1, 0.5, 0.01, -0.01], 3, "within margin"),
        ([2, 1, 0.5], 3, "within margin"),
        ([2, 1, -1, 0.3], 2, "within margin"),
        ([0.01, 0.01], 2, "within margin"),
        ([0, 0, 0, 0.1, 0.1], 1, "no signal"),
        ([2, 1, np.nan], 2, "within margin"),
        ([2], 1, "only size"),
    ],
)
def test_the_fewest_columns_that_predict_as_well_as_the_best(weights, size, reason):
    choice = choose_size(by_weights(*weights), SPACE, None)
    assert (len(choice.chosen), choice.reason) == (size, reason)


def test_a_lead_is_a_paired_t_test_and_copies_of_a_row_add_nothing_to_it():
    better, worse = validation(2 * PARTS[:, 0]), validation(PARTS[:, 0])
    expected = stats.ttest_rel(worse.losses, better.losses).statistic
    assert better.lead_over(worse) == pytest.approx(expected, rel=0.01)
    again = np.arange(ROWS).repeat(5)
    better, worse = (validation(w * PARTS[again, 0], TARGET[again], again) for w in (2, 1))
    assert better.lead_over(worse) == pytest.approx(expected, rel=0.01)


def test_a_scorer_that_has_no_chance_level_still_gets_a_size():
    common = np.random.default_rng(0).normal(0, 0.02, 5)
    scores = [FoldScores(mean, mean + common) for mean in (0.3, 0.6, 0.95, 0.95)]
    choice = choose_size(path_of(scores, FoldScores(np.nan, np.full(5, np.nan))), SPACE, None)
    assert choice.chosen == (0, 1, 2)


@given(st.lists(st.floats(-0.5, 1), min_size=1, max_size=6), st.floats(0, 0.3))
def test_a_tolerance_takes_the_first_size_within_it(weights, tolerance):
    choice = choose_size(by_weights(2, *weights), SPACE, tolerance)
    scores, size = [score for _, score in choice.candidates], len(choice.chosen)
    assert scores[size - 1] >= max(scores) - tolerance - 1e-8
    assert max(scores[: size - 1], default=0) < max(scores) - tolerance + 1e-8


@given(st.floats(1e-6, 1e6))
def test_the_rule_knows_no_unit(factor):
    path = by_weights(2, 1, 0.5, 0.01, -0.01)
    scaled = [replace(v, errors=v.errors * factor) for _, v in path.steps]
    baseline = validation(0, TARGET * factor)
    assert choose_size(path_of(scaled, baseline), SPACE, None).chosen == (0, 1, 2)


@pytest.mark.parametrize(("found", "chosen"), [(1.5, (20, 30)), (0.0, (0, 1))])
def test_a_bred_subset_replaces_the_paths_only_on_evidence(found, chosen):
    path, shared = by_weights(2, 1, 0), PARTS[:, :2] @ [2, 1]
    known = {(0, 1): shared, (20, 30): shared + found * PARTS[:, 7] + 0.02 * PARTS[:, 2]}
    search = SimpleNamespace(front=lambda space: [(20, 30)])

    def validate(asked):
        said = (known.get(s, shared) + 0.3 * PARTS[:, 3 + sum(s) % 2] for s in asked[0])
        return [[*map(validation, said)]]

    (challenged,) = challenge(validate, [path], [search], SPACE)
    assert choose_size(challenged, SPACE, None).chosen == chosen


def knowing(known):
    """A validation in which the model fails on any other subset."""
    return lambda asked: [[known.get(subset) or validation(np.nan) for subset in asked[0]]]


def test_a_bred_subset_does_not_hide_what_larger_sizes_add():
    bred, search = 2 * PARTS[:, 0] + 1.5 * PARTS[:, 7], SimpleNamespace(front=lambda _: [(30,)])
    known = {(30,): validation(bred), (0,): validation(2 * PARTS[:, 0])}
    (path,) = challenge(knowing(known), [by_weights(2, 1, 0.5, 0.01)], [search], SPACE)
    assert choose_size(path, SPACE, None).chosen == (0, 1, 2, 30)


def test_a_stronger_model_is_not_tried_on_the_bred_sizes_alone():
    """Only the search's model can use the first and the third column."""
    search, path = SimpleNamespace(front=lambda _: [(0,)]), by_weights(0.5, 0, 0, 0)
    small, large = (validation(2 * PARTS[:, 0] + weight * PARTS[:, 7]) for weight in (0, 1.5))
    known = {(0,): small, (0, 1): small, (0, 1, 2): large, (0, 1, 2, 3): large}
    (path,) = challenge(knowing(known), [path], [search], SPACE)
    assert choose_size(path, SPACE, None).chosen == (0, 1, 2)


@pytest.mark.parametrize("seed", range(10))
def test_steps_of_noise_add_nothing_to_a_bred_subset(seed):
    noise = 0.3 * np.random.default_rng(seed).normal(size=(12, ROWS))
    known = {(30,): validation(PARTS[:, 0]), (0,): validation(noise[0])}
    search, path = SimpleNamespace(front=lambda _: [(30,)]), path_of(map(validation, noise))
    (path,) = challenge(knowing(known), [path], [search], SPACE)
    assert choose_size(path, SPACE, None).chosen == (30,)


@given(st.integers(1, 100_000), st.integers(1, 300), st.integers(0, 100_000))
def test_the_curve_has_at_most_a_dozen_sizes_across_those_allowed(features, smallest, more):
    space = Space.of(features, min(smallest, features), smallest + more)
    sizes = curve_limits(space)
    assert (sizes[0], sizes[-1]) == (space.smallest, space.largest)
    assert min(max(min(space.largest, 16) - space.smallest, 0) + 1, 12) <= len(set(sizes))
    assert len(set(sizes)) == len(sizes) <= 12


@given(st.lists(st.integers(0, 9), min_size=4, max_size=12), st.integers(1, 3), st.integers(0, 20))
def test_every_subset_stays_within_the_budget(costs, smallest, spare):
    costs, rng = np.array(costs) / 10, np.random.default_rng(0)
    budget = costs[0] + np.sort(costs[1:])[: smallest - 1].sum() + spare / 10
    space = Space.of(len(costs), smallest, 3, (0,), costs, budget)
    orders = np.array([[0, *1 + rng.permutation(len(costs) - 1)] for _ in range(5)])
    drawn = space.draw(rng.integers(1, 6, 20), np.ones(len(costs)), rng)
    mended = space.repair(rng.random((2, 20, len(costs))) < 0.5, rng).reshape(40, -1)
    made = [(from_masks(masks), budget) for masks in (drawn, mended)]
    made += [(space.every_subset(), budget)]
    made += [(subsets_of(space.head(order, space.largest) for order in orders), budget)]
    made += [(subsets_of(space.within(o, x) for o in orders), x) for x in curve_limits(space)]
    for subsets, limit in made:
        assert (np.append(costs, 0.0)[subsets].sum(axis=1) <= min(limit, budget) + 1e-9).all()
        assert (subsets[:, 0] == 0).all()
        assert smallest <= sizes_of(subsets).min() <= sizes_of(subsets).max() <= 3


def test_a_budget_that_buys_nothing_is_refused():
    with pytest.raises(JaxgaError, match="cheapest subset that is allowed costs 5"):
        Space.of(3, 2, None, (), np.array([2.0, 9, 3]), 4)
