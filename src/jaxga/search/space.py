"""The subsets that a search may try: the size limits, the budget, and the kept features."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations

import numpy as np
from jaxtyping import Float, Int
from numpy.typing import ArrayLike

from jaxga.errors import JaxgaError
from jaxga.subsets import Masks, Subsets, joined, mask_sizes, rising, sizes_of

_ROUNDING = 1 + 1e-9
"""So that 0.1 + 0.2 fits a budget of 0.3."""

Features = tuple[int, ...]
"""One subset, in rising order. A feature is a column, or several that are chosen as one."""


@dataclass(frozen=True, eq=False)
class Space:
    features: int
    smallest: int
    largest: int
    forced: tuple[int, ...] = ()
    costs: Float[np.ndarray, " features"] | None = None
    budget: float = math.inf

    @classmethod
    def of(
        cls,
        features: int,
        smallest: int | None,
        largest: int | None,
        forced: tuple[int, ...] = (),
        costs: Float[np.ndarray, " features"] | None = None,
        budget: float | None = None,
    ) -> "Space":
        if smallest is not None and smallest > features:
            raise JaxgaError(f"At least {smallest} features are wanted, but there are {features}.")
        if largest is not None and len(forced) > largest:
            raise JaxgaError(
                f"{len(forced)} features are to be kept, but at most {largest} chosen."
            )
        smallest, largest = max(smallest or 1, len(forced)), min(largest or features, features)
        if costs is None or budget is None:
            return cls(features, smallest, largest, forced, costs)
        spent = costs[cls(features, smallest, largest, forced, costs).by_cost].cumsum()
        if spent[smallest - 1] > budget * _ROUNDING:
            raise JaxgaError(
                f"The budget is {budget:g}, but the cheapest subset that is allowed costs "
                f"{spent[smallest - 1]:g}."
            )
        affordable = int(np.count_nonzero(spent <= budget * _ROUNDING))
        return cls(features, smallest, min(largest, affordable), forced, costs, budget)

    @cached_property
    def prices(self) -> Float[np.ndarray, " features"]:
        """What a feature's use is weighed against. A free one counts as the cheapest paid one."""
        if self.costs is None or not self.costs.any():
            return np.ones(self.features)
        return np.where(self.costs > 0, self.costs, self.costs[self.costs > 0].min())

    @cached_property
    def by_cost(self) -> Int[np.ndarray, " features"]:
        """The kept features, and then the others from the cheapest up."""
        return np.lexsort(
            (
                self.prices if self.costs is None else self.costs,
                ~np.isin(np.arange(self.features), self.forced),
            )
        )

    def spent(self, subsets: Subsets) -> Float[np.ndarray, " subsets"]:
        """A little less than their costs, so that rounding breaks no limit."""
        assert self.costs is not None
        return np.append(self.costs, np.zeros(1))[subsets].sum(axis=-1) / _ROUNDING

    def cost(self, features: Features) -> float | None:
        return None if self.costs is None else self.measure(features)

    def measure(self, features: Features) -> float:
        """What a selection keeps low: the cost if there are costs, and otherwise the size."""
        return len(features) if self.costs is None else math.fsum(self.costs[list(features)])

    def fits(self, features: Features, limit: float) -> bool:
        return self.measure(features) <= limit * _ROUNDING

    @property
    def lowest_limit(self) -> float:
        """The least that an allowed subset can measure."""
        return self.measure(tuple(self.by_cost[: self.smallest].tolist()))

    @cached_property
    def affordable(self) -> np.ndarray:
        """Whether each feature fits the budget beside the kept ones."""
        if self.costs is None:
            return np.ones(self.features, bool)
        fits = self.costs + self.measure(self.forced) <= self.budget * _ROUNDING
        return fits | np.isin(np.arange(self.features), self.forced)

    @cached_property
    def count(self) -> float:
        """How many subsets there are, whatever they cost; infinity past any use for the number."""
        free, total = self.features - len(self.forced), 0
        for size in range(self.smallest, self.largest + 1):
            total += math.comb(free, size - len(self.forced))
            if total > 1e15:
                return math.inf
        return total

    def every_subset(self) -> Subsets:
        free, parts = sorted(set(range(self.features)).difference(self.forced)), []
        for extra in range(self.smallest - len(self.forced), self.largest + 1 - len(self.forced)):
            count = math.comb(len(free), extra)
            chosen = np.fromiter(chain.from_iterable(combinations(free, extra)), np.int32)
            forced = np.tile(np.array(self.forced, np.int32), (count, 1))
            parts.append(np.hstack([chosen.reshape(count, extra), forced]))
        subsets = rising(joined(parts))
        return subsets[self.allows(subsets)]

    def allows(self, subsets: Subsets) -> np.ndarray:
        sizes = sizes_of(subsets)
        allowed = (sizes >= self.smallest) & (sizes <= self.largest)
        if self.forced:
            allowed &= np.isin(subsets, self.forced).sum(axis=1) == len(self.forced)
        if self.costs is not None:
            allowed &= self.spent(subsets) <= self.budget
        return allowed

    def draw(
        self,
        sizes: Int[np.ndarray, " subsets"],
        chances: Float[np.ndarray, "*searches features"],
        rng: np.random.Generator,
    ) -> Masks:
        """For each search, random subsets of these sizes, or of the nearest that are allowed."""
        noise = rng.standard_exponential((len(sizes), self.features))
        return self._best(chances[..., None, :] / noise, sizes)

    def repair(self, masks: Masks, rng: np.random.Generator) -> Masks:
        """Put the kept features in, then add or drop others at random to meet the limits."""
        if self.forced:
            masks[..., self.forced] = True
        sizes, noise = mask_sizes(masks), rng.random(masks.shape[-2:])
        outside = (sizes < self.smallest) | (sizes > self.largest)
        if self.costs is not None:
            outside |= masks @ self.costs > self.budget * _ROUNDING
        if len((wrong := outside.nonzero())[0]):
            masks[wrong] = self._best(masks[wrong] + noise[wrong[-1]], sizes[wrong])
        return masks

    def head(self, order: Int[np.ndarray, " features"], size: int) -> Features:
        """The first features of an order, passing over any that would break the budget.

        An order starts with the kept features.
        """
        if self.budget == math.inf:
            return tuple(sorted(order[:size].tolist()))
        return tuple(sorted(order[self._bought(order[None], size, math.inf)[0]].tolist()))

    def within(self, order: Int[np.ndarray, " features"], limit: float) -> Features:
        """The first features of an order, up to this size or cost."""
        if self.costs is None:
            return self.head(order, int(limit))
        return tuple(sorted(order[self._bought(order[None], self.largest, limit)[0]].tolist()))

    def _best(self, priority: np.ndarray, sizes: np.ndarray) -> Masks:
        if self.forced:
            priority[..., self.forced] = np.inf
        sizes = np.minimum(np.maximum(sizes, self.smallest), self.largest)
        if self.budget < math.inf:
            orders, masks = np.argsort(-priority, axis=-1), np.zeros(priority.shape, bool)
            np.put_along_axis(masks, orders, self._bought(orders, sizes[:, None], math.inf), -1)
            return masks
        bar = np.sort(priority, axis=-1)[..., np.arange(len(sizes)), -sizes]
        return priority >= bar[..., None]

    def _bought(self, orders: np.ndarray, most: ArrayLike, limit: float) -> np.ndarray:
        """Which places of each order are taken, by one who passes over what is too dear."""
        assert self.costs is not None
        purses = (
            (self.costs[orders], min(limit, self.budget) * _ROUNDING),
            (np.ones(orders.shape), np.asarray(most)),
        )
        taken = np.zeros(orders.shape, bool)
        while True:
            left = [(each, room - (each * taken).sum(-1, keepdims=True)) for each, room in purses]
            within = ~taken & np.all([each <= room for each, room in left], axis=0)
            if not within.any():
                break
            taken |= within & np.all([(e * within).cumsum(-1) <= room for e, room in left], axis=0)
        # A dear one may leave too little for the smallest size, which the cheapest always reach.
        short = taken.sum(axis=-1) < self.smallest
        taken[short] = np.isin(orders[short], self.by_cost[: self.smallest])
        return taken
