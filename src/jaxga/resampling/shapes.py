"""Numeric columns that a model cannot use as they stand: long tails, and codes of categories."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxga.arrays import cells_at, sample_of
from jaxga.tables.dataset import Dataset

MAX_LEVELS = 64
"""A column's commonest levels get an input each; the rest share the all-zero code."""
LONG_TAIL = 9.0
"""The kurtosis of an exponential distribution."""
FEWEST_CODES = 5
"""A network learns any function of fewer values from the number alone."""
_SAMPLE_ROWS = 4096
_BLOCK_COLUMNS = 128


class Shapes(NamedTuple):
    tails: dict[int, tuple[float, float]]
    """For a long-tailed column, the centre and unit of asinh((x - centre) / unit)."""
    codes: dict[int, list[float]]
    """For a column of codes, its values."""


def find_shapes(dataset: Dataset, rows: Int[np.ndarray, " rows"]) -> Shapes:
    rows, shapes = sample_of(rows, len(dataset.names), _SAMPLE_ROWS), Shapes({}, {})
    numeric = np.flatnonzero([levels is None for levels in dataset.levels])
    for start in range(0, len(numeric), _BLOCK_COLUMNS):
        columns = numeric[start : start + _BLOCK_COLUMNS]
        rising = np.sort(cells_at(dataset.values, columns, rows), axis=1)
        filled = np.count_nonzero(~np.isnan(rising), axis=1)
        distinct = 1 + np.count_nonzero(rising[:, 1:] > rising[:, :-1], axis=1)
        with np.errstate(all="ignore"):
            long = (distinct > 3) & (_kurtosis(rising, filled) > LONG_TAIL)
            shapes.tails.update(
                zip(columns[long].tolist(), _bends(rising[long], filled[long]), strict=True)
            )
        few = (distinct >= FEWEST_CODES) & (distinct <= np.minimum(MAX_LEVELS, filled / 4))
        for column, cells in zip(columns[few].tolist(), rising[few], strict=True):
            values = cells[np.diff(cells, prepend=-np.inf) > 0]
            own = dataset.values[column, rows]
            if _are_counted(values) and _is_unordered(dataset, rows, own, values):
                shapes.codes[column] = values.tolist()
    return shapes


def _kurtosis(rising: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """Without the outermost cell at each end, since one typing error makes no tail."""
    inner = np.arange(1, rising.shape[1]) < filled[:, None] - 1
    cells = np.where(inner, rising[:, 1:], 0.0)
    cells /= np.abs(cells).max(axis=1, keepdims=True, initial=0)  # so that no power overflows
    cells -= (cells.sum(axis=1) / (filled - 2))[:, None]
    cells *= cells * inner
    return (filled - 2) * np.einsum("cr,cr->c", cells, cells) / cells.sum(axis=1) ** 2


def _bends(rising: np.ndarray, filled: np.ndarray) -> list[tuple[float, float]]:
    """The curve is straight over the densest fifth of the cells, and a logarithm beyond."""
    each = np.arange(len(rising))
    places = np.outer(filled - 1, np.linspace(0, 1, 9)).astype(int)
    eighths = rising[each[:, None], places]
    densest = np.diff(eighths).argmin(axis=1)
    centre = eighths[each, densest] / 2 + eighths[each, densest + 1] / 2
    distance = np.sort(np.abs(rising - centre[:, None]), axis=1)
    tied = np.count_nonzero(distance == 0, axis=1)
    unit = distance[each, tied + (filled - tied) // 5]
    return list(zip(centre.tolist(), unit.tolist(), strict=True))


def _are_counted(values: np.ndarray) -> bool:
    """Whether these are whole numbers, as codes are, or were so before they were standardised."""
    with np.errstate(all="ignore"):
        steps = np.diff(values) / np.diff(values).min()
        return any(np.abs(each - each.round()).max() < 1e-3 for each in (values, steps))


def _is_unordered(
    dataset: Dataset, rows: np.ndarray, cells: np.ndarray, values: np.ndarray
) -> bool:
    """Whether the target jumps from each of a column's values to the next, and follows no curve."""
    filled = ~np.isnan(cells)
    rows, level = rows[filled], values.searchsorted(cells[filled])
    if dataset.groups is not None:  # The rows of a group that share a value count once.
        once = np.unique(dataset.groups[rows] * len(values) + level, return_index=True)[1]
        rows, level = rows[once], level[once]
    counts, steps, target = np.bincount(level), len(values) - 1, dataset.target[rows]
    if dataset.classes is None:
        ranks = np.sort(target).searchsorted(target)  # so that no outlier sways the test
        sums, variance = np.bincount(level, ranks)[:, None], ranks.var()
    else:
        sides = len(dataset.classes)
        sums = np.bincount(level * sides + target, minlength=len(values) * sides).reshape(-1, sides)
        variance = 1 - ((sums.sum(axis=0) / len(rows)) ** 2).sum()
    means = sums / counts[:, None] - sums.sum(axis=0) / len(rows)
    # Both of these are about `variance` where the column says nothing, and equal in any order.
    between = counts @ (means**2).sum(axis=1) / steps
    jumps = ((np.diff(means, axis=0) ** 2).sum(axis=1) / (1 / counts[1:] + 1 / counts[:-1])).mean()
    # Wilson and Hilferty's bound on a chi-square at 3.5 sigma. Neighbouring jumps share a level.
    spread = 1 / (3 * steps * max(means.shape[1] - 1, 1))
    by_chance = variance * (1 - spread + 3.5 * np.sqrt(spread)) ** 3
    return bool(jumps > max(by_chance, between / 3))
