"""Cells of a regression target that can only be errors, such as 9999 among values near 50."""

from dataclasses import replace

import numpy as np

from jaxga.resampling.separation import separating_columns
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import decimal

_GAP = 4.0
"""How many ranges of all the other cells lie between them and a wild one."""
_LONG_TAIL = 12.0
"""In interquartile ranges. Where the other cells reach further, a far cell is only their tail."""
_GAP_PAST_A_LONG_TAIL = 100.0


def without_wild_targets(dataset: Dataset) -> Dataset:
    """Their rows get no weight: under a squared error, one of them outweighs all the others.

    Rows that also stand apart in a column, as the days of a storm do, are no errors.
    """
    rows = dataset.usable_rows
    if dataset.classes is not None or len(rows) < 30:
        return dataset
    rising, most = np.sort(dataset.target[rows]), max(len(rows) // 100, 3)
    below, above = abs(rising[[most, -1 - most]] - np.median(rising))
    middle, reach = np.subtract(*np.quantile(rising, [0.75, 0.25])), below + above
    if not middle > 0:
        return dataset
    long_tail = reach > _LONG_TAIL * middle or max(below, above) > 3 * min(below, above)
    gap = reach * (_GAP_PAST_A_LONG_TAIL if long_tail else _GAP)
    (gaps,) = np.nonzero(np.diff(rising) > gap)
    low = rising[gaps[gaps < most].max(initial=-1) + 1]
    high = rising[gaps[gaps >= most].min(initial=len(rows) - 1)]
    wild = rows[(dataset.target[rows] < low) | (dataset.target[rows] > high)]
    if not len(wild) or separating_columns(dataset, np.isin(np.arange(dataset.rows), wild)):
        return dataset
    lines = wild if dataset.lines is None else dataset.lines[wild]
    cells = [
        f"row {line} ({decimal(cell)})"
        for line, cell in zip(lines[:5], dataset.target[wild], strict=False)
    ]
    more = f" and {len(wild) - 5:,} more" * (len(wild) > 5)
    finding = (
        f"Left out {', '.join(cells)}{more}: the target is far outside that of the other rows, "
        f"{decimal(low)} to {decimal(high)}. If that is no error, take the target's logarithm."
    )
    weights = dataset.row_weights.copy()
    weights[wild] = 0
    return replace(dataset, weights=weights, findings=(*dataset.findings, finding))
