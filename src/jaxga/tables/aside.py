"""Columns that are no features, as numbers that still show which rows belong together."""

import numpy as np
import pandas as pd

from jaxga.tables.cells import to_numbers
from jaxga.tables.columns import Cells, empty_rows, seconds
from jaxga.tables.times import are_dates, read_times


def aside_numbers(column: pd.Series) -> np.ndarray:
    """Any cells as floats: equal for equal cells, in order for dates and numbers, NaN if empty."""
    if column.dtype.kind in "mM":
        return seconds(column)
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan, copy=True)
        if not (np.abs(numbers) >= 2**53).any():
            return numbers
        ranks = column.rank(method="dense").to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isnan(numbers), np.nan, ranks)  # pandas 2 ranks empty cells too
    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    found = Cells.of(column.mask(empty_rows(column)))
    texts = list(map(str, found.values))
    readings = [np.array(to_numbers(texts), np.float64)]
    if are_dates(texts[:20]) and texts:
        readings = read_times(texts)
    # Of day first and month first, the one under which neighbouring rows are closer in time.
    keys = min(readings, key=lambda times: np.nansum(np.abs(np.diff(times.clip(-1e18, 1e18)))))
    order = np.lexsort((pd.Index(texts).argsort().argsort(), keys))
    return found.spread(order.argsort().tolist())
