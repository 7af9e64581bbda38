"""The built-in metrics' arithmetic, written once for NumPy and for a compiled chunk.

Outputs are (..., outputs, rows), and a score comes back for each leading index. A row of no weight
has no effect. Classes are counted before they are divided, so that equal counts tie exactly.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

Array = Any
"""NumPy's or JAX's."""

_SMALLEST_LOG = float(np.log(np.finfo(np.float64).eps))
"""Where scikit-learn clips a probability."""


class Truth(NamedTuple):
    target: Array
    weights: Array
    spread: Array = 1.0
    """One unit of `target`, in the units of the user's own target."""
    variance: Array = np.nan
    """R2's denominator."""
    positive: int = 1
    """The class that F1 is of."""


def log_probabilities(outputs: Array) -> Array:
    xp = outputs.__array_namespace__()
    shifted = outputs - outputs.max(axis=-2, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(axis=-2, keepdims=True))


def accuracy(outputs: Array, truth: Truth) -> Array:
    return _mean(_labels(outputs) == _like(truth.target, outputs[..., 0, :]), truth)


def balanced_accuracy(outputs: Array, truth: Truth) -> Array:
    hits, actual, _ = _counts(outputs, truth)
    return _mean_ratio(hits, actual)


def f1_macro(outputs: Array, truth: Truth) -> Array:
    hits, actual, predicted = _counts(outputs, truth)
    return _mean_ratio(2 * hits, actual + predicted)


def f1(outputs: Array, truth: Truth) -> Array:
    if outputs.shape[-2] > 2:
        return f1_macro(outputs, truth)
    hits, actual, predicted = (counts[..., truth.positive] for counts in _counts(outputs, truth))
    return _ratio(2 * hits, actual + predicted)


def roc_auc(outputs: Array, truth: Truth) -> Array:
    xp, classes = outputs.__array_namespace__(), outputs.shape[-2]
    if classes == 2:
        return _area(outputs[..., 1, :] - outputs[..., 0, :], truth.target == 1, truth.weights)
    member = _membership(truth.target, classes)
    areas = _area(log_probabilities(outputs), member, truth.weights)
    present = _like((member & (truth.weights > 0)[None]).any(axis=-1), areas)
    return xp.where(present, areas, 0).sum(axis=-1) / present.sum(axis=-1, dtype=areas.dtype)


def neg_log_loss(outputs: Array, truth: Truth) -> Array:
    xp, member = outputs.__array_namespace__(), _membership(truth.target, outputs.shape[-2])
    chosen = xp.where(_like(member, outputs), log_probabilities(outputs), 0).sum(axis=-2)
    return _mean(xp.maximum(chosen, _SMALLEST_LOG), truth)


def r2(outputs: Array, truth: Truth) -> Array:
    return 1 - _mean(_residuals(outputs, truth) ** 2, truth) / truth.variance


def neg_mean_absolute_error(outputs: Array, truth: Truth) -> Array:
    return -_mean(abs(_residuals(outputs, truth)), truth) * truth.spread


def _like(array: Array, other: Array) -> Array:
    return other.__array_namespace__().broadcast_to(array, other.shape)


def _mean(values: Array, truth: Truth) -> Array:
    # Not a matrix product, whose rounding would depend on how many jobs are scored together.
    weighted = values * _like(truth.weights, values)
    if isinstance(weighted, np.ndarray):
        weighted = np.ascontiguousarray(weighted)
    return weighted.sum(axis=-1) / truth.weights.sum()


def _ratio(part: Array, whole: Array) -> Array:
    return part / whole.__array_namespace__().where(whole > 0, whole, 1)


def _mean_ratio(part: Array, whole: Array) -> Array:
    """Over the classes that have a `whole`."""
    return _ratio(part, whole).sum(axis=-1) / (whole > 0).sum(axis=-1, dtype=part.dtype)


def _residuals(outputs: Array, truth: Truth) -> Array:
    return outputs[..., 0, :] - _like(truth.target, outputs[..., 0, :])


def _labels(outputs: Array) -> Array:
    return outputs[..., 1, :] > outputs[..., 0, :] if outputs.shape[-2] == 2 else outputs.argmax(-2)


def _membership(codes: Array, classes: int) -> Array:
    """(..., rows) to (..., classes, rows)."""
    return codes[..., None, :] == np.arange(classes).reshape(*[1] * (codes.ndim - 1), -1, 1)


def _counts(outputs: Array, truth: Truth) -> tuple[Array, Array, Array]:
    """By class, the weight of the rows that are rightly called it, that are it, and called it."""
    labels, classes = _labels(outputs), outputs.shape[-2]
    target, weights = _like(truth.target, labels), _like(truth.weights, labels)

    def by_class(codes: Array, weights: Array) -> Array:
        if not isinstance(codes, np.ndarray):
            return (_membership(codes, classes) * weights[..., None, :]).sum(axis=-1)
        jobs = codes.size // codes.shape[-1]
        cells = codes.reshape(jobs, -1) + classes * np.arange(jobs)[:, None]
        totals = np.bincount(cells.ravel(), weights.ravel(), jobs * classes)
        return totals.reshape(*codes.shape[:-1], classes)

    hits = by_class(target, weights * (labels == target))
    return hits, by_class(target, weights), by_class(labels, weights)


def _area(values: Array, positive: Array, weights: Array) -> Array:
    """The chance that a positive row outranks a negative one; a tie counts a half."""
    xp = values.__array_namespace__()
    order = xp.argsort(values, axis=-1, stable=False)
    rising, positive, weights = (
        xp.take_along_axis(_like(array, values), order, axis=-1)
        for array in (values, positive, weights)
    )
    step = rising != xp.roll(rising, 1, axis=-1)

    def strictly_below(side: Array) -> Array:
        before = xp.where(step, side.cumsum(axis=-1) - side, 0)
        if isinstance(before, np.ndarray):
            return np.maximum.accumulate(before, axis=-1)
        return jax.lax.cummax(before, axis=before.ndim - 1)

    ayes, noes = weights * positive, weights * ~positive
    lead = (ayes * strictly_below(noes) - noes * strictly_below(ayes)).sum(axis=-1)
    return 0.5 + 0.5 * lead / (ayes.sum(axis=-1) * noes.sum(axis=-1))
