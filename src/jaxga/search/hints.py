"""Advice for a search. It bends the odds, and never shuts a gene out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from jaxtyping import Float, Int

from jaxga.subsets import Subsets, subsets_of

BLIND_SHARE = 0.3
"""The share of draws that ignore the rankings."""
SEED_SIZES = (1, 2, 4, 8, 16, 3, 6, 12, 24, 32)


@dataclass(frozen=True)
class Hints:
    odds: Float[np.ndarray, " genes"]
    """The chance of each gene being the next one drawn."""
    seeds: Subsets
    """Subsets worth trying first."""
    evident: Sequence[Sequence[int]] = ()
    """Genes with evidence of signal, strongest first. Each entry is a gene and its near copies."""
    chance: float = 0.0
    """The score of a model with no columns."""

    @classmethod
    def none(cls, genes: int) -> "Hints":
        return cls(np.full(genes, 1 / genes), subsets_of([]))

    @classmethod
    def of(
        cls,
        orders: Sequence[Int[np.ndarray, " genes"]],
        leads: Subsets,
        evident: Sequence[Sequence[int]],
        chance: float,
    ) -> "Hints":
        """From rankings of the genes, best first, and subsets that stood out together."""
        families = [[frozenset(lead[lead >= 0].tolist()) for lead in leads]]
        families += [[frozenset(order[:size].tolist()) for size in SEED_SIZES] for order in orders]
        seeds = dict.fromkeys(seed for seed in chain(*zip_longest(*families)) if seed)
        favour = np.sum([(np.argsort(order) + 8.0) ** -1.5 for order in orders], axis=0)
        odds = BLIND_SHARE / len(favour) + (1 - BLIND_SHARE) * favour / favour.sum()
        return cls(odds, subsets_of(seeds), evident, chance)
