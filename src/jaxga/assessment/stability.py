"""Stability selection on complementary halves, after Shah and Samworth (2013).

A column is *confirmed* if enough halves chose it. The bar is set so that few of the confirmed
columns are expected to be ones that a half chooses no more often than the average column.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import Rows, draw_holdout, require_units
from jaxga.subsets import subsets_of, to_masks
from jaxga.tables.dataset import Dataset

MOST_FALSE = 1.0
"""The bar is the lowest at which the bound on false columns is no more than this."""
LOWEST_BAR = 0.4
"""Below this, the neighbours of true columns start to pass, which the bound does not count."""
_STRETCHES = 20
"""A series is cut into this many stretches of time, which are dealt out as groups are."""


@dataclass(frozen=True)
class Stability:
    index: float
    """Nogueira, Sechidis and Brown's: 1 if every half chose the same, and 0 for random choices."""
    frequency: dict[str, float]
    """For each column that was ever chosen, the share of halves that chose it."""
    confirmed: list[str]
    expected_false: float
    """A bound on how many of the confirmed columns are expected to be false."""
    threshold: float
    """The frequency that confirms a column."""
    halves: int


def halves_of(dataset: Dataset, pairs: int, seed: int) -> list[Rows]:
    """Each pair shares the independent units out between its two halves."""
    rows = dataset.usable_rows
    if dataset.order is not None:
        moments = np.unique_inverse(dataset.order)[1]
        stretches = moments * _STRETCHES // (moments[rows].max() + 1)
        groups = stretches if dataset.groups is None else dataset.groups
        dataset = replace(dataset, order=None, groups=groups)
    require_units(dataset, rows, 4)
    splits = (draw_holdout(dataset, rows, 0.5, stream(seed, "halves", n)) for n in range(pairs))
    return [half for split in splits for half in split]


def trimmed(chosen: Sequence[Sequence[int]], features: int) -> list[Sequence[int]]:
    """Each half's features, best first, up to the usual number or the root of all there are.

    The bound grows with the square of the mean size, so one half that took most would undo it.
    """
    most = math.ceil(max(math.sqrt(features), float(np.median([len(own) for own in chosen]))))
    return [own[:most] for own in chosen]


def stability_of(
    dataset: Dataset, chosen: Sequence[Sequence[int]], kept: Sequence[int] = ()
) -> Stability:
    """`chosen` has each half's features. The `kept` ones are no evidence, and do not count."""
    halves, counts = len(chosen), to_masks(subsets_of(chosen), dataset.feature_count).sum(axis=0)
    free = np.delete(counts, kept) / halves
    share = float(free.mean()) if len(free) else 0.0

    def bound(count: int) -> float:
        return len(free) * false_rate(share, count, halves // 2)

    bars = range(math.ceil(LOWEST_BAR * halves), halves + 1)
    bar = bars.start + bisect_left(bars, True, key=lambda count: bound(count) <= MOST_FALSE)
    bar = min(bar, halves)
    often = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    confirmed = [feature for feature in often if counts[feature] >= bar and feature not in kept]
    return Stability(
        index=stability_index(free, halves),
        frequency={name: int(counts[g]) / halves for g in often for name in dataset.names_of([g])},
        confirmed=[name for feature in confirmed for name in dataset.names_of([feature])],
        expected_false=bound(bar),
        threshold=bar / halves,
        halves=halves,
    )


def stability_index(frequency: np.ndarray, selections: int) -> float:
    """One less the columns' variance between selections, over that of random selections."""
    if not len(frequency) or not (by_chance := frequency.mean() * (1 - frequency.mean())):
        return 1.0
    variance = (frequency * (1 - frequency)).mean() * selections / (selections - 1)
    return float(1 - variance / by_chance)


def false_rate(share: float, count: int, pairs: int) -> float:
    """The most chance that `count` halves choose a column that each picks with chance `share`.

    It takes the number of pairs that choose it twice to be -1/2-concave, and the number of halves
    that choose it to be -1/4-concave.
    """
    return min(_tail(share**2, count - pairs, pairs, -2), _tail(share, count, 2 * pairs, -4))


def _tail(share: float, least: int, trials: int, power: int) -> float:
    """The most that P(X >= least) can be, where X is from 0 to `trials` with at most this `share`
    of them as its mean, and its probabilities to the 1 / `power` are convex.

    The worst case has P(i) in proportion to (a + i) ** power up to some k, and a rest at k + 1.
    """
    mean = share * trials
    if least <= math.ceil(2 * mean) or least <= 0:  # Markov's inequality is all that is left.
        return min(mean / least, 1.0) if least > 0 else 1.0
    values, worst = np.arange(trials + 1), 0.0
    shape = (np.geomspace(1e-6, 1e4, 4000)[:, None] + values) ** float(power)
    mass, moment = shape.cumsum(axis=1), (shape * values).cumsum(axis=1)
    for k in range(least - 1, trials):
        rest = (mean * mass[:, k] - moment[:, k]) / (k + 1 - mean)
        # The rest is what brings the mean up to its limit, as far as the curve can go on.
        rest = np.minimum(rest, shape[:, k + 1])
        tail = (mass[:, k] - mass[:, least - 1] + rest) / (mass[:, k] + rest)
        worst = max(worst, tail[rest >= 0].max(initial=0))
    return float(worst)
