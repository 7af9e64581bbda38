"""Rows that repeat, exactly or nearly, wherever they stand in the table."""

import numpy as np
from jaxtyping import Float

from jaxga.resampling.dependence.points import (
    Points,
    nearest,
    neighbourhoods,
    seldom_tie,
    without_common_factors,
)
from jaxga.resampling.dependence.units import Units, codes_of, linked
from jaxga.resampling.splits import cell_hashes

_NEIGHBOURS = 40
"""Larger clusters are taken for the shape of the data, and not for replicates."""
_PROBES = 128
_GAP = 0.8
"""A row's replicates lie within this share of the distance to its next neighbour."""
_FEWEST_WITH_GAP = 0.15


def exact_copies(values: Float[np.ndarray, "columns rows"], columns: np.ndarray) -> Units | None:
    """Equal rows, if there are far more than the columns' levels give by chance."""
    rows = values.shape[1]
    marks = np.zeros(rows, np.uint64)
    for done, column in enumerate(columns.tolist(), 1):
        marks += cell_hashes(values[column], column)
        if done & (done - 1) == 0 and not _pairs(marks):
            return None  # most tables end here, after a few columns
    if rows - len(np.unique(marks)) < max(rows / 200, 3):
        return None
    equal, sample = _pairs(marks), columns[:: len(columns) // 128 + 1].tolist()
    ties = np.array([_pairs(cell_hashes(values[c], c)) for c in sample]) / (rows * (rows - 1) / 2)
    nearly = sum(_pairs(marks - cell_hashes(values[c], c)) - equal for c in sample)
    by_chance = rows * (rows - 1) / 2 * ties.prod()
    # Columns that go together repeat more often, but then so do rows that differ in one cell.
    if by_chance > rows / 4 or nearly > 1.5 * by_chance * (1 / ties - 1).sum():
        by_chance = max(by_chance, nearly)
    return codes_of(marks) if equal > 2 * by_chance + 5 * by_chance**0.5 else None


def _pairs(marks: np.ndarray) -> int:
    counts = np.unique(marks, return_counts=True)[1]
    return int(counts @ (counts - 1)) // 2


def near_copies(points: Points, units: Units, rng: np.random.Generator) -> Units | None:
    """Small, tight clusters of the units: after a row's few nearest neighbours comes a wide gap.

    A few columns with levels would make such clusters by chance, so they are left aside.
    """
    continuous = seldom_tie(points)
    points = points[np.unique(units, return_index=True)[1]]
    if (~continuous).sum() < 30 or continuous.sum() >= 10:
        points = points[:, continuous]
    if points.shape[1] < 3 or len(points) < 24:
        return None
    points = without_common_factors(points)
    if not (gap := _gap(points, rng)):
        return None
    radius, most = gap
    first, second, distance = _nearest_pairs(points, most, rng)
    mutual = np.isin(first * len(points) + second, second * len(points) + first)
    # Where clusters crowd, they chain into one. A smaller radius parts them again.
    while True:
        close = mutual & (distance < radius)
        clusters = linked(np.arange(len(points)), first[close], second[close])
        if (sizes := np.bincount(clusters)).max() <= 4 * (most + 1):
            break
        radius = 0.9 * distance[close].max()
    # Where most rows have replicates, a stray one is likelier a loose replicate than alone.
    if (sizes[clusters] > 1).mean() > 0.5:
        stray = sizes[clusters[first]] < np.median(sizes[clusters]) / 2 + 0.5
        stray &= (clusters[first] != clusters[second]) & (distance < 1.5 * gap[0])
        joins = np.flatnonzero(stray)[np.argsort(distance[stray], kind="stable")]
        joins = joins[np.unique(clusters[first[joins]], return_index=True)[1]]
        clusters = linked(clusters, first[joins], second[joins])
    return clusters[units]


def runs_of_copies(points: Points) -> Units | None:
    """Replicates that follow one another in the table, which shows looser ones than a gap does.

    A run ends at a long step. Unlike those of a drifting series, the rows on its two sides are then
    as far apart as any two.
    """
    steps = (np.diff(points, axis=0) ** 2).mean(axis=1) / (2 * points.var(axis=0).mean() or 1)
    ends = steps > (np.quantile(steps, 0.25) + 1) / 2
    if np.quantile(steps, 0.25) > 0.5 or not ends.any() or steps[ends].mean() < _GAP:
        return None
    return np.r_[0, ends.cumsum()]


def _gap(points: np.ndarray, rng: np.random.Generator) -> tuple[float, int] | None:
    """If enough rows have a gap: a distance inside it, and how many neighbours come before it."""
    count = min(_NEIGHBOURS, len(points) // 4)
    probes = rng.permutation(len(points))[:_PROBES]
    distance = np.maximum(nearest(points, probes, count)[1], 0.01)
    steps = np.log(distance[:, 1:] / distance[:, :-1])
    # Among independent rows, the k-th step times k is exponential. The dimension sets its mean.
    scaled = steps * np.arange(1.0, count)
    scaled /= max(np.quantile(scaled, 0.75) / np.log(4), 0.5 / points.shape[1])
    scaled[steps < -np.log(_GAP)] = 0
    # A third of the rows with a gap after the same number of neighbours; or fewer with a wider one.
    shared = (scaled > 3).mean(axis=0) > 1 / 3
    gaps = np.where(scaled > np.where(shared, 2, 7), steps, 0)
    (gapped,) = np.nonzero(gaps.any(axis=1))
    if len(gapped) < max(_FEWEST_WITH_GAP * len(probes), 10):
        return None
    before = gaps[gapped].argmax(axis=1)
    middles = np.sqrt(distance[gapped, before] * distance[gapped, before + 1])
    return float(np.quantile(middles, 0.8)), int(np.quantile(before, 0.9, method="higher")) + 1


def _nearest_pairs(points: Points, most: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Each row, each of its `most` nearest, and their distance."""
    found = []
    for rows in neighbourhoods(points, rng):
        near, distance = nearest(points[rows], np.arange(len(rows)), most)
        found.append((rows.repeat(near.shape[1]), rows[near].ravel(), distance.ravel()))
    first, second, distance = map(np.concatenate, zip(*found, strict=True))
    once = np.unique(first * len(points) + second, return_index=True)[1]
    order = once[np.lexsort((distance[once], first[once]))]
    near = order[np.arange(len(order)) - first[order].searchsorted(first[order]) < most]
    return first[near], second[near], distance[near]
