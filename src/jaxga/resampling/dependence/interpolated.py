"""Rows that were made up between two others of their class, as SMOTE makes them.

No one sign shows them in every table, since rows get shuffled and cells get rounded. So three signs
each mark some rows of a class, and those are left out if they also stay inside the others' range.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
from jaxtyping import Bool, Float

from jaxga.resampling.dependence.columns import Column
from jaxga.resampling.dependence.lines import LEAST_SHARE, Marked, on_lines
from jaxga.resampling.dependence.points import sampled_columns
from jaxga.resampling.splits import Rows
from jaxga.tables.dataset import Dataset

_MOST_CLASSES = 20
_BY_CHANCE = 0.05
_MARKS = 4096
"""The rows that a column's step is read from."""

Cells = Float[np.ndarray, "columns rows"]


def without_interpolated_rows(dataset: Dataset) -> Dataset:
    """They get no weight. Each repeats two real rows, so no split can keep it apart from both."""
    if dataset.classes is None or dataset.independent or len(dataset.classes) > _MOST_CLASSES:
        return dataset
    rows, made = dataset.usable_rows, np.zeros(dataset.rows, bool)
    classes = [rows[dataset.target[rows] == label] for label in np.unique(dataset.target[rows])]
    for sign in (_appended, _between_steps, on_lines):
        more = made.copy()
        for own, some in sign(dataset, [own[~made[own]] for own in classes]):
            more[own[some]] |= _stay_inside(_cells_of(dataset, own), some)
        if any(not more[own].any() for own in _largest(classes)):
            made = more
    if not made.any():
        return dataset
    finding = (
        f"Left out {made.sum():,} interpolated rows: each lies between two others of its class, as "
        "after SMOTE, and would give those away. To keep them, pass --groups none "
        "(groups='none' in Python)."
    )
    weights = np.where(made, 0, dataset.row_weights)
    return replace(dataset, weights=weights, findings=(*dataset.findings, finding))


def _largest(classes: list[Rows]) -> list[Rows]:
    """Oversampling spares one of these classes."""
    return [own for own in classes if 2 * len(own) > max(map(len, classes))]


def _appended(dataset: Dataset, classes: list[Rows]) -> Iterator[Marked]:
    """An oversampler adds rows at the table's end, until the class is as large as another."""
    for own in classes:
        run = np.flatnonzero(np.diff(own) > 1).max(initial=-1) + 1
        matches = any(len(other) == len(own) and other[-1] < own[run] for other in classes)
        if matches and 0 < run < (1 - LEAST_SHARE) * len(own):
            cells = _cells_of(dataset, own)
            # The run may begin with a few real rows.
            added = np.arange(len(own)) >= max(run, _records(cells).argmax(axis=1).max() + 1)
            new = added[np.unique(cells, axis=1, return_index=True)[1]]
            if 2 * new.sum() > added.sum():  # Copies are grouped instead.
                yield own, added


def _between_steps(dataset: Dataset, classes: list[Rows]) -> Iterator[Marked]:
    """Measurements are recorded in even steps, such as tenths. Made-up cells fall between them."""
    sample = dataset.values[:, dataset.usable_rows[:: dataset.rows // 256 + 1]]
    columns = sampled_columns(dataset.values, np.flatnonzero((sample > np.floor(sample)).any(1)))
    for spared, at in product(_largest(classes), columns):
        off = _off_steps(dataset.values[at], spared)
        yield from ((own, off[own]) for own in classes if off[own].any())


@np.errstate(all="ignore")  # A step that overflows is missed by no cell.
def _off_steps(cells: Column, spared: Rows) -> np.ndarray:
    """Which cells miss the steps of the spared rows, each by an amount of its own."""
    marks = np.unique(cells[spared[:_MARKS]])
    if len(marks := marks[~np.isnan(marks)]) > 1:
        span = marks[-1] - marks[0]
        # A column that was scaled has steps too, but not decimal ones.
        for step in (span / np.round(span / np.diff(marks).min()), *0.1 ** np.arange(7)):
            if not _misses(marks - marks[0], step).any():
                off = _misses(cells - marks[0], step)
                return off & (not off[spared].any() and 2 * len(np.unique(cells[off])) > off.sum())
    return np.zeros(len(cells), bool)


def _misses(values: np.ndarray, step: float) -> np.ndarray:
    return np.abs(values / step - np.round(values / step)) > 1e-3


def _cells_of(dataset: Dataset, rows: Rows) -> Cells:
    return dataset.values[
        np.ix_(sampled_columns(dataset.values, np.arange(len(dataset.names))), rows)
    ]


def _records(cells: Cells) -> Bool[np.ndarray, "records rows"]:
    """The rows that hold each column's lowest value, and its highest."""
    ends = (end.reduce(cells, axis=1, keepdims=True) for end in (np.fmin, np.fmax))
    records = np.concatenate([cells == end for end in ends])
    return records[records.any(axis=1)]


def _stay_inside(cells: Cells, some: np.ndarray) -> bool:
    """Whether some rows hold fewer records than real ones would. Between others, they hold none."""
    records = _records(cells)
    # Columns that go together have their records in one row, which counts once.
    records = records[np.unique(records.argmax(axis=1), return_index=True)[1]]
    chances = some.mean() ** records.sum(axis=1)
    by_count = reduce(np.convolve, np.c_[1 - chances, chances], np.ones(1))
    held = (~records[:, ~some].any(axis=1)).sum()
    return bool(some.mean() > LEAST_SHARE and by_count[: held + 1].sum() < _BY_CHANCE)
