"""Rows that were made up between two others of their class, as SMOTE makes them."""

from dataclasses import replace

import numpy as np

from jaxga.resampling.dependence.points import (
    Points,
    nearest,
    neighbourhoods,
    sampled_columns,
    without_common_factors,
)
from jaxga.resampling.dependence.stretches import WANDERS, autocorrelation
from jaxga.tables.dataset import Dataset

_PROBES = 32
_STRAIGHT = 1e-3
"""A row lies between two others if the cosine of the angle at it is within this of -1."""
_FEWEST_COLUMNS = 4
"""In fewer, three rows often lie on a line by chance."""
_SEARCHED_CELLS = 500_000
_MOST_CLASSES = 20


def without_interpolated_rows(dataset: Dataset) -> Dataset:
    """They get no weight. Each repeats two real rows, so no split can keep it apart from both."""
    if dataset.classes is None or dataset.independent or len(dataset.classes) > _MOST_CLASSES:
        return dataset
    rows, rng = dataset.usable_rows, np.random.default_rng(0)
    columns = _fractional_columns(dataset, rows)
    if len(columns) < _FEWEST_COLUMNS:
        return dataset
    classes = [rows[dataset.target[rows] == label] for label in np.unique(dataset.target[rows])]
    suspect = [_seems_interpolated(dataset, columns, own, rng) for own in classes]
    # Oversampling spares the largest class. Where all classes lie on lines, the data is smooth.
    if all(suspect) or not any(suspect):
        return dataset
    weights = dataset.row_weights.copy()
    for own in (own for own, flag in zip(classes, suspect, strict=True) if flag):
        points, real = _points(dataset, columns, own), np.arange(len(own))
        # With the nearest made-up rows gone, the further ends of their lines come into view.
        while len(made := _all_between(points[real], rng)):
            real = np.delete(real, made)
        copies = np.unique(points, axis=0, return_inverse=True)[1].ravel()
        weights[own[~np.isin(copies, copies[real])]] = 0
    count = len(rows) - np.count_nonzero(weights[rows])
    finding = (
        f"Left out {count:,} interpolated rows: each lies on the line between two others of its "
        "class, as after SMOTE, and would give those away. To keep them, pass --groups none "
        "(groups='none' in Python)."
    )
    return replace(dataset, weights=weights, findings=(*dataset.findings, finding))


def _fractional_columns(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """Those whose cells seldom repeat. Whole numbers may have been rounded off the line."""
    sample = np.sort(dataset.values[:, rows[:: len(rows) // 64 + 1]], axis=1)
    distinct = (np.diff(sample, axis=1) > 0).mean(axis=1) > 0.7
    fractional = distinct & (sample > np.floor(sample)).any(axis=1)
    return sampled_columns(dataset.values, np.flatnonzero(fractional))[:16]


def _points(dataset: Dataset, columns: np.ndarray, rows: np.ndarray) -> Points:
    """Scaled in a way that keeps lines straight."""
    cells = dataset.values[np.ix_(columns, rows)].T
    cells = np.nan_to_num(cells - np.nan_to_num(cells[0]))
    cells /= np.maximum(np.abs(cells).max(axis=0), 1e-300)
    return without_common_factors(
        (cells - cells.mean(axis=0)) / np.maximum(cells.std(axis=0), 1e-9)
    )


def _seems_interpolated(
    dataset: Dataset, columns: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> bool:
    if len(rows) <= 8:
        return False
    points = _points(dataset, columns, rows[-_SEARCHED_CELLS // len(columns) :])
    probes = rng.permutation(len(points))[:_PROBES]
    # The rows of a smooth series lie between their predecessors and successors.
    return bool(autocorrelation(points) < WANDERS and _between(points, probes).mean() > 0.1)


def _all_between(points: Points, rng: np.random.Generator) -> np.ndarray:
    found = [
        some[_between(points[rows], places)]
        for rows in neighbourhoods(points, rng)
        for places in np.array_split(np.arange(len(rows)), len(rows) // 512 + 1)
        if len(some := rows[places]) > 2
    ]
    return np.unique(np.concatenate([np.zeros(0, int), *found]))


def _between(points: Points, rows: np.ndarray) -> np.ndarray:
    """For each of these rows, whether two of its neighbours lie in opposite directions from it."""
    # The more columns, the more neighbours can be tried before some line up by chance.
    count = min(3 * 2 ** (points.shape[1] - 1), 128)
    directions = points[nearest(points, rows, count)[0]] - points[rows, None]
    directions /= np.maximum(np.linalg.norm(directions, axis=2, keepdims=True), 1e-12)
    return (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) < _STRAIGHT - 1
