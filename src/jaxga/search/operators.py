"""Selection, crossover and mutation, each for the populations of several searches at once.

The searches share every random number, and how many are drawn depends on the settings alone. A
search thus takes the same course whichever others are bred beside it.
"""

from functools import lru_cache

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxga.subsets import mask_sizes

Populations = Bool[np.ndarray, "searches individuals features"]
Fitness = Float[np.ndarray, "searches individuals"]
"""Higher is better. A failed subset has minus infinity."""
Chances = Float[np.ndarray, "searches features"]
Picks = Int[np.ndarray, "searches count"]


def proportional(fitness: Fitness, count: int, rng: np.random.Generator) -> Picks:
    """Pick by share of fitness above the worst, so that zero and negative scores work too."""
    draws, picks = rng.random(count), []
    for row in fitness:
        sound = np.isfinite(row)
        share = np.where(sound, row - row.min(where=sound, initial=np.finfo(float).max), 0.0)
        if not share.any():
            share = sound * 1.0 if sound.any() else np.ones(len(row))
        picks.append(_draw(share.cumsum(), draws))
    return np.array(picks)


def tournament(fitness: Fitness, count: int, entrants: int, rng: np.random.Generator) -> Picks:
    """Pick the best of `entrants` distinct individuals, by drawing the winner's rank directly."""
    size = fitness.shape[1]
    shuffled = rng.permutation(size)  # so that ties fall at random
    order = (-fitness.take(shuffled, axis=1)).argsort(axis=1, kind="stable")
    ranks = _draw(_winning_ranks(size, min(entrants, size)), rng.random(count))
    return shuffled.take(order.take(ranks, axis=1))


@lru_cache(maxsize=16)
def _winning_ranks(population: int, entrants: int) -> np.ndarray:
    """The chance that the winner's rank is at most 0, 1, 2 and so on."""
    left = np.arange(population, 0, -1)
    return 1 - np.cumprod(np.maximum(left - entrants, 0) / left)


def _draw(cumulative: np.ndarray, draws: np.ndarray) -> np.ndarray:
    return cumulative.searchsorted(draws * cumulative[-1], side="right")


def picked(masks: Populations, picks: Picks) -> Populations:
    searches, size, features = masks.shape
    return masks.reshape(-1, features).take(picks + size * np.arange(searches)[:, None], axis=0)


def uniform_crossover(
    first: Populations, second: Populations, rate: float, rng: np.random.Generator
) -> Populations:
    """With chance `rate`, a child takes each feature from either parent, else from the first."""
    crossed = rng.random((first.shape[1], 1)) < rate
    swapped = rng.random(first.shape[1:], np.float32) < np.float32(0.5) * crossed
    return first ^ ((first ^ second) & swapped)


def flip_bits(masks: Populations, rate: float, rng: np.random.Generator) -> Populations:
    return masks ^ (rng.random(masks.shape[1:], np.float32) < rate)


def add_and_drop(masks: Populations, chances: Chances, rng: np.random.Generator) -> Populations:
    """Drop about one feature and add about one, or one in fifteen of a large subset.

    Flipping bits would instead pull every subset towards half of a wide table.
    """
    sizes = np.maximum(mask_sizes(masks), 1).astype(np.float32)[..., None]
    changes = np.maximum(sizes / 15, 0.8)
    draws = rng.random(masks.shape[1:], np.float32) / changes
    return (masks & (draws * sizes >= 1)) | (~masks & (draws < chances[:, None]))
