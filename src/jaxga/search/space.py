"""The subsets that a search may try: the size limits and the genes that are always kept."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxga.errors import JaxgaError
from jaxga.subsets import Subset, subset_of

Masks = Bool[np.ndarray, "subsets genes"]


@dataclass(frozen=True)
class Space:
    genes: int
    smallest: int
    largest: int
    forced: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, genes: int, smallest: int | None, largest: int | None, forced: tuple[int, ...] = ()
    ) -> "Space":
        if smallest is not None and smallest > genes:
            raise JaxgaError(f"At least {smallest} features are wanted, but there are {genes}.")
        if largest is not None and len(forced) > largest:
            raise JaxgaError(
                f"{len(forced)} features are to be kept, but at most {largest} chosen."
            )
        return cls(genes, max(smallest or 1, len(forced)), min(largest or genes, genes), forced)

    @cached_property
    def count(self) -> float:
        """How many subsets there are, or infinity past any use for the number."""
        free, total = self.genes - len(self.forced), 0
        for size in range(self.smallest, self.largest + 1):
            total += math.comb(free, size - len(self.forced))
            if total > 1e15:
                return math.inf
        return total

    def __iter__(self) -> Iterator[Subset]:
        free = sorted(set(range(self.genes)).difference(self.forced))
        for size in range(self.smallest, self.largest + 1):
            for chosen in combinations(free, size - len(self.forced)):
                yield subset_of(chosen + self.forced)

    def draw(
        self,
        sizes: Int[np.ndarray, " subsets"],
        odds: Float[np.ndarray, " genes"],
        rng: np.random.Generator,
    ) -> Masks:
        """Random subsets of these sizes, or of the nearest that are allowed."""
        return self._best(odds / rng.standard_exponential((len(sizes), self.genes)), sizes)

    def repair(self, masks: Masks, rng: np.random.Generator) -> Masks:
        """Put the kept genes in, then add or drop others at random to meet the size limits."""
        if self.forced:
            masks[:, self.forced] = True
        sizes = np.count_nonzero(masks, axis=1)
        wrong = np.flatnonzero((sizes < self.smallest) | (sizes > self.largest))
        if len(wrong):
            priority = masks[wrong] + rng.random((len(wrong), self.genes))
            masks[wrong] = self._best(priority, sizes[wrong])
        return masks

    def _best(self, priority: np.ndarray, sizes: np.ndarray) -> Masks:
        priority[:, self.forced] = np.inf
        sizes = np.clip(sizes, self.smallest, self.largest)
        bar = np.sort(priority, axis=1)[np.arange(len(sizes)), -sizes]
        return priority >= bar[:, None]
