"""Advice for a search. It bends the odds, and never shuts a gene out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
from jaxtyping import Float, Int

from jaxga.search.ladder import WIDE, ladder
from jaxga.search.space import Space
from jaxga.subsets import Subsets, subsets_of

BLIND_SHARE = 0.3
"""The share of draws that ignore the rankings."""
SEED_SIZES = (2, 4, 8, 16)


@dataclass(frozen=True)
class Hints:
    odds: Float[np.ndarray, " genes"]
    """The chance of each gene being the next one drawn."""
    seeds: Subsets
    """Subsets worth trying first."""
    path: Int[np.ndarray, " genes"]
    """An order of the genes, the kept ones first, whose head is a good subset at any size."""
    fold_paths: Int[np.ndarray, "fresh_folds genes"]
    """Likewise, but each from the training rows of one fresh fold alone."""
    chance: float = 0.0
    """The score of a model with no columns, on the fresh folds."""
    pass_folds: int = 1
    """How many fresh folds make one pass over the rows."""
    shrinkages: int = 1
    """How many levels of shrinkage the model has."""

    @classmethod
    def none(cls, space: Space) -> "Hints":
        odds = np.full(space.genes, 1 / space.genes)
        return cls(odds, subsets_of([]), space.by_cost, np.zeros((0, space.genes), int))


def odds_of(orders: Sequence[Int[np.ndarray, " genes"]]) -> Float[np.ndarray, " genes"]:
    favour = np.sum([(np.argsort(order) + 8.0) ** -1.5 for order in orders], axis=0)
    return BLIND_SHARE / len(favour) + (1 - BLIND_SHARE) * favour / favour.sum()


def seeds_of(
    space: Space, path: np.ndarray, orders: Sequence[np.ndarray], leads: Sequence[Subsets]
) -> Subsets:
    """In turn: subsets that stood out together, the path's heads, and those of other rankings."""
    heads = [space.heads(path[None], limit)[0] for limit in ladder(space).tolist()]
    heads = heads[:1] + [head for head in heads[1:] if len(head) <= WIDE]
    families = [*map(list, leads), heads[::2], heads[1::2]]
    families += [[order[:size] for size in SEED_SIZES] for order in orders]
    taken = [seed[seed >= 0] for seed in chain(*zip_longest(*families)) if seed is not None]
    return subsets_of(dict.fromkeys(frozenset(seed.tolist()) for seed in taken))
