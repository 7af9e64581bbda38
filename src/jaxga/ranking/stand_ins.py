"""Columns that say nearly the same as another, whatever the target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga.arrays import sample_of
from jaxga.ranking.correlation import Basis, pair_squares
from jaxga.tables.dataset import Dataset

CLOSE = 0.8
"""The rank correlation from which one column can stand in for another."""
_ROWS = 2000
_BLOCK = 256


def find_stand_ins(dataset: Dataset, features: Sequence[int]) -> dict[int, list[int]]:
    """For each of these features, those outside them that are close to it, the closest first."""
    rows = sample_of(dataset.usable_rows, len(dataset.names), _ROWS)
    values = dataset.values.take(rows, axis=1)
    for cells, levels in zip(values, dataset.levels, strict=True):
        if levels is None:
            order = cells.argsort()
            rising = cells[order]
            ranks = rising.searchsorted(rising) + rising.searchsorted(rising, "right")
            cells[order] = np.where(np.isnan(rising), np.nan, ranks)
    ranked = replace(dataset, values=values, target=dataset.target[rows], weights=None)
    basis, found = Basis.of(ranked, np.arange(len(rows))), {}
    others = np.setdiff1d(np.arange(dataset.feature_count), features)
    if not len(others):
        return {feature: [] for feature in features}
    squares_with = pair_squares(basis, others)
    for first in range(0, len(features), _BLOCK):
        block = np.array(features[first : first + _BLOCK])
        for feature, squares in zip(block.tolist(), squares_with(block), strict=True):
            # A stand-in must say most of what the feature says, not just the other way round.
            (close,) = np.nonzero(squares / basis.freedom[feature] >= CLOSE**2)
            found[feature] = others[close[np.argsort(-squares[close], kind="stable")]].tolist()
    return found
