"""Columns that name rows, or groups of rows, and measure nothing."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxga.resampling.dependence.profile import CLEAR, Units, codes_of, normal_scores

FEWEST_LEVELS = 10
"""A column with fewer is taken for a category, however alike its rows are."""
_PAIRS_A_LEVEL = 6
_MOST_PAIRS = 1000

Column = Float[np.ndarray, " rows"]


def whole_columns(values: Float[np.ndarray, "columns rows"]) -> np.ndarray:
    """Those that may hold whole numbers of many levels, judged by their first rows and range."""
    head = values[:, :64]
    whole = np.flatnonzero(~(head > np.floor(head)).any(axis=1))
    sample = values[whole, :: values.shape[1] // 1024 + 1]
    return whole[
        np.fmax.reduce(sample, axis=1) - np.fmin.reduce(sample, axis=1) >= FEWEST_LEVELS - 1
    ]


def is_counter(column: Column) -> bool:
    """Whether these are whole numbers that never repeat, and lie too evenly for measurements."""
    known = np.sort(column[~np.isnan(column)])
    steps = np.diff(known)
    if len(steps) < 29 or (steps == 0).mean() > 0.02 or (known % 1).any():
        return False
    # Measurements this close would tie half as often as they lie one step apart.
    smallest = np.gcd.reduce(steps.clip(max=2**53).astype(np.int64))
    crowded = (steps == smallest).sum() >= 25 + 20 * (steps == 0).sum()
    return bool(crowded or np.quantile(steps, 0.25) >= 0.4 * np.quantile(steps, 0.9))


class Likeness(NamedTuple):
    share: float
    """In the median column, how much of the variance the rows of a level have in common."""
    clear: bool


def likeness(
    column: Column, points: np.ndarray, units: Units, ordered: bool, rng: np.random.Generator
) -> Likeness:
    """Whether the rows of one level are more alike than those of neighbouring levels.

    A measurement's neighbouring values have similar rows too. An id's have not. Levels that are
    not `ordered` have no neighbours, and are compared with any other.
    """
    rows = rng.permutation(np.unique(units, return_index=True)[1])
    rows = rows[~np.isnan(column[rows])]
    rows = rows[np.argsort(column[rows], kind="stable")]
    _, starts, sizes = np.unique(column[rows], return_index=True, return_counts=True)
    level = np.arange(len(sizes)).repeat(sizes)
    place = np.arange(len(rows)) - starts[level]
    at = np.flatnonzero((place > 0) & (place <= _PAIRS_A_LEVEL))
    if (sizes > 1).sum() < FEWEST_LEVELS or (sizes[level] > 1).mean() < 0.5 or not points.shape[1]:
        return Likeness(0.0, False)
    at = at[:: len(at) // _MOST_PAIRS + 1]
    other = np.where(level[at] > 0, level[at] - 1, 1)
    beside = starts[other] + place[at] % sizes[other]
    same, near, far = (
        (points[rows[at]] - points[partners]) ** 2
        for partners in (rows[at - 1], rows[beside], rng.choice(rows, len(at)))
    )
    near = near if ordered else far
    gain = (near - same).mean(axis=1)
    clear = gain.mean() * np.sqrt(len(gain)) > CLEAR * gain.std() and near.mean() > 0.6 * far.mean()
    share = np.median(1 - same.mean(axis=0) / np.maximum(near.mean(axis=0), 1e-6))
    return Likeness(float(share), bool(clear))


def fixes_target(column: Column, target: np.ndarray, classes: int, ordered: bool) -> bool:
    """Whether many levels each have nearly one target, and not as a measurement with thresholds."""
    known = ~np.isnan(column)
    codes, target = codes_of(column[known]), target[known]
    sizes = np.bincount(codes)
    repeats, ordered = len(codes) - len(sizes), ordered and bool(np.diff(sizes).any())
    if (
        len(sizes) < max(FEWEST_LEVELS, 2 * classes)
        or repeats < len(codes) / 3
        or not np.ptp(target)
    ):
        return False
    if classes:
        chance = np.sum((np.bincount(target) / len(target)) ** 2)
        pairs, counts = np.unique(codes * classes + target, return_counts=True)
        within = np.sum(counts * (1 - counts / sizes[pairs // classes])) / repeats / (1 - chance)
        commonest = np.zeros(len(sizes), int)
        order = np.argsort(counts, kind="stable")
        commonest[pairs[order] // classes] = pairs[order] % classes
        erratic = np.count_nonzero(np.diff(commonest)) / (len(sizes) - 1) / (1 - chance)
        return bool(within <= 0.1 and chance**repeats < 1e-5 and (erratic > 0.4 or not ordered))
    target = normal_scores(target)
    means = np.bincount(codes, target) / sizes
    within = np.sum((target - means[codes]) ** 2) / repeats / target.var()
    return bool(within <= 0.1 and np.mean(np.diff(means) ** 2) > 0.8 * means.var() * ordered)
