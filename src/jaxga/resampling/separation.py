"""Columns that alone tell the classes apart without one error, as those do that leak the label."""

import math

import numpy as np

from jaxga.tables.dataset import Dataset
from jaxga.tables.guess import copies_of_target
from jaxga.tables.names import listing

_BY_CHANCE = 1e-4
"""Nothing is said where some column of the table would separate the classes this often by luck."""


def possible_leaks(dataset: Dataset) -> list[str]:
    """A line that names the columns that give the target away, if there are any."""
    if dataset.classes is None:
        names, verb = copies_of_target(dataset), "is the target on every row"
    else:
        names = separating_columns(dataset, dataset.target)
        verb = "alone separates the classes exactly"
    if not names:
        return []
    which = f"Each of {listing(names)}" if len(names) > 1 else f"Column {listing(names)}"
    return [
        f"{which} {verb}, and may be a leak. If the label was worked out from it, leave it out."
    ]


def separating_columns(dataset: Dataset, labels: np.ndarray) -> list[str]:
    """Those in which the ranges of the labels, one for each row, do not overlap."""
    rows, suspects = dataset.usable_rows, np.arange(len(dataset.names))
    counts = np.unique_counts(labels[rows])[1].tolist()
    # The logarithm of the ways to order the labels, over that of the ways with the classes apart.
    ways = math.lgamma(len(rows) + 1) - sum(math.lgamma(n + 1) for n in [*counts, len(counts)])
    if ways < math.log(len(suspects) / _BY_CHANCE):
        return []
    for some in (rows[:: len(rows) // 64 + 1], rows):  # A few rows rule out most columns.
        cells, target = dataset.values[np.ix_(suspects, some)], labels[some]
        own = [cells[:, target == label] for label in np.unique(target)]
        low, high = (
            np.sort([end(each, axis=1) for each in own], axis=0) for end in (np.min, np.max)
        )
        suspects = suspects[(low[1:] > high[:-1]).all(axis=0) & np.isfinite(high[-1])]
    return [dataset.names[at] for at in suspects]
