"""Columns of a data frame as the arrays of a Dataset. Files and Python callers both come here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables import cells
from jaxga.tables.names import normalise, quote, spell

Levels = tuple[str, ...] | None

FEW_NUMBERS = 20
"""A target with up to this many distinct whole numbers holds classes."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct values, so that each is interpreted once."""

    column: pd.Series
    codes: np.ndarray
    """Each row's position in `values`, or -1 where the frame holds no value."""
    values: list[object]

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        try:
            codes, unique = pd.factorize(column)
        except (TypeError, NotImplementedError):
            raise JaxgaError(
                f"Column {quote(column.name)} holds lists or other objects. Leave it out."
            ) from None
        return cls(column, codes, np.asarray(unique, dtype=object).tolist())

    def spread(self, per_value: Sequence[float | None]) -> np.ndarray:
        """One float a row from one a value. None becomes NaN."""
        return np.array([*per_value, None], np.float64)[self.codes]

    def counts(self) -> list[int]:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:].tolist()

    def numbers(self, *, insist: bool = False) -> np.ndarray | None:
        """The column as numbers, or None if it is text. A stray word is an error."""
        if isinstance(self.column.dtype, pd.CategoricalDtype) and not insist:
            return None
        numbers = [_number(value) for value in self.values]
        if None not in numbers:
            return self.spread(numbers)
        truths = [np.nan if _is_empty(v) else cells.TRUTH.get(normalise(v)) for v in self.values]
        if None not in truths:
            return self.spread(truths)
        words = np.array([number is None for number in numbers])
        real = ~np.isnan(np.array(numbers, np.float64))
        if insist or (real.any() and _are_strays(np.array(self.counts()), words, real)):
            row = int(np.argmax(self.codes == np.argmax(words)))
            raise JaxgaError(
                f"{place(self.column, row)}: {quote(self.column.iloc[row])} is not a number."
                " Mend or empty that cell, or leave the column out."
            )
        return None

    def labels(self) -> list[object]:
        """The sorted distinct labels. Of spellings that differ by case or spaces, the commonest."""
        spellings: dict[str, Counter[object]] = {}
        for value, times in zip(self.values, self.counts(), strict=True):
            if (key := normalise(value)) not in cells.MISSING:
                spellings.setdefault(key, Counter())[value] += times
        labels = [min(c, key=lambda value: (-c[value], str(value))) for c in spellings.values()]
        return sorted(labels, key=lambda v: (0, v) if isinstance(v, Real) else (1, spell(v)))

    def positions(self, labels: Sequence[object]) -> np.ndarray:
        """Each row's position in `labels`, or NaN."""
        known = {normalise(label): position for position, label in enumerate(labels)}
        return self.spread([known.get(normalise(value)) for value in self.values])


def place(column: pd.Series, row: int) -> str:
    """Where a cell is, for a message."""
    return f"Row {spell(column.index[row])}, column {quote(column.name)}"


def empty_rows(column: pd.Series) -> np.ndarray:
    """Which cells are empty, or hold a marker such as '?'."""
    if column.dtype.kind in "biufmM":
        return column.isna().to_numpy()
    found = Cells.of(column)
    return found.spread([normalise(value) in cells.MISSING for value in found.values]) != 0


def code_columns(
    frame: pd.DataFrame, columns: Sequence[int], like: Sequence[Levels] | None = None
) -> tuple[np.ndarray, list[Levels]]:
    """Values and levels of the columns at these positions.

    With `like`, columns are coded by those levels, and any other level is NaN. The values may be
    a view of the frame: do not write to them.
    """
    levels: list[Levels] = [None] * len(columns) if like is None else list(like)
    kinds = [dtype.kind for dtype in frame.dtypes]
    plain = np.array([kinds[c] in "biuf" and levels[at] is None for at, c in enumerate(columns)])
    values = _plain_values(frame, np.where(plain, columns, -2))
    for at in np.flatnonzero(~plain).tolist() if len(columns) else ():
        column, known = frame.iloc[:, columns[at]], levels[at]
        if kinds[columns[at]] in "mM" and known is None:
            values[at] = seconds(column)
            continue
        found = Cells.of(column)
        numbers = found.numbers(insist=like is not None) if known is None else None
        if numbers is None:
            levels[at] = known = (
                tuple(sorted(map(spell, found.labels()))) if like is None else known
            )
            numbers = found.positions(known or ())
        values[at] = numbers
    if (infinite := np.isinf(values)).any():
        at, row = divmod(int(infinite.argmax()), len(frame))
        raise _infinite(frame.iloc[:, columns[at]], row)
    return values, levels


