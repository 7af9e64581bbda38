"""What each size is worth, on rows that did not choose its columns.

Each fresh fold has an order of the genes from its own training rows. The head of that order is
scored on the fold's test rows, so no score here owes anything to lucky columns.
"""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxga.search.asking import Ask, Steps
from jaxga.search.hints import Hints
from jaxga.search.space import Space
from jaxga.subsets import Subsets, joined

_SHRINKAGE_FOLDS = 3


class Worth(NamedTuple):
    scores: Float[np.ndarray, " folds"]
    shrinkage: int


def worth_of_sizes(
    limits: Float[np.ndarray, " rungs"], space: Space, hints: Hints, first_fold: int
) -> Steps[dict[float, Worth]]:
    """`first_fold` is the number of the first fresh fold."""
    subsets = [space.heads(hints.fold_paths, limit) for limit in limits.tolist()]
    levels = yield from best_shrinkage(subsets, hints.shrinkages, first_fold, hints.chance)
    # Too much shrinkage now and then leaves a network dead, which a few folds can miss.
    weaker = np.maximum(levels - 1, 0)
    both = yield from _scores(subsets * 2, np.concatenate([levels, weaker]), first_fold)
    own, other = np.split(both, 2)
    back = other.mean(axis=1) > own.mean(axis=1)
    levels, scores = np.where(back, weaker, levels), np.where(back[:, None], other, own)
    return dict(zip(limits.tolist(), map(Worth, scores, levels.tolist()), strict=True))


def best_shrinkage(
    subsets: list[Subsets], levels: int, first_fold: int, chance: float = np.nan
) -> Steps[Int[np.ndarray, " rungs"]]:
    """For each rung's subsets, one a fold: shrinkage rises for as long as that helps, or
    the model does worse than `chance` on every fold."""
    best, rising = np.zeros(len(subsets), int), np.arange(len(subsets))
    for level in range(1, levels):
        few = [subsets[rung][:_SHRINKAGE_FOLDS] for rung in rising for _ in range(2)]
        scores = yield from _scores(few, np.tile([level - 1, level], len(rising)), first_fold)
        gain = scores[1::2] - scores[::2]
        error = gain.std(axis=1) / math.sqrt(max(gain.shape[1] - 1, 1))
        overfits = scores[::2].max(axis=1) < chance
        rising = rising[(gain.mean(axis=1) > error / 4) | overfits]
        best[rising] = level
        if not len(rising):
            break
    return best


def _scores(
    subsets: list[Subsets], levels: np.ndarray, first_fold: int
) -> Steps[Float[np.ndarray, "rungs folds"]]:
    folds = len(subsets[0])
    fold = np.tile(first_fold + np.arange(folds), len(subsets))
    return (yield Ask(joined(subsets), fold, levels.repeat(folds))).reshape(-1, folds)
