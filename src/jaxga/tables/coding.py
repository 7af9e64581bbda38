"""Columns of a data frame as the arrays of a Dataset."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables.columns import Cells, StrayWord, place, seconds
from jaxga.tables.names import level, quote, spell

Levels = tuple[str, ...] | None

FEW_NUMBERS = 20
"""A target with more distinct numbers than this holds no classes."""
BLANK = ""
"""The level of the empty cells in a column that holds one mark or nothing."""
_RARE = 5
"""A class with fewer rows than this cannot be in every outer fold."""


def code_columns(
    frame: pd.DataFrame,
    columns: Sequence[int],
    like: Sequence[Levels] | None = None,
    decimal: str | None = ".",
) -> tuple[np.ndarray, list[Levels]]:
    """Values and levels of the columns at these positions.

    With `like`, columns are coded by those levels, and any other level is empty. The values may be
    a view of the frame: do not write to them.
    """
    levels: list[Levels] = [None] * len(columns) if like is None else list(like)
    kinds = [dtype.kind for dtype in frame.dtypes]
    plain = np.array([kinds[c] in "biuf" and levels[at] is None for at, c in enumerate(columns)])
    values = _plain_values(frame, np.asarray(columns, int), plain.astype(bool))
    strays = []
    for at in np.flatnonzero(plain == 0).tolist():
        column = frame.iloc[:, columns[at]]
        if kinds[columns[at]] in "mM" and levels[at] is None:
            values[at] = seconds(column)
            continue
        found = Cells.of(column)
        try:
            numbers = (
                None if levels[at] is not None else found.numbers(decimal, insist=like is not None)
            )
        except StrayWord as stray:
            if like is not None:
                raise
            strays.append(stray)
            continue
        if numbers is None and like is None:
            levels[at] = tuple(sorted(set(map(level, found.labels()))))
        values[at] = found.positions(levels[at] or ()) if numbers is None else numbers
    if strays:
        raise StrayWord(strays[0].args[0], *(stray.args[1] for stray in strays))
    with np.errstate(all="ignore"):
        uneven = np.flatnonzero(~np.isfinite(values.sum(axis=1))).tolist()
    for at in uneven:
        low, high = np.fmin.reduce(values[at]), np.fmax.reduce(values[at])
        if np.isinf([low, high]).any():
            raise _infinite(frame.iloc[:, columns[at]], values[at])
        known = levels[at]
        if like is None and low == high and kinds[columns[at]] not in "mM":
            found = Cells.of(frame.iloc[:, columns[at]])
            levels[at] = known = (BLANK, level(found.values[found.codes[np.nanargmax(values[at])]]))
        if known and known[0] == BLANK:
            values = np.require(values, requirements=["O", "W"])
            values[at] = values[at] == (low if like is None else 1)
    return values, levels


def code_target(
    column: pd.Series, task: str | None, decimal: str | None = ".", *, literal: bool = False
) -> tuple[np.ndarray, tuple[object, ...] | None]:
    """A target's codes and classes, or its values and None for regression."""
    if task not in (None, "classification", "regression"):
        raise JaxgaError(f"The task is 'classification' or 'regression', not {quote(task)}.")
    name, found = quote(column.name), Cells.of(column, literal=literal)
    numbers = found.numbers(decimal, insist=task == "regression")
    if numbers is not None and np.isinf(numbers).any():
        raise _infinite(column, numbers)
    if numbers is not None and (task == "regression" or (not task and is_quantity(numbers))):
        require_filled(column, numbers, "a target")
        if np.ptp(numbers) == 0:
            raise JaxgaError(f"The target {name} is {spell(numbers[0])} in every row.")
        return numbers, None
    labels = {level(label): label for label in found.labels()}.values()
    classes = sorted(labels, key=lambda v: (0, v) if isinstance(v, Real) else (1, spell(v), str(v)))
    if numbers is not None:  # '2' comes before '10'
        first = np.unique(found.positions(classes), return_index=True)[1][: len(classes)]
        classes = [classes[at] for at in np.argsort(numbers[first], kind="stable")]
    codes = require_filled(column, found.positions(classes), "a target")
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


def are_few(numbers: np.ndarray) -> bool:
    """Whether these are a few whole numbers that repeat."""
    unique = np.unique(numbers)
    few = len(unique) <= min(FEW_NUMBERS, max(2, len(numbers) // 2))
    return few and bool((unique == np.round(unique)).all())


def code_groups(column: pd.Series, *, literal: bool = False) -> np.ndarray:
    """Each row's group, as a code from 0."""
    found = Cells.of(column, literal=literal)
    keys = {level(v): (0, v) if isinstance(v, Real) else (1, level(v)) for v in found.labels()}
    codes = found.positions(sorted(keys, key=keys.__getitem__))
    return require_filled(column, codes, "a group").astype(np.int64)


def group_names(column: pd.Series, codes: np.ndarray) -> tuple[str, ...]:
    return tuple(map(level, column.iloc[np.unique(codes, return_index=True)[1]].tolist()))


def require_filled(column: pd.Series, numbers: np.ndarray, what: str) -> np.ndarray:
    """The numbers of a column in which every row needs a finite one."""
    if (empty := np.isnan(numbers)).any():
        raise JaxgaError(
            f"{place(column, int(empty.argmax()))} is empty or NaN, and every row needs {what}."
            " Fill it in, or remove the row."
        )
    if np.isinf(numbers).any():
        raise _infinite(column, numbers)
    return numbers


def is_quantity(numbers: np.ndarray) -> bool:
    """Whether a target's numbers are too many for classes, or thin out at one end as counts do."""
    numbers = numbers[~np.isnan(numbers)]  # 'none' or '-' may be a class beside 1 and 2
    if not are_few(numbers):
        return True
    sizes = np.unique(numbers, return_counts=True)[1]
    if len(sizes) < 5 or sizes.min() >= _RARE:
        return False
    return bool(3 * min(sizes[:2].max(), sizes[-2:].max()) <= sizes.max())


def _plain_values(frame: pd.DataFrame, positions: np.ndarray, plain: np.ndarray) -> np.ndarray:
    """A row for each of these columns, which is left unset unless the column is `plain`."""
    if len(positions) and plain.all() and (np.diff(positions) == 1).all():
        block = frame.iloc[:, positions[0] : positions[-1] + 1]
        if set(block.dtypes) == {np.dtype(np.float64)}:  # pandas holds these just as a Dataset does
            return np.ascontiguousarray(block.to_numpy().T)
    values = np.empty((len(positions), len(frame)))
    rows, step = np.flatnonzero(plain), max(1, 2**20 // max(len(frame), 1))
    for part in (rows[start : start + step] for start in range(0, len(rows), step)):
        values[part] = frame.iloc[:, positions[part]].to_numpy(np.float64, na_value=np.nan).T
    return values


def _infinite(column: pd.Series, numbers: np.ndarray) -> JaxgaError:
    where = place(column, int(np.isinf(numbers).argmax()))
    return JaxgaError(
        f"{where} is infinite. Put a number there, empty the cell, or pass it as --missing."
    )
