"""Units: the sets of rows that stay on one side of a split."""

import numpy as np
from jaxtyping import Int

from jaxga.resampling.splits import units_by_class
from jaxga.tables.dataset import Dataset

Units = Int[np.ndarray, " rows"]
"""Codes from 0. Rows with one code belong together."""


def codes_of(values: np.ndarray) -> Units:
    """Number the distinct values in rising order. Each empty cell gets a code of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def linked(units: Units, first: np.ndarray, second: np.ndarray) -> Units:
    """The units, with those of each pair of rows joined."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = int(units.max()) + 1
    links = coo_array((np.ones(len(first), bool), (units[first], units[second])), (count, count))
    return connected_components(links, directed=False)[1][units]


def merged(units: Units, others: Units) -> Units:
    """The finest units that split neither of these."""
    if units.max() + 1 == len(units):
        return others
    return linked(units, np.arange(len(units)), np.unique(others, return_index=True)[1][others])


def has_giant(units: Units) -> bool:
    """Whether one unit holds over a third of the rows."""
    return bool(3 * np.bincount(units).max() > len(units))


def can_split(table: Dataset, units: Units) -> bool:
    """Whether no unit is a giant, and the units are not just the classes."""
    if has_giant(units):
        return False
    return table.classes is None or bool(np.median(units_by_class(table.target, units)) >= 2)
