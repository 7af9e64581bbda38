"""A column's cells as numbers or labels. Files and Python callers both come here."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from jaxga.errors import JaxgaError
from jaxga.tables import cells
from jaxga.tables.names import is_genotype, level, listing, normalise, quote, spell


class StrayWord(JaxgaError):
    """A word among numbers. It takes the first such cell, then the columns that may hold levels."""

    def __str__(self) -> str:
        cell, *columns = self.args
        message = f"{cell} is not a number."
        if len(columns) > 1:
            which = listing(columns, 200)
            message += f" {len(columns):,} columns have words among numbers: {which}."
        message += " If it marks a missing value, give it to --missing; '*' there is any word."
        if not columns:
            return f"{message} In Python, put NaN there."
        return (
            f"{message} If a column holds levels, name it in --categorical. In Python, put NaN"
            " there, or make the column categorical."
        )


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct values, so that each is interpreted once."""

    column: pd.Series
    codes: np.ndarray
    """Each row's position in `values`, or -1 where the frame holds no value."""
    values: list[object]
    literal: bool
    """Whether every value but a blank is a label, as those of a categorical column are."""

    @classmethod
    def of(cls, column: pd.Series, *, literal: bool = False) -> "Cells":
        try:
            codes, unique = pd.factorize(column)
        except (TypeError, NotImplementedError):
            raise JaxgaError(
                f"Column {quote(column.name)} holds lists or other objects. Leave it out."
            ) from None
        values = np.asarray(unique, dtype=object).tolist()
        return cls(column, codes, values, literal or is_declared(column))

    def spread(self, per_value: Sequence[float | None]) -> np.ndarray:
        """One float a row from one a value. None becomes NaN."""
        return np.array([*per_value, None], np.float64)[self.codes]

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def parse(self, decimal: str | None) -> list[float | None]:
        """Each value's number: NaN if it is empty, and None if it is a word.

        `decimal` is the mark of a column that does not prove its own, or None where that is open.
        """
        texts = [value.strip() for value in self.values if isinstance(value, str)]
        mark = cells.decimal_mark(texts, None) or decimal
        read = dict(zip(texts, cells.to_numbers(texts, mark or "."), strict=True))
        if mark is None and None not in read.values():
            for text, other in zip(texts, cells.to_numbers(texts, ","), strict=True):
                if other is not None and not np.isnan(other) and other != read[text]:
                    raise self.error(
                        self.spread([str(value).strip() == text for value in self.values]) == 1,
                        "has a mark that may be a decimal mark or separate thousands. Write plain"
                        " numbers, or for a file pass --decimal . or --decimal , to say which.",
                    )
        return [
            float(value) if isinstance(value, Real | Decimal) else read.get(str(value).strip())
            for value in self.values
        ]

    def numbers(self, decimal: str | None = ".", *, insist: bool = False) -> np.ndarray | None:
        """The column as numbers, or None if it is text. A stray word is an error."""
        if not insist and (is_declared(self.column) or any(map(is_long_id, self.values))):
            return None
        numbers = self.parse(decimal)
        if None not in numbers:
            return self.spread(numbers)
        real = ~np.isnan(np.array(numbers, np.float64))
        truths = [
            cells.TRUTH.get(str(value).strip().lower(), number if number != number else None)
            for value, number in zip(self.values, numbers, strict=True)
        ]
        if None not in truths:
            return self.spread(truths)
        words = np.array([number is None for number in numbers])
        if insist or (real.any() and _are_strays(self.counts(), words, real)):
            cell = self.quoted(self.spread(words.tolist()) == 1)
            raise StrayWord(cell) if insist else StrayWord(cell, str(self.column.name))
        return None

    def words(self, decimal: str | None) -> np.ndarray:
        """Which values are neither empty, nor a number, nor true or false."""
        return np.array(
            [
                number is None and str(value).strip().lower() not in cells.TRUTH
                for value, number in zip(self.values, self.parse(decimal or "."), strict=True)
            ],
            bool,
        )

    def mostly_numbers(self, decimal: str | None) -> bool:
        """Whether its numbers outnumber its words, or are too varied to be levels beside them."""
        counts, words = self.counts(), self.words(decimal)
        real = ~np.isnan(np.array(self.parse(decimal or "."), np.float64))
        return bool(counts[real].sum() > counts[words].sum()) or _are_strays(counts, words, real)

    def labels(self) -> list[object]:
        """The distinct values that are not empty, in the order of their first rows."""
        texts = [str(value).strip() for value in self.values]
        empty = {""} if self.literal else cells.empty_words(texts)
        return [value for value, text in zip(self.values, texts, strict=True) if text not in empty]

    def positions(self, labels: Sequence[object]) -> np.ndarray:
        """Each row's position in `labels`, or NaN."""
        known = {level(label): position for position, label in enumerate(labels)}
        known |= {text: known[label] for text, label in self.aliases(labels).items()}
        return self.spread([known.get(level(value)) for value in self.values])

    def aliases(self, labels: Sequence[object]) -> dict[str, str]:
        """For new rows: each unseen text that is another spelling of just one of `labels`."""
        known, loose = set(map(level, labels)), dict[str, str | None]()
        unseen = [] if self.literal else [v for v in map(level, self.labels()) if v not in known]
        for label in known if unseen else ():
            key = normalise(label)
            loose[key] = None if key in loose or is_genotype(key) else label
        return {text: match for text in unseen if (match := loose.get(normalise(text)))}

    def error(self, rows: np.ndarray, what: str) -> JaxgaError:
        """An error that quotes the cell in the first of these rows."""
        return JaxgaError(f"{self.quoted(rows)} {what}")

    def quoted(self, rows: np.ndarray) -> str:
        """The cell in the first of these rows, and where it is."""
        row = int(rows.argmax())
        return f"{place(self.column, row)}: {quote(self.column.iloc[row])}"


