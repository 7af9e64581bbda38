"""jaxga's own strategy: it starts from a prior, and keeps its subsets small."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from jaxga.search import operators
from jaxga.search.archive import LEADERS, Rules
from jaxga.search.operators import Chances, Populations
from jaxga.search.prior import SMALL, Prior
from jaxga.search.space import Space
from jaxga.search.strategy import Strategy
from jaxga.subsets import to_masks


@dataclass(frozen=True)
class GuidedSearch(Strategy):
    rules: ClassVar[Rules] = Rules(size_penalty=0.15, hopeless=3.0)
    eliminates: ClassVar[bool] = True

    @property
    def elites(self) -> int:
        return min(max(self.population // 8, 1), LEADERS)

    @property
    def entrants(self) -> int:
        return 3

    def first(self, space: Space, priors: Sequence[Prior], rng: np.random.Generator) -> Populations:
        masks = _newcomers(self.population, space, np.array([each.chances for each in priors]), rng)
        for population, each in zip(masks, priors, strict=True):
            initial = each.initial[: self.population]
            population[: len(initial)] = to_masks(initial, space.features)
        return masks

    def mutate(
        self, children: Populations, chances: Chances, rng: np.random.Generator
    ) -> Populations:
        return operators.add_and_drop(children, chances, rng)

    def immigrants(self, space: Space, chances: Chances, rng: np.random.Generator) -> Populations:
        """A fifth of each generation. They find columns that only matter together."""
        return _newcomers(self.population // 5, space, chances, rng)


def _newcomers(count: int, space: Space, chances: Chances, rng: np.random.Generator) -> Populations:
    largest = min(SMALL, max(space.features * 2 // 3, 2))
    return space.draw(2 + (rng.random(count) * (largest - 1)).astype(int), chances, rng)
