"""Dates among the features: those that only count the rows, and those that explain the target."""

import numpy as np

from jaxga.resampling.dependence.points import Points
from jaxga.resampling.dependence.quick import Answers
from jaxga.resampling.dependence.stretches import Order, sorted_by_class
from jaxga.resampling.dependence.units import codes_of
from jaxga.resampling.encoding import WAVE, fit_encoder
from jaxga.tables.dataset import Dataset

_RUNS_ALONG = 0.9
"""The correlation between a date's ranks and an order from which they are one order."""


def dates_along(table: Dataset, order: Order) -> list[int]:
    """The date features that rise or fall along this order of the rows."""
    found = []
    for at in table.date_columns:
        cells = table.values[at, order]
        ranks = codes_of(cells[~np.isnan(cells)])
        if ranks.any() and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _RUNS_ALONG:
            found.append(at)
    return found


def counting_dates(table: Dataset) -> list[int]:
    """Those that run down a file that is sorted by its target, as sample numbers would."""
    rows, steps = np.arange(table.rows), np.diff(table.target)
    is_sorted = sorted_by_class(table, rows) or not (steps > 0).any() or not (steps < 0).any()
    return dates_along(table, rows) if is_sorted else []


def ordering_dates(table: Dataset) -> list[int]:
    """Those that are the order that the user gave."""
    if table.order is None:
        return []
    ranks = codes_of(table.order)
    return [at for at in table.date_columns if np.array_equal(codes_of(table.values[at]), ranks)]


def calendar_points(table: Dataset, dates: list[int]) -> tuple[Points, Points]:
    """All the inputs that a model gets for these dates, and their waves alone."""
    own, rows = table.only(np.array(dates)), np.arange(table.rows)
    encoder = fit_encoder(own, rows)
    inputs = encoder.transform(own.values, rows)[:-1].T
    return inputs, inputs[:, encoder.level <= WAVE]


def left_by(calendar: Points, answers: Answers) -> Answers:
    """The part of the target that is neither a straight trend nor a cycle."""
    x, y = _centred(calendar), _centred(answers)
    return y - x @ np.linalg.lstsq(x, y)[0]


def recurring_share(waves: Points, answers: Answers) -> float:
    """The share of the variance in one half of these rows that the other half's cycles foretell."""
    x, y = ([*map(_centred, np.array_split(each, 2))] for each in (waves, answers))
    errors = [y[1 - k] - x[1 - k] @ np.linalg.lstsq(x[k], y[k])[0] for k in (0, 1)]
    return 1 - float((np.vstack(errors) ** 2).sum() / max((np.vstack(y) ** 2).sum(), 1e-12))


def _centred(columns: np.ndarray) -> np.ndarray:
    return columns - columns.mean(axis=0, dtype=float)
