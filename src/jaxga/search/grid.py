"""The sizes that a selection compares, and those that its curve shows."""

import numpy as np

from jaxga.search.space import Space
from jaxga.subsets import size_grid

CURVE_POINTS = 12
_ROUND = (2, 3, 5, 10, 20, 50)
"""The sizes that people ask about."""


def curve_limits(space: Space) -> list[float]:
    """About a dozen sizes: the first, the last, round ones, and others where the gaps are widest.

    With costs, they are limits on the cost instead.

    >>> [int(size) for size in curve_limits(Space.of(200, None, None))]
    [1, 2, 3, 5, 7, 10, 14, 20, 32, 50, 128, 200]
    """
    if space.costs is not None:
        return _cost_limits(space, space.costs)
    sizes = np.array(size_grid(space.smallest, space.largest))
    places, taken = np.log(sizes), np.isin(sizes, _ROUND)
    taken[[0, -1]] = True
    while taken.sum() < min(len(sizes), CURVE_POINTS):
        taken[np.abs(places[:, None] - places[None, taken]).min(axis=1).argmax()] = True
    return sizes[taken].tolist()


def _cost_limits(space: Space, costs: np.ndarray) -> list[float]:
    low = space.lowest_limit
    high = max(min(np.sort(costs)[-space.largest :].sum(), space.budget), low)
    steps = np.geomspace(max(low, space.prices.min()), high or 1, CURVE_POINTS - (low == 0))[:-1]
    steps = np.array([float(f"{step:.2g}") for step in steps[int(low > 0) :]])
    steps = steps.round() if (costs == costs.round()).all() else steps
    return np.unique(np.clip([low, *steps, high], low, high)).tolist()