def code_target(
    column: pd.Series, task: str | None
) -> tuple[np.ndarray, tuple[object, ...] | None]:
    """A target's codes and classes, or its values and None for regression."""
    if task not in (None, "classification", "regression"):
        raise JaxgaError(f"The task is 'classification' or 'regression', not {quote(task)}.")
    name, found = quote(column.name), Cells.of(column)
    _require_filled(column, empty_rows(column), "a target")
    numbers = target_numbers(found, insist=task == "regression")
    if numbers is None:
        classes = found.labels()
        codes = found.positions(classes)
    elif task == "regression" or (task is None and not are_classes(numbers)):
        if np.ptp(numbers) == 0:
            raise JaxgaError(f"The target {name} is {spell(numbers[0])} in every row.")
        return numbers, None
    else:
        _, first, codes = np.unique(numbers, return_index=True, return_inverse=True)
        classes = [found.values[code] for code in found.codes[first]]
    if len(classes) == 1:
        raise JaxgaError(
            f"The target {name} has only one class, {quote(classes[0])}; it needs at least two."
        )
    if len(classes) > limits.MAX_CLASSES:
        raise JaxgaError(
            f"The target {name} has {len(classes):,} classes; the limit is {limits.MAX_CLASSES}."
            " Choose another target, or regression if it is a quantity."
        )
    return codes.astype(np.int64), tuple(classes)


def target_numbers(found: Cells, *, insist: bool) -> np.ndarray | None:
    """`Cells.numbers` for a target, which must be finite."""
    numbers = found.numbers(insist=insist)
    if numbers is not None and np.isinf(numbers).any():
        raise _infinite(found.column, int(np.isinf(numbers).argmax()))
    if numbers is not None and np.isnan(numbers).any():
        if not insist and np.unique(numbers[~np.isnan(numbers)]).size <= FEW_NUMBERS:
            return None  # 'none' or '-' is a class beside 1 and 2
        _require_filled(found.column, np.isnan(numbers), "a target")
    return numbers


def are_classes(numbers: np.ndarray) -> bool:
    """Whether these are a few whole numbers that repeat."""
    unique = np.unique(numbers)
    few = len(unique) <= min(FEW_NUMBERS, max(2, len(numbers) // 2))
    return few and bool((unique == np.round(unique)).all())


def code_groups(column: pd.Series) -> np.ndarray:
    """Each row's group, as a code from 0."""
    found = Cells.of(column)
    codes = found.positions(found.labels())
    _require_filled(column, np.isnan(codes), "a group")
    return codes.astype(np.int64)


def seconds(column: pd.Series) -> np.ndarray:
    """Dates as seconds since 1970, and durations as seconds."""
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True).dt.tz_localize(None) - np.datetime64(0, "s")
    return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)


def _number(value: object) -> float | None:
    """NaN for an empty cell, and None for a word."""
    if isinstance(value, Real):
        return float(value)
    return np.nan if _is_empty(value) else cells.to_number(str(value).strip())


def _is_empty(value: object) -> bool:
    return str(value).strip().lower() in cells.NO_NUMBER


def _are_strays(counts: np.ndarray, words: np.ndarray, real: np.ndarray) -> bool:
    """Whether words are slips among numbers, unlike the levels 2, 3, 4 and '5more'."""
    word_rows, number_rows = counts[words].sum(), counts[real].sum()
    if real.sum() > 12:
        return bool(number_rows > word_rows or words.sum() <= 3)
    return bool(number_rows > word_rows and word_rows <= max(2, 0.05 * number_rows))


def _plain_values(frame: pd.DataFrame, positions: np.ndarray) -> np.ndarray:
    """The numeric columns at these positions, with a row left unset for each negative one."""
    if len(positions) and positions[0] >= 0 and (np.diff(positions) == 1).all():
        block = frame.iloc[:, positions[0] : positions[-1] + 1]
        if set(block.dtypes) == {np.dtype(np.float64)}:  # pandas holds these just as a Dataset does
            return np.ascontiguousarray(block.to_numpy().T)
    values = np.empty((len(positions), len(frame)))
    for start, end in _runs(positions, max(1, 2**20 // max(len(frame), 1))):
        block = frame.iloc[:, positions[start] : positions[end - 1] + 1]
        values[start:end] = block.to_numpy(np.float64, na_value=np.nan).T
    return values


def _runs(positions: np.ndarray, longest: int) -> Iterator[tuple[int, int]]:
    """Stretches of consecutive positions, skipping negative ones. A frame slices these for free."""
    edges = [0, *(np.flatnonzero(np.diff(positions) != 1) + 1).tolist(), len(positions)]
    for first, last in pairwise(edges):
        for start in range(first, last, longest):
            if positions[start] >= 0:
                yield start, min(start + longest, last)


def _require_filled(column: pd.Series, empty: np.ndarray, what: str) -> None:
    if empty.any():
        raise JaxgaError(
            f"{place(column, int(empty.argmax()))} is empty or NaN, and every row needs {what}."
            " Fill it in, or remove the row."
        )


def _infinite(column: pd.Series, row: int) -> JaxgaError:
    return JaxgaError(f"{place(column, row)} is infinite. Put a number there, or empty the cell.")
