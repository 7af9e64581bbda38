"""Where a genetic search starts. A prior makes some features likelier, and shuts none out."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest

import numpy as np
from jaxtyping import Float, Int

from jaxga.search.space import Space
from jaxga.subsets import Subsets, subsets_of

SMALL = 8
"""The search starts from subsets of up to this many features. Elimination finds the larger."""

Order = Int[np.ndarray, " features"]


@dataclass(frozen=True)
class Prior:
    chances: Float[np.ndarray, " features"]
    """Of each feature being the next one drawn."""
    initial: Subsets
    """Subsets for the first population, the most promising first."""

    @classmethod
    def uniform(cls, space: Space) -> "Prior":
        return cls(np.full(space.features, 1 / space.features), subsets_of([]))

    @classmethod
    def of(cls, space: Space, orders: Sequence[Order], interactions: Sequence[Subsets]) -> "Prior":
        """From orders of the features, best first, and lists of sets that may matter together.

        The first population gets the heads of the first order, each set alone, and the sets of
        each list piled one on another.
        """
        weights = np.sum([1 / (1 + np.argsort(order)) for order in orders], axis=0)
        sizes = range(space.smallest, min(space.smallest + SMALL, space.largest + 1))
        families = [[frozenset(space.head(orders[0], size)) for size in sizes]]
        for found in interactions:
            sets = [frozenset(row[row >= 0].tolist()) for row in found]
            piled = accumulate(sets, operator.or_)
            families += [sets, [each for each in piled if len(each) <= SMALL]]
        in_turn = (each for row in zip_longest(*families) for each in row if each)
        return cls(weights / weights.sum(), subsets_of(dict.fromkeys(in_turn)))
