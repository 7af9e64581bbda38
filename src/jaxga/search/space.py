"""The subsets that a search may try: the size limits and the genes that are always kept."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations

import numpy as np
from jaxtyping import Float, Int

from jaxga.errors import JaxgaError
from jaxga.subsets import Masks, Subsets, joined, mask_sizes, rising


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

    def every_subset(self) -> Subsets:
        free, parts = sorted(set(range(self.genes)).difference(self.forced)), []
        for extra in range(self.smallest - len(self.forced), self.largest + 1 - len(self.forced)):
            count = math.comb(len(free), extra)
            chosen = np.fromiter(chain.from_iterable(combinations(free, extra)), np.int32)
            forced = np.tile(np.array(self.forced, np.int32), (count, 1))
            parts.append(np.hstack([chosen.reshape(count, extra), forced]))
        return rising(joined(parts))

    def draw(
        self,
        sizes: Int[np.ndarray, " subsets"],
        odds: Float[np.ndarray, "*searches genes"],
        rng: np.random.Generator,
    ) -> Masks:
        """For each search, random subsets of these sizes, or of the nearest that are allowed."""
        luck = rng.standard_exponential((len(sizes), self.genes))
        return self._best(odds[..., None, :] / luck, sizes)

    def repair(self, masks: Masks, rng: np.random.Generator) -> Masks:
        """Put the kept genes in, then add or drop others at random to meet the size limits."""
        if self.forced:
            masks[..., self.forced] = True
        sizes, luck = mask_sizes(masks), rng.random(masks.shape[-2:])
        wrong = ((sizes < self.smallest) | (sizes > self.largest)).nonzero()
        if len(wrong[0]):
            masks[wrong] = self._best(masks[wrong] + luck[wrong[-1]], sizes[wrong])
        return masks

    def _best(self, priority: np.ndarray, sizes: np.ndarray) -> Masks:
        if self.forced:
            priority[..., self.forced] = np.inf
        sizes = np.minimum(np.maximum(sizes, self.smallest), self.largest)
        bar = np.sort(priority, axis=-1)[..., np.arange(len(sizes)), -sizes]
        return priority >= bar[..., None]
