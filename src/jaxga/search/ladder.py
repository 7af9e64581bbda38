"""The sizes that a search compares. With costs, a rung is a limit on a subset's cost instead."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxtyping import Float

from jaxga.search.space import Space

WIDE = 64
"""Past this many columns a model is slow, and a few more or less change little."""
CURVE_RUNGS = 12
_COST_RUNGS = 20
_ROUND = (2, 3, 5, 10, 20, 50)
"""The sizes that people ask about."""

Reason = Literal["only size", "no signal", "within margin", "top score"]


@dataclass(frozen=True)
class Pick:
    """A subset, and how strongly a model of it is regularised."""

    genes: tuple[int, ...]
    shrinkage: int = 0


@dataclass(frozen=True, kw_only=True)
class Rung(Pick):
    """What a search would choose at one size."""

    limit: float
    score: float = np.nan
    """What this size is worth on rows that did not choose its columns. NaN if it was not tried."""


@dataclass(frozen=True)
class Choice:
    """The end of a search: its subset at each size, and the one that it takes."""

    rungs: list[Rung]
    chosen: Pick
    whole: Pick
    """All the columns, whether or not they are allowed."""
    reason: Reason
    margin: float = 0.0
    """How far below the best size's score the chosen size was allowed to be."""
    search_score: float = np.nan

    def at(self, limit: float) -> Rung:
        return next(rung for rung in self.rungs if rung.limit == limit)


def ladder(space: Space) -> Float[np.ndarray, " rungs"]:
    """From the smallest subset allowed to the largest, in steps of a quarter and then wider.

    >>> ladder(Space.of(300, None, None)).astype(int).tolist()
    [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 128, 256, 300]
    """
    if space.costs is not None:
        return _cost_ladder(space, space.costs)
    sizes = np.concatenate([2 ** (np.arange(19) / 3), [7], 2 ** np.arange(7, 18)]).astype(int)
    if np.unique(np.clip(sizes, space.smallest, space.largest)).size < CURVE_RUNGS:
        sizes = np.geomspace(space.smallest, space.largest, CURVE_RUNGS).round().astype(int)
    if space.largest - space.smallest < CURVE_RUNGS:
        sizes = np.arange(space.smallest, space.largest)
    return np.unique(np.clip([0, *sizes, space.largest], space.smallest, space.largest)) * 1.0


def _cost_ladder(space: Space, costs: np.ndarray) -> Float[np.ndarray, " rungs"]:
    low = float(costs[space.by_cost[: space.smallest]].sum())
    high = max(min(np.sort(costs)[-space.largest :].sum(), space.budget), low)
    steps = np.geomspace(max(low, space.prices.min()), high or 1, _COST_RUNGS)[:-1]
    steps = np.array([float(f"{step:.2g}") for step in steps])
    steps = steps.round() if (costs == costs.round()).all() else steps
    return np.unique(np.clip([low, *steps, high], low, high))


def curve_limits(space: Space) -> list[float]:
    """About a dozen rungs: the first, the last, round sizes, and others where the gaps are widest.

    >>> [int(size) for size in curve_limits(Space.of(200, None, None))]
    [1, 2, 3, 4, 5, 6, 7, 10, 20, 32, 50, 200]
    """
    limits = ladder(space)
    places, taken = np.arange(len(limits)), np.isin(limits, _ROUND) & (space.costs is None)
    taken[[0, -1]] = True
    while taken.sum() < min(len(limits), CURVE_RUNGS):
        taken[np.abs(places[:, None] - places[taken]).min(axis=1).argmax()] = True
    return limits[taken].tolist()
