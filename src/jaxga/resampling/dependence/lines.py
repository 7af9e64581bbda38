"""Rows that lie on the straight line between two others of their class."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool

from jaxga.resampling.dependence.points import (
    Points,
    nearest,
    neighbourhoods,
    sampled_columns,
    without_common_factors,
)
from jaxga.resampling.dependence.stretches import WANDERS, autocorrelation
from jaxga.resampling.splits import Rows
from jaxga.tables.dataset import Dataset

LEAST_SHARE = 0.1
"""Of a class. Fewer rows that seem made up are taken for chance."""
_PROBES = 32
_STRAIGHT, _EXACT = 1e-3, 1e-6
"""A row lies between two others if the cosine of the angle at it is within the first of -1.
Columns that follow from one another make that common, so a class is suspected by the second."""
_FEWEST_COLUMNS = 4
"""In fewer, three rows often lie on a line by chance."""
_SEARCHED_CELLS = 500_000

Marked = tuple[Rows, Bool[np.ndarray, " rows"]]
"""The rows of a class, and which of them seem made up."""


def on_lines(dataset: Dataset, classes: list[Rows]) -> Iterator[Marked]:
    rng = np.random.default_rng(0)
    probed = [_probed_bends(dataset, own, rng) for own in classes]
    if all((bends < _STRAIGHT).mean() > LEAST_SHARE for bends in probed):
        return  # The data is smooth.
    for own, bends in zip(classes, probed, strict=True):
        if (bends < _EXACT).mean() <= LEAST_SHARE:
            continue
        points, real = _points(dataset, _fractional_columns(dataset, own), own), np.arange(len(own))
        # With the nearest made-up rows gone, the further ends of their lines come into view.
        while len(made := _all_between(points[real], rng)):
            real = np.delete(real, made)
        copies = np.unique(points, axis=0, return_inverse=True)[1].ravel()
        yield own, ~np.isin(copies, copies[real])


def _fractional_columns(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Those whose cells seldom repeat. Whole numbers may have been rounded off the line."""
    sample = dataset.values[:, rows[:: len(rows) // 1024 + 1]]
    columns = np.flatnonzero((sample > np.floor(sample)).any(axis=1))
    distinct = (np.diff(np.sort(sample[columns], axis=1), axis=1) > 0).mean(axis=1) > 0.7
    sample = sample[columns := sampled_columns(dataset.values, columns[distinct])[:16]]
    # Columns that are often equal, as censored times are, put real rows on a line.
    return columns[~np.triu((sample[:, None] == sample).mean(axis=2) > LEAST_SHARE, 1).any(axis=0)]


def _points(dataset: Dataset, columns: np.ndarray, rows: np.ndarray) -> Points:
    """Scaled in a way that keeps lines straight."""
    cells = dataset.values[np.ix_(columns, rows)].T
    cells = np.nan_to_num(cells - np.nan_to_num(cells[0]))
    cells /= np.maximum(np.abs(cells).max(axis=0), 1e-300)
    return without_common_factors(
        (cells - cells.mean(axis=0)) / np.maximum(cells.std(axis=0), 1e-9)
    )


def _probed_bends(dataset: Dataset, rows: Rows, rng: np.random.Generator) -> np.ndarray:
    """Of a few of these rows. A right angle stands for them where lines would prove nothing."""
    if len(rows) <= 8 or len(columns := _fractional_columns(dataset, rows)) < _FEWEST_COLUMNS:
        return np.ones(1)
    points = _points(dataset, columns, rows[-_SEARCHED_CELLS // len(columns) :])
    # The rows of a smooth series lie between their predecessors and successors.
    if autocorrelation(points) >= WANDERS:
        return np.ones(1)
    return _bends(points, rng.permutation(len(points))[:_PROBES])


def _all_between(points: Points, rng: np.random.Generator) -> np.ndarray:
    found = [
        some[_bends(points[rows], places) < _STRAIGHT]
        for rows in neighbourhoods(points, rng)
        for places in np.array_split(np.arange(len(rows)), len(rows) // 512 + 1)
        if len(some := rows[places]) > 2
    ]
    return np.unique(np.concatenate([np.zeros(0, int), *found]))


def _bends(points: Points, rows: np.ndarray) -> np.ndarray:
    """For each of these rows, 1 plus the cosine of the widest angle between two neighbours."""
    # The more columns, the more neighbours can be tried before some line up by chance.
    count = min(3 * 2 ** (points.shape[1] - 1), 128)
    directions = points[nearest(points, rows, count)[0]] - points[rows, None]
    directions /= np.maximum(np.linalg.norm(directions, axis=2, keepdims=True), 1e-12)
    return (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) + 1
