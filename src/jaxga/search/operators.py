"""Selection, crossover and mutation, each for a whole population at once."""

from functools import lru_cache

import numpy as np
from jaxtyping import Float, Int

from jaxga.search.space import Masks

Merit = Float[np.ndarray, " population"]
"""Higher is better. A failed subset has minus infinity."""
Picks = Int[np.ndarray, " count"]


def proportional(merit: Merit, count: int, rng: np.random.Generator) -> Picks:
    """Pick by share of merit above the worst, so that zero and negative scores work too."""
    sound = np.isfinite(merit)
    share = np.where(sound, merit - merit.min(where=sound, initial=np.finfo(float).max), 0.0)
    if not share.any():
        share = sound * 1.0 if sound.any() else np.ones(len(merit))
    return _draw(share.cumsum(), count, rng)


def tournament(merit: Merit, count: int, entrants: int, rng: np.random.Generator) -> Picks:
    """Pick the best of `entrants` distinct individuals, by drawing the winner's rank directly."""
    order = np.lexsort((rng.random(len(merit)), -merit))
    return order[_draw(_winning_ranks(len(merit), min(entrants, len(merit))), count, rng)]


@lru_cache(maxsize=16)
def _winning_ranks(population: int, entrants: int) -> np.ndarray:
    """The chance that the winner's rank is at most 0, 1, 2 and so on."""
    left = np.arange(population, 0, -1)
    return 1 - np.cumprod(np.maximum(left - entrants, 0) / left)


def _draw(cumulative: np.ndarray, count: int, rng: np.random.Generator) -> Picks:
    return cumulative.searchsorted(rng.random(count) * cumulative[-1], side="right")


def uniform_crossover(first: Masks, second: Masks, rate: float, rng: np.random.Generator) -> Masks:
    """With chance `rate`, a child takes each gene from either parent; else it copies the first."""
    children = first.copy()
    crossed = rng.random(len(first)) < rate
    differing = np.flatnonzero((first != second) & crossed[:, None])
    children.ravel()[differing[rng.random(len(differing)) < 0.5]] ^= True
    return children


def flip_bits(masks: Masks, rate: float, rng: np.random.Generator) -> Masks:
    return masks ^ (rng.random(masks.shape, np.float32) < rate)


def add_and_drop(
    masks: Masks, odds: Float[np.ndarray, " genes"], rng: np.random.Generator
) -> Masks:
    """Drop about one gene and add about one, or one in fifteen of a large subset.

    Flipping bits would instead pull every subset towards half of a wide table.
    """
    count, genes = masks.shape
    children, chosen = masks.copy(), np.flatnonzero(masks)
    owners = chosen // genes
    sizes = np.bincount(owners, minlength=count)
    changes = np.maximum(sizes / 15, 0.8)
    children.ravel()[chosen[rng.random(len(chosen)) * sizes[owners] < changes[owners]]] = False
    adders = np.repeat(np.arange(count), rng.poisson(changes))
    children[adders, _draw(odds.cumsum(), len(adders), rng)] = True
    return children
