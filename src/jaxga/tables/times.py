"""Dates and times in their common spellings, as an order of rows."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxga.errors import JaxgaError
from jaxga.tables.cells import is_number
from jaxga.tables.columns import Cells, empty_rows, place, seconds
from jaxga.tables.names import spell

_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b(.*)")
_DOTTED_TIME = re.compile(r"(^| )(\d\d?)\.(\d\d)\.(\d\d)$")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?:\d{4}([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:$|[ T,])",
    re.IGNORECASE,
)


def is_date(text: str) -> bool:
    """Whether a cell looks like a calendar date, with or without a time."""
    return bool(_DATE.match(text))


def are_dates(levels: Sequence[str]) -> bool:
    return all(map(is_date, levels))


def time_ranks(column: pd.Series, decimal: str | None = ".") -> np.ndarray:
    """Each row's rank in a column of numbers, dates or times. Equal times rank equal."""
    if (empty := empty_rows(column)).any():
        raise JaxgaError(
            f"{place(column, int(empty.argmax()))} is empty, and --order-by needs every row's time."
        )
    if column.dtype.kind in "biuf":
        return _ranks(column.to_numpy())
    if column.dtype.kind in "mM":
        return _ranks(seconds(column))
    found = Cells.of(column)
    texts = [spell(value) for value in found.values]
    if sum(map(is_number, texts)) > len(texts) / 2:
        return _ranks(np.asarray(found.numbers(decimal, insist=True)))
    readings = [times[found.codes] for times in read_times(texts)]
    if (unread := np.isnan(readings[0])).any():
        raise found.error(
            unread,
            "is not a number, date or time like the others. Write dates as 2024-01-31 for"
            " --order-by.",
        )
    ranks = _ranks(readings[0])
    if not np.array_equal(ranks, _ranks(readings[-1])):
        raise found.error(
            readings[0] != readings[-1],
            "may have the day or the month first, and the order depends on it. Write dates as"
            " 2024-01-31.",
        )
    return ranks


def read_times(texts: Sequence[str]) -> list[np.ndarray]:
    """Seconds or NaN: one reading, or two where the day or the month may come first."""
    return [parse_times(texts, order) for order in orders_of_day_and_month(texts)]


def orders_of_day_and_month(texts: Sequence[str]) -> list[bool | None]:
    """The values of `day_first` that these texts allow."""
    dates = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
    if not any(len(date[4]) == 4 or date[2] != "." or date[5] for date in dates) and any(
        int(date[1]) == 0 or not 0 < int(date[3]) <= 12 for date in dates
    ):
        dates = []  # 18.00.00 is a time
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    return [None] if not dates else [day_first] if day_first or month_first else [True, False]


def parse_times(texts: Sequence[str], day_first: bool | None) -> np.ndarray:
    """Seconds, or NaN. `day_first` is None where no date ends in its year."""

    def standard(text: str) -> str | None:
        if day_first is not None and (date := _YEAR_LAST.fullmatch(text)):
            day, month = (date[1], date[3]) if day_first else (date[3], date[1])
            century = "" if len(date[4]) == 4 else "19" if int(date[4]) > 68 else "20"
            if int(month) > 12:
                return None
            text = f"{century}{date[4]}-{month:0>2}-{day:0>2}{date[5]}"
        return _DOTTED_TIME.sub(r"\1\2:\3:\4", text) if re.search(r"\d", text) else None

    with warnings.catch_warnings(action="ignore"):  # pandas warns of zone names such as CET
        spelt = pd.Series([standard(text) for text in texts], dtype=object)
        return seconds(pd.to_datetime(spelt, format="mixed", utc=True, errors="coerce"))


def _ranks(times: np.ndarray) -> np.ndarray:
    return np.unique(times, return_inverse=True)[1].astype(np.int64)
