"""Columns that alone tell the classes apart without one error, as those do that leak the label."""

import math

import numpy as np

from jaxga.tables.dataset import Dataset
from jaxga.tables.names import listing

_BY_CHANCE = 1e-4
"""Nothing is said where some column of the table would separate the classes this often by luck."""


def separating_columns(dataset: Dataset) -> list[str]:
    """A line that names them, if there are any."""
    if dataset.classes is None:
        return []
    rows, suspects = dataset.usable_rows, np.arange(len(dataset.names))
    counts = np.unique_counts(dataset.target[rows])[1].tolist()
    # The logarithm of the ways to order the labels, over that of the ways with the classes apart.
    ways = math.lgamma(len(rows) + 1) - sum(math.lgamma(n + 1) for n in [*counts, len(counts)])
    if ways < math.log(len(suspects) / _BY_CHANCE):
        return []
    for some in (rows[:: len(rows) // 64 + 1], rows):  # A few rows rule out most columns.
        cells, target = dataset.values[np.ix_(suspects, some)], dataset.target[some]
        own = [cells[:, target == label] for label in np.unique(target)]
        low, high = (
            np.sort([end(each, axis=1) for each in own], axis=0) for end in (np.min, np.max)
        )
        suspects = suspects[(low[1:] > high[:-1]).all(axis=0) & np.isfinite(high[-1])]
    if not len(suspects):
        return []
    which = listing([dataset.names[at] for at in suspects])
    which = f"Each of {which}" if len(suspects) > 1 else f"Column {which}"
    return [
        f"{which} alone separates the classes exactly, and may be a leak. "
        "If the label was worked out from it, leave it out."
    ]
