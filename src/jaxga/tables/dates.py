"""Columns of calendar dates, which a `Dataset` holds as seconds since 1970."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxga.errors import JaxgaError
from jaxga.tables.cells import NO_NUMBER
from jaxga.tables.columns import Cells, is_declared, seconds
from jaxga.tables.names import spell
from jaxga.tables.times import is_date, orders_of_day_and_month, parse_times

_SAMPLE_CELLS = 100


class Dates(NamedTuple):
    """The columns of dates in a frame."""

    seconds: dict[str, np.ndarray]
    """Those that could be read."""
    day_first: dict[str, bool | None]
    """For each of those, as in `Dataset.dates`."""
    unread: dict[str, str]
    """For each of the others, why not."""

    def applied_to(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with typed dates."""
        frame = frame.copy(deep=False)
        for name, times in self.seconds.items():
            frame[name] = typed(times)
        return frame


def typed(times: np.ndarray) -> np.ndarray:
    """Seconds as dates, in microseconds, which reach the year 9999."""
    return np.round(times * 1e6).astype("datetime64[us]")


def find_dates(frame: pd.DataFrame, names: Iterable[str]) -> Dates:
    """Read those of these columns that hold dates. Declared categories stay as they are."""
    found, kinds = Dates({}, {}, {}), frame.dtypes.to_dict()
    for name in [name for name in names if kinds[name].kind in "MOU"]:
        if not is_declared(frame[name]) and holds_dates(frame[name]):
            try:
                found.seconds[name], found.day_first[name] = read_dates(frame[name])
            except JaxgaError as error:
                found.unread[name] = str(error)
    return found


def holds_dates(column: pd.Series) -> bool:
    """Judged by its type, or by most of its first cells that are not empty."""
    if column.dtype.kind not in "OU":
        return column.dtype.kind == "M"
    texts = [spell(cell) for cell in column.dropna().head(_SAMPLE_CELLS)]
    texts = [text for text in texts if text.lower() not in NO_NUMBER]
    return sum(map(is_date, texts)) > len(texts) / 2


def read_dates(column: pd.Series, day_first: bool | None = None) -> tuple[np.ndarray, bool | None]:
    """Seconds or NaN, and whether the day came first. `day_first` settles what cells leave open."""
    if column.dtype.kind == "M":
        return seconds(column), None
    found = Cells.of(column)
    texts = [spell(value) for value in found.values]
    filled = [text.lower() not in NO_NUMBER for text in texts]
    dates = [text if is_date(text) else "" for text in texts]
    orders = orders_of_day_and_month(dates)
    orders = [day_first] if day_first in orders else orders
    readings = [found.spread(parse_times(dates, order).tolist()) for order in orders]
    if (unread := np.isnan(readings[0]) & (found.spread(filled) == 1)).any():
        raise found.error(
            unread, "is not a date. Write dates as 2024-01-31, or give that cell to --missing."
        )
    if (doubtful := ~np.isnan(readings[0]) & (readings[0] != readings[-1])).any():
        raise found.error(
            doubtful, "may have the day or the month first. Write dates as 2024-01-31."
        )
    return readings[0], orders[0] if len(orders) == 1 else None
