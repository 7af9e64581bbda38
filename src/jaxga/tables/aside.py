"""Columns that are no features, as numbers that still show which rows belong together."""

import numpy as np
import pandas as pd

from jaxga.tables.cells import to_number
from jaxga.tables.columns import Cells, empty_rows, seconds
from jaxga.tables.times import are_dates, read_times


def aside_numbers(column: pd.Series) -> np.ndarray:
    """Any cells as floats: equal for equal cells, in order for dates and numbers, NaN if empty."""
    if column.dtype.kind in "mM":
        return seconds(column)
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        if not (np.abs(numbers) >= 2**53).any():
            return numbers
        return column.rank(method="dense").to_numpy(np.float64, na_value=np.nan)
    column = column.astype("string")
    found = Cells.of(column.mask(empty_rows(column)))
    texts = [str(value) for value in found.values]
    keys = np.array([to_number(text) for text in texts], np.float64)
    if texts and are_dates(texts[:20]):
        keys = read_times(texts)[0]
    return found.spread(np.lexsort((np.argsort(np.argsort(texts)), keys)).argsort().tolist())
