"""jaxga's own strategy: seeded by the rankings, kept small, and settled on fresh folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from jaxga.search import operators
from jaxga.search.archive import LEADERS, Rules
from jaxga.search.hints import Hints
from jaxga.search.operators import Odds, Populations
from jaxga.search.space import Space
from jaxga.search.strategy import Strategy
from jaxga.subsets import to_masks

LARGEST_NEWCOMER = 16


@dataclass(frozen=True)
class GuidedSearch(Strategy):
    rules: ClassVar[Rules] = Rules(gene_cost=0.15, hopeless=3.0)
    takes_hints: ClassVar[bool] = True

    @property
    def elites(self) -> int:
        return min(max(self.population // 8, 1), LEADERS)

    @property
    def entrants(self) -> int:
        return 3

    def first(self, space: Space, hints: Sequence[Hints], rng: np.random.Generator) -> Populations:
        masks = _newcomers(self.population, space, np.array([each.odds for each in hints]), rng)
        for population, each in zip(masks, hints, strict=True):
            seeds = each.seeds[: self.population * 2 // 3]
            population[: len(seeds)] = to_masks(seeds, space.genes)
        return masks

    def mutate(self, children: Populations, odds: Odds, rng: np.random.Generator) -> Populations:
        return operators.add_and_drop(children, odds, rng)

    def immigrants(self, space: Space, odds: Odds, rng: np.random.Generator) -> Populations:
        """A fifth of each generation. They find columns that only matter together."""
        return _newcomers(self.population // 5, space, odds, rng)


def _newcomers(count: int, space: Space, odds: Odds, rng: np.random.Generator) -> Populations:
    largest = min(LARGEST_NEWCOMER, max(space.genes * 2 // 3, 2))
    return space.draw(2 + (rng.random(count) * (largest - 1)).astype(int), odds, rng)
