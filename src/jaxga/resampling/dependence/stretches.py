"""Stretches of an order of the rows: the file's own, a date's or an id's."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from jaxga.resampling.dependence.points import Points
from jaxga.resampling.dependence.quick import FOLDS, Answers, QuickModel, ridge
from jaxga.resampling.dependence.units import Units, codes_of
from jaxga.tables.dataset import Dataset

FILE_ORDER = "the table's order"
STRETCHES = 2 * FOLDS
WANDERS = 0.85
"""The correlation between neighbouring rows from which the columns do nothing but drift."""
_MOST_ROWS = 4096

Order = Int[np.ndarray, " rows"]
"""The rows, from the first to the last."""


def orders_of(table: Dataset) -> Iterator[tuple[str, Order]]:
    """Each distinct order and its name, but none that merely sorts a quantity to be predicted."""
    orders = {FILE_ORDER: np.arange(table.rows)}
    for name in table.sequences:
        rows = np.argsort(table.set_aside[name], kind="stable")
        if not any(np.array_equal(rows, known) for known in orders.values()):
            orders[name] = rows
    for name, rows in orders.items():
        steps = np.diff(table.target[rows])
        if table.classes is not None or ((steps > 0).any() and (steps < 0).any()):
            yield name, rows


def sorted_by_class(table: Dataset, order: Order) -> bool:
    """Whether some class is all but missing from one half of the order."""
    if table.classes is None:
        return False
    first = np.bincount(table.target[order[: len(order) // 2]], minlength=len(table.classes))
    counts = np.bincount(table.target, minlength=len(table.classes))
    return bool(counts[np.minimum(first, counts - first) < counts / 10].sum() > table.rows / 10)


def stretches_of(table: Dataset, points: Points, order: Order, units: Units) -> Units:
    """Cut the order, or each class of a table that is sorted by class. Units stay whole."""
    stretch, parts = np.zeros(table.rows, int), [order]
    if sorted_by_class(table, order):
        parts = [order[table.target[order] == label] for label in np.unique(table.target)]
    for number, rows in enumerate(parts):
        count = STRETCHES if len(parts) == 1 else FOLDS
        stretch[rows] = number * count + _cut(points, rows, min(count, len(rows)))
    return codes_of(stretch[np.unique(units, return_index=True)[1]][units])


def _cut(points: Points, rows: Order, count: int) -> Units:
    """About evenly, but where the rows change most, so that runs of replicates stay whole."""
    reach, cuts = min(len(rows) // (3 * count), 50), []
    for even in np.arange(1, count) * len(rows) // count:
        steps = np.diff(points[rows[even - reach - 1 : even + reach + 1]], axis=0)
        cuts.append(even - reach + (steps**2).sum(axis=1).argmax())
    return np.searchsorted(cuts, np.arange(len(rows)), side="right")


def autocorrelation(series: Answers) -> float:
    """Between neighbouring rows of centred columns."""
    return float(np.vdot(series[1:], series[:-1]) / max(np.vdot(series, series), 1e-12))


def lasting_signal(model: QuickModel, points: Points, order: Order) -> float:
    """In standard errors, how well a linear model foretells the target without neighbouring rows.

    It learns from one half of the order and is tested on the other, on the rows and on their steps.
    """
    table, rows = model.table, order[:: len(order) // _MOST_ROWS + 1]
    half = 2 * np.arange(len(rows)) // len(rows)
    if by_class := sorted_by_class(table, order):
        for label in np.unique(table.target[rows]):
            own = table.target[rows] == label
            half[own] = 2 * np.arange(own.sum()) // own.sum()
    x, y = points[rows], model.answers[rows]
    slopes = ridge(x, y, half)
    # Both directions measure one correlation, so their errors add.
    total, error = np.sum([_agreement(x[half == k] @ slopes[k], y[half == k]) for k in (0, 1)], 0)
    # A target that wanders leaves so few independent moves that the error is itself unsure.
    on_rows = total / max(error if by_class else 2 * error, 1e-12)
    # Unrelated series that drift correlate by chance, but their steps from row to row do not.
    at = model.rng.permutation(len(order) - 1)[:_MOST_ROWS]
    x, y = (each[order[at + 1]] - each[order[at]] for each in (points, model.answers))
    half = 2 * at // len(order)
    products = ((x @ ridge(x, y, half))[half, np.arange(len(at))] * y).sum(axis=1)
    return float(max(on_rows, products.sum() / max(np.linalg.norm(products), 1e-12)))


def _agreement(said: Answers, truth: Answers) -> tuple[float, float]:
    """The sum of two series' products, and Bartlett's standard error, which allows for drift."""
    said, truth = said - said.mean(axis=0), truth - truth.mean(axis=0)
    total = np.vdot(said, truth)
    left = said - truth * total / max(np.vdot(truth, truth), 1e-12)
    power = [np.abs(np.fft.fft(each, axis=0)) ** 2 for each in (left, truth)]
    return float(total), float(np.sqrt((power[0] * power[1]).sum()) / len(said))
