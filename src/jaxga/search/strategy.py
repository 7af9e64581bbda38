"""A search's settings, and the steps in which one genetic algorithm differs from another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from jaxga.search.archive import Rules
from jaxga.search.operators import Chances, Populations
from jaxga.search.prior import Prior
from jaxga.search.space import Space

MOST_TO_ENUMERATE = 1023
"""Several times what a default genetic search scores, but sure to find what has no gradient to
follow, such as a parity of five columns among ten."""


@dataclass(frozen=True)
class Strategy(ABC):
    exhaustive: bool = False
    population: int = 48
    generations: int | None = None
    """None runs until the search stalls."""
    selection: str = "tournament"
    crossover_rate: float = 0.9
    mutation_rate: float | None = None
    """The chance that each bit flips. None leaves mutation to `mutate`."""
    tolerance: float | None = None
    """How far below the best size's score a smaller size may be. None follows the scores' noise."""
    patience: int = 4
    most_generations: int = 16

    rules: ClassVar[Rules]
    eliminates: ClassVar[bool]
    """Whether an elimination comes first, and chooses the size. If not, the top score wins."""

    @property
    @abstractmethod
    def elites(self) -> int:
        """How many of the best so far join each generation."""

    @property
    @abstractmethod
    def entrants(self) -> int:
        """Of a tournament."""

    @abstractmethod
    def first(
        self, space: Space, priors: Sequence[Prior], rng: np.random.Generator
    ) -> Populations: ...

    @abstractmethod
    def mutate(
        self, children: Populations, chances: Chances, rng: np.random.Generator
    ) -> Populations: ...

    @abstractmethod
    def immigrants(
        self, space: Space, chances: Chances, rng: np.random.Generator
    ) -> Populations: ...
