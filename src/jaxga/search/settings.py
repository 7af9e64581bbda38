"""How a search proceeds, and what it is told about the columns beforehand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxga.subsets import Subset

MOST_TO_ENUMERATE = 1023
"""About what a default genetic search scores, so enumerating this many is no dearer."""


@dataclass(frozen=True)
class SearchSettings:
    exhaustive: bool = False
    population: int = 48
    generations: int | None = None
    """None runs until the search stalls."""
    selection: str = "tournament"
    tournament_share: float | None = None
    """The share of the population in a tournament. None is three entrants."""
    crossover_rate: float = 0.9
    mutation_rate: float | None = None
    """The chance that each bit flips. None adds and drops a few genes instead."""
    patience: int = 8
    most_generations: int = 40
    plain: bool = False
    """The paper's search: coin tosses to start, one elite, and the top score wins. It has no
    hints, no immigrants, no early drops, no size penalty and no finals."""


@dataclass(frozen=True)
class Hints:
    """Advice from the rankings. It bends the odds, and never shuts a gene out."""

    odds: Float[np.ndarray, " genes"]
    """The chance of each gene being the next one drawn."""
    seeds: Sequence[Subset] = ()
    """Subsets worth trying first."""
    reserve: Sequence[Sequence[int]] = ()
    """Genes with evidence of signal, strongest first. Each entry is a gene and its near copies."""
    chance: float = 0.0
    """The score of a model with no columns."""

    @classmethod
    def none(cls, genes: int) -> "Hints":
        return cls(np.full(genes, 1 / genes))
