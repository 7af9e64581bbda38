"""What a model knows of its training columns, and new rows held to that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxga.errors import JaxgaError
from jaxga.tables.cells import Notation
from jaxga.tables.coding import BLANK, Levels, code_columns
from jaxga.tables.columns import Cells, empty_rows
from jaxga.tables.dataset import Dataset
from jaxga.tables.dates import read_dates, typed
from jaxga.tables.grid import Table
from jaxga.tables.names import count, decimal, listing, quote
from jaxga.tables.notation import NumberReader, spelt_out_columns
from jaxga.tables.rows import with_levels_spelt

FEWEST_EMPTY = 20
"""In fewer rows than this, a column may be empty throughout by chance."""
_MOST_NAMED = 10


@dataclass(frozen=True)
class Column:
    """A model of format 1 knows only the name and the levels."""

    name: str
    levels: Levels
    notation: Notation | None = None
    span: tuple[float, float] | None = None
    """The lowest and the highest number."""
    filled: float = 0.0
    """The share of the rows that had a cell."""
    is_date: bool = False
    day_first: bool | None = None

    @property
    def usual(self) -> tuple[float, float]:
        """A number is far outside if it is more than one span beyond either end, or if it is under
        a hundredth of a positive lowest, as one in a larger unit is."""
        low, high = self.span or (-np.inf, np.inf)
        least = low / 100 if low > 0 else -np.inf
        return max(low - (high - low), least), high + (high - low)


def columns_of(dataset: Dataset) -> list[Column]:
    """As the rows that a model is trained on have them."""
    rows = dataset.usable_rows
    values = dataset.values if len(rows) == dataset.rows else dataset.values[:, rows]
    lows, highs = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    columns = []
    for at, (name, levels) in enumerate(zip(dataset.names, dataset.levels, strict=True)):
        cells = values[at][~np.isnan(values[at])]
        column = Column(name, levels, filled=len(cells) / len(rows))
        if levels is None and len(cells):
            column = replace(column, span=(float(lows[at]), float(highs[at])))
        if name in dataset.dates:
            column = replace(column, is_date=True, day_first=dataset.dates[name])
        elif levels is None:
            notation = dataset.notations.get(name, Notation())
            if (cells == cells.round()).all():  # Whole numbers show no decimal mark.
                notation = replace(notation, decimal="")
            column = replace(column, notation=notation)
        columns.append(column)
    return columns


class NewRows:
    """Call it on a table whose columns have the training names, or on each block of one."""

    def __init__(self, columns: Sequence[Column], given_mark: str | None = None) -> None:
        self.columns, self.rows = columns, 0
        self.numeric = {c.name for c in columns if c.levels is None and not c.is_date}
        self._readers = [
            NumberReader(column.name, column.notation, column.usual, given_mark)
            for column in columns
            if column.notation
        ]
        self._day_first: dict[str, bool | None] = {}
        self._usual = np.array([column.usual for column in columns]).T
        self._empty, self._far, self._unseen = np.zeros((3, len(columns)), int)

    def __call__(self, table: Table) -> Float[np.ndarray, "columns rows"]:
        names, levels = [c.name for c in self.columns], [c.levels for c in self.columns]
        frame = with_levels_spelt(table, {c.name: c.levels for c in self.columns if c.levels})
        spelt_out = spelt_out_columns(table)
        for reader in self._readers:
            if (numbers := reader.again(table, spelt_out)) is not None:
                frame[reader.name] = numbers
        for column in self.columns:
            if column.is_date:
                frame[column.name] = self._dates(frame[column.name], column)
        positions = frame.columns.get_indexer(names).tolist()
        values = code_columns(frame, positions, levels, table.decimal)[0]
        self.rows += len(frame)
        self._far += ((values < self._usual[0, :, None]) | (values > self._usual[1, :, None])).sum(
            axis=1
        )
        empty = np.isnan(values).sum(axis=1)
        for at, own in enumerate(levels):
            if own:
                column = frame[names[at]]
                blank = empty_rows(column, own)
                self._unseen[at] += (np.isnan(Cells.of(column).positions(own)) & ~blank).sum()
                empty[at] = 0 if own[0] == BLANK else blank.sum()
        self._empty += empty
        return values

    def _dates(self, cells: pd.Series, column: Column) -> np.ndarray:
        """The first block that has a day and a month settles their order."""
        settled = self._day_first.get(column.name)
        times, day_first = read_dates(cells, column.day_first if settled is None else settled)
        if settled is None:
            self._day_first[column.name] = day_first
        elif day_first not in (settled, None):
            raise JaxgaError(
                f"In {quote(column.name)}, the rows before {cells.index[0]} were read with the "
                f"{'day' if settled else 'month'} first, and later ones cannot be. Write dates as "
                "2024-01-31."
            )
        return typed(times)

    @property
    def unfilled(self) -> list[str]:
        """The columns that most training rows had, and that no new row has had so far."""
        pairs = zip(self.columns, self._empty, strict=True)
        return [
            column.name for column, empty in pairs if empty == self.rows and column.filled > 0.5
        ]

    def finish(self) -> list[str]:
        """After the last row: a line for whatever was unusual."""
        if self.unfilled and self.rows >= FEWEST_EMPTY:
            raise JaxgaError(
                f"All {self.rows:,} rows are empty in {listing(self.unfilled)}, which the training "
                "table had filled. Fill that in, or train again without it."
            )
        return [
            *self._lines(self._far, "far outside the training rows' range"),
            *self._lines(self._unseen, "held a new level, which counts as empty"),
            *self._lines(self._empty, "had no value, and got the training rows' mean"),
        ]

    def _lines(self, counts: np.ndarray, what: str) -> list[str]:
        (found,) = counts.nonzero()
        lines = []
        for at in found[np.argsort(-counts[found], kind="stable")][:_MOST_NAMED]:
            column, cells = self.columns[at], count(int(counts[at]), "cell")
            said = f"lay {what}, {_span(column)}" if counts is self._far else what
            lines.append(f"In {quote(column.name)}, {cells} {said}.")
        if len(found) > _MOST_NAMED:
            lines.append(f"So did cells in {count(len(found) - _MOST_NAMED, 'more column')}.")
        return lines


def _span(column: Column) -> str:
    if column.is_date:
        return " to ".join(str(pd.Timestamp(end, unit="s").date()) for end in column.span or ())
    return " to ".join(map(decimal, column.span or ()))