def place(column: pd.Series, row: int) -> str:
    """Where a cell is, for a message."""
    return f"Row {spell(column.index[row])}, column {quote(column.name)}"


def is_declared(column: pd.Series) -> bool:
    """Whether the source has said that a column holds categories."""
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_long_id(value: object) -> bool:
    """Whether a cell is a run of digits too long for any count or measurement."""
    return isinstance(value, str | int) and len(text := str(value)) > 19 and text.isdigit()


def text_columns(frame: pd.DataFrame) -> list[str]:
    """The columns whose cells are open to reading: neither numbers, dates nor categories."""
    kinds = frame.dtypes.items()
    return [name for name, kind in kinds if kind.kind in "OU" and kind.name != "category"]


def usual_decimal(frame: pd.DataFrame, default: str | None) -> str | None:
    """The decimal mark that the text of a frame shows."""
    texts = {c for name in text_columns(frame) for c in frame[name].tolist() if isinstance(c, str)}
    return cells.decimal_mark(map(str.strip, texts), default)


def empty_rows(column: pd.Series, labels: Sequence[object] = ()) -> np.ndarray:
    """Which cells are empty, or hold a marker such as '?' that is none of `labels`."""
    if column.dtype.kind in "biufmM":
        return column.isna().to_numpy()
    found = Cells.of(column)
    return np.isnan(found.positions([*found.labels(), *labels]))


def seconds(column: pd.Series) -> np.ndarray:
    """Dates as seconds since 1970, and durations as seconds."""
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True).dt.tz_localize(None) - np.datetime64(0, "s")
    return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def _are_strays(counts: np.ndarray, words: np.ndarray, real: np.ndarray) -> bool:
    """Whether words are slips among numbers, unlike the levels 2, 3, 4 and '5more'."""
    word_rows, number_rows = counts[words].sum(), counts[real].sum()
    if real.sum() > 12:
        return bool(number_rows > word_rows or words.sum() <= 3)
    return bool(number_rows > word_rows and word_rows <= max(2, 0.05 * number_rows))
