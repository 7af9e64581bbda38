"""The rows as points on a common scale, so that no column or outlier dominates a distance."""

import numpy as np
from jaxtyping import Float, Int

from jaxga.resampling.splits import cell_hashes

_MOST_COLUMNS = 96
_MOST_CELLS = 10_000_000
_BLOCK_CELLS = 4_000_000
_TREES, _LEAF = 8, 512
ALL_PAIRS = _TREES * _LEAF
"""Up to this many rows, every pair is compared."""

Points = Float[np.ndarray, "rows columns"]


def sampled_columns(values: Float[np.ndarray, "columns rows"], columns: np.ndarray) -> np.ndarray:
    """Those that stand for all of a wide or tall table. Their cells decide, and not their place."""
    count = int(np.clip(_MOST_CELLS // values.shape[1], 8, _MOST_COLUMNS))
    cells = values[:, :: values.shape[1] // 64 + 1][columns]
    marks = cell_hashes(cells, 0) @ (2 * np.arange(cells.shape[1], dtype=np.uint64) + 1)
    return columns[np.argsort(marks, kind="stable")[:count]]


def normal_scores(values: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    """Standardised. An empty cell is zero."""
    from scipy.special import ndtri

    filled, scores = ~np.isnan(values), np.zeros(len(values), np.float32)
    known = values[filled]
    quantiles = 512 if len(known) < 50_000 else 64  # The time to interpolate grows with them.
    knots, counts = np.unique(known[:: len(known) // quantiles + 1], return_counts=True)
    if len(knots) > 1:
        found = np.interp(known, knots, ndtri((counts.cumsum() - counts / 2) / counts.sum()))
        scores[filled] = (found - found.mean()) / found.std()
    return scores


def points_of(values: Float[np.ndarray, "columns rows"], columns: np.ndarray) -> Points:
    return np.stack([normal_scores(values[at]) for at in columns], axis=1)


def seldom_tie(points: Points) -> np.ndarray:
    """For each column, whether no value fills a quarter of it."""
    rising = np.sort(points[:: len(points) // 4096 + 1], axis=0)
    quarter = max(len(rising) // 4, 1)
    return np.all(rising[quarter:] > rising[:-quarter], axis=0)


def without_common_factors(points: Points) -> Points:
    """Shrink the directions that many columns share, which would drown out the others."""
    variances, directions = np.linalg.eigh(points.T @ points / len(points))
    # The largest variance that independent columns reach, after Marchenko and Pastur.
    edge = (1 + (points.shape[1] / len(points)) ** 0.5) ** 2
    return points @ (directions * np.sqrt(edge / np.maximum(variances, edge)))


def nearest(
    points: Points, rows: Int[np.ndarray, " asked"], count: int
) -> tuple[Int[np.ndarray, "asked count"], Float[np.ndarray, "asked count"]]:
    """The other rows that lie nearest to each of these, nearest first, and their distances."""
    count, squares = min(count, len(points) - 1), np.einsum("rc,rc->r", points, points)
    found, distances = [], []
    for some in np.array_split(rows, min(len(rows) * len(points) // _BLOCK_CELLS + 1, len(rows))):
        apart = (-2 * points[some]) @ points.T
        apart += squares
        apart[np.arange(len(some)), some] = np.inf
        near = np.argpartition(apart, count - 1, axis=1)[:, :count]
        near = np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(axis=1), 1)
        found.append(near)
        distances.append(np.take_along_axis(apart, near, 1) + squares[some, None])
    return np.concatenate(found), np.sqrt(np.maximum(np.concatenate(distances), 0))


def neighbourhoods(points: Points, rng: np.random.Generator) -> list[Int[np.ndarray, " rows"]]:
    """Sets of nearby rows, each small enough to compare all its pairs.

    A tall table is halved again and again along random directions. Any such cut parts some
    neighbours, so there are several trees of cuts, and each row is in as many sets.
    """
    if len(points) <= ALL_PAIRS:
        return [np.arange(len(points))]
    parts, found = [np.arange(len(points))] * _TREES, []
    while parts:
        if len(rows := parts.pop()) <= _LEAF:
            found.append(rows)
        else:
            along = points[rows] @ rng.standard_normal(points.shape[1], np.float32)
            parts += np.array_split(rows[np.argsort(along)], 2)
    return found
