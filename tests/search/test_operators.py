from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxga.search import operators
from jaxga.search.space import Space
from jaxga.subsets import to_masks


def shares(picks, population):
    return np.bincount(picks, minlength=population) / len(picks)


def test_tournament_matches_all_possible_groups():
    merit = np.array([0.3, 0.9, 0.1, 0.5, 0.7])
    winners = [max(group, key=merit.__getitem__) for group in combinations(range(5), 3)]
    picks = operators.tournament(merit[None], 40_000, 3, np.random.default_rng(0))[0]
    np.testing.assert_allclose(shares(picks, 5), shares(winners, 5), atol=0.01)


@pytest.mark.parametrize(
    ("merit", "expected"),
    [
        ([0.5, 0.6, 0.8], [0, 0.25, 0.75]),
        ([-4, -3, -1], [0, 0.25, 0.75]),
        ([0, 0, 0], [1 / 3] * 3),
        ([-2, -np.inf, -2], [0.5, 0, 0.5]),
        ([-np.inf] * 3, [1 / 3] * 3),
    ],
)
def test_proportional_selection_takes_any_scores(merit, expected):
    picks = operators.proportional(np.array([merit], float), 40_000, np.random.default_rng(0))[0]
    np.testing.assert_allclose(shares(picks, 3), expected, atol=0.01)


def test_a_child_takes_each_feature_from_a_parent():
    rng = np.random.default_rng(0)
    first, second = rng.random((2, 3, 400, 30)) < 0.5
    children = operators.uniform_crossover(first, second, 1.0, rng)
    assert ((children == first) | (children == second)).all()
    assert (children == first)[first != second].mean() == pytest.approx(0.5, abs=0.02)


def test_add_and_drop_keeps_subsets_small_on_a_wide_table():
    rng, odds = np.random.default_rng(0), np.full(5000, 1 / 5000)
    masks = Space.of(5000, None, None).draw(np.full(300, 10), odds, rng)
    children = operators.add_and_drop(masks[None], odds[None], rng)[0]
    assert children.sum(axis=1).mean() == pytest.approx(10, abs=0.3)
    assert (children != masks).any(axis=1).mean() > 0.7


@given(st.data(), st.integers(1, 9))
def test_repair_and_enumeration_agree_on_what_is_valid(data, features):
    largest = data.draw(st.integers(1, features))
    smallest = data.draw(st.integers(1, largest))
    forced = tuple(data.draw(st.sets(st.integers(0, features - 1), max_size=largest)))
    space, rng = Space.of(features, smallest, largest, forced), np.random.default_rng(0)
    every = (np.arange(2**features)[:, None] >> np.arange(features) & 1).astype(bool)

    def valid(masks):
        return (masks.sum(1) >= smallest) & (masks.sum(1) <= largest) & masks[:, forced].all(1)

    assert space.count == len(np.unique(space.every_subset(), axis=0)) == valid(every).sum()
    assert valid(to_masks(space.every_subset(), features)).all()
    repaired = space.repair(every.copy(), rng)
    assert valid(repaired).all()
    np.testing.assert_array_equal(repaired[valid(every)], every[valid(every)])
