"""The size rule, the ladder and budgets, on numbers alone."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxga import JaxgaError
from jaxga.search.asking import answered
from jaxga.search.ladder import curve_limits, ladder
from jaxga.search.rule import Evidence, rule
from jaxga.search.sizing import best_shrinkage
from jaxga.search.space import Space
from jaxga.subsets import from_masks, sizes_of, subsets_of


def evidence(nested, found=None, genes=50, seed=0):
    """Folds differ by 0.02 in common, and by 0.005 for each size."""
    rng = np.random.default_rng(seed)

    def by_fold(means):
        own = 0.005 * rng.normal(size=(len(means), 9))
        return np.array(means)[:, None] + common + own - own.mean(axis=1, keepdims=True)

    common = 0.02 * rng.normal(size=(1, 9))
    common -= common.mean()
    rivals = [math.log(math.comb(genes, size + 1)) for size in range(len(nested))]
    return Evidence(by_fold(nested), by_fold(found or nested), np.array(rivals))


@pytest.mark.parametrize(
    ("nested", "found", "size", "reason"),
    [
        ([0.6, 0.7, 0.8, 0.8, 0.79], None, 3, "within margin"),
        ([0.6, 0.7, 0.8, 0.8005, 0.8], None, 3, "within margin"),
        ([0.6, 0.65, 0.7, 0.75, 0.8], None, 5, "within margin"),
        ([0.49, 0.5, 0.52, 0.51, 0.5], None, 1, "no signal"),
        # The search's own subsets gain by luck alone, and then by far more than luck.
        ([0.5] * 5, [0.515, 0.525, 0.53, 0.535, 0.535], 1, "no signal"),
        ([0.5] * 5, [0.52, 0.78, 0.785, 0.79, 0.79], 2, "within margin"),
        ([0.7, 0.72, 0.7, 0.7, 0.7], [0.71, 0.73, 0.74, 0.75, 0.76], 2, "within margin"),
        ([np.nan, 0.7, np.nan, 0.8, 0.8], None, 4, "within margin"),
        ([0.5], None, 1, "only size"),
    ],
)
def test_the_fewest_columns_that_score_as_well_as_the_best(nested, found, size, reason):
    ruling = rule(evidence(nested, found), chance=0.5, folds=3)
    assert (ruling.rung + 1, ruling.reason) == (size, reason)


def test_a_scorer_that_has_no_chance_level_still_gets_a_size():
    assert rule(evidence([0.3, 0.6, 0.95, 0.95]), np.nan, 3).rung == 2


@given(st.lists(st.floats(0.6, 0.95), min_size=2, max_size=15), st.floats(0, 0.3))
def test_a_tolerance_takes_the_first_size_within_it(scores, tolerance):
    rung = rule(evidence(scores), 0.5, 3, tolerance).rung
    assert scores[rung] >= max(scores) - tolerance - 1e-8
    assert max(scores[:rung], default=0) < max(scores) - tolerance + 1e-8


@given(st.floats(1e-4, 1e4), st.floats(-100, 100), st.integers(0, 20))
def test_the_rule_knows_no_metrics_scale(factor, shift, seed):
    own = evidence([0.6, 0.74, 0.79, 0.793, 0.794, 0.78], seed=seed)
    scaled = Evidence(own.nested * factor + shift, own.found * factor + shift, own.rivals)
    assert rule(scaled, 0.5 * factor + shift, 3).rung == rule(own, 0.5, 3).rung


@given(st.integers(1, 100_000), st.integers(1, 300), st.integers(0, 100_000))
def test_the_curve_has_about_a_dozen_sizes_across_those_allowed(genes, smallest, more):
    space = Space.of(genes, min(smallest, genes), smallest + more)
    sizes = curve_limits(space)
    assert (sizes[0], sizes[-1]) == (space.smallest, space.largest)
    assert min(space.largest - space.smallest + 1, 8) <= len(set(sizes)) == len(sizes) <= 12


@pytest.mark.parametrize("peak", range(4))
def test_shrinkage_rises_while_it_helps(peak):
    steps = best_shrinkage([subsets_of([[0]] * 9)], 4, 0)
    assert answered(steps, lambda ask: -abs(ask.shrinkage - peak) + 0.1 * ask.fold) == [peak]


@given(st.lists(st.integers(0, 9), min_size=4, max_size=12), st.integers(1, 3), st.integers(0, 20))
def test_every_subset_stays_within_the_budget(costs, smallest, spare):
    costs, rng = np.array(costs) / 10, np.random.default_rng(0)
    budget = costs[0] + np.sort(costs[1:])[: smallest - 1].sum() + spare / 10
    space = Space.of(len(costs), smallest, 3, (0,), costs, budget)
    orders = np.array([[0, *1 + rng.permutation(len(costs) - 1)] for _ in range(5)])
    drawn = space.draw(rng.integers(1, 6, 20), np.ones(len(costs)), rng)
    mended = space.repair(rng.random((2, 20, len(costs))) < 0.5, rng).reshape(40, -1)
    made = [(from_masks(masks), budget) for masks in (drawn, mended)]
    made += [(space.every_subset(), budget), *((space.heads(orders, x), x) for x in ladder(space))]
    for subsets, limit in made:
        assert (np.append(costs, 0.0)[subsets].sum(axis=1) <= min(limit, budget) + 1e-9).all()
        assert (subsets[:, 0] == 0).all()
        assert smallest <= sizes_of(subsets).min() <= sizes_of(subsets).max() <= 3


def test_a_budget_that_buys_nothing_is_refused():
    with pytest.raises(JaxgaError, match="cheapest subset that is allowed costs 5"):
        Space.of(3, 2, None, (), np.array([2.0, 9, 3]), 4)
