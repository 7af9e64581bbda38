"""Exact ridge regression, whose penalty is chosen with no folds.

All of this is in float64, which collinear columns need.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

_PENALTIES = np.geomspace(1e-10, 100, 37)
"""For each independent row."""
_CAUTION = 1.2
"""Each degree of freedom counts as this many. At 1, a wide table is often fitted exactly (Kim and
Gu, 2004)."""


class Spectrum(NamedTuple):
    """The eigenvalues of the inputs' Gram matrix, and what the targets have along each vector."""

    values: Float[np.ndarray, " rank"]
    moments: Float[np.ndarray, "rank outputs"]
    to_inputs: Callable[[np.ndarray], np.ndarray]
    """From (rank, outputs) weights on the eigenvectors to those on the inputs."""
    rows: Callable[[], Float[np.ndarray, "rank rows"]]
    """Each row's place along the eigenvectors."""

    def weights(self, penalty: float) -> Float[np.ndarray, "inputs outputs"]:
        return self.to_inputs(self.moments / (self.values + penalty)[:, None])


PenaltyRule = Callable[[Spectrum, float, float], tuple[float, float]]


def spectrum_of(
    x: Float[np.ndarray, "inputs rows"], y: Float[np.ndarray, "rows outputs"]
) -> Spectrum:
    """Of centred inputs and targets. With more inputs than rows, the rows' Gram matrix serves, and
    the eigenvectors, which would be as large as `x`, are never formed."""
    if len(x) <= len(y):
        values, vectors = np.linalg.eigh(x @ x.T)
        moments = vectors.T @ (x @ y)
        return Spectrum(np.maximum(values, 0), moments, vectors.dot, lambda: vectors.T @ x)
    values, of_rows = np.linalg.eigh(x.T @ x)
    real = values > 1e-13 * values[-1]
    roots, of_rows = np.sqrt(values[real])[:, None], of_rows[:, real]
    rows = roots * of_rows.T
    return Spectrum(values[real], rows @ y, lambda w: x @ (of_rows @ (w / roots)), lambda: rows)


def penalty_by_gcv(spectrum: Spectrum, total: float, units: float) -> tuple[float, float]:
    """By generalised cross-validation: the penalty, and the variance of the noise under it.

    `total` is the targets' sum of squares, over rows whose weights add up to `units`.
    """
    values, penalties = spectrum.values[None], units * _PENALTIES[:, None]
    along = (spectrum.moments**2).sum(axis=1)[None]
    explained = along * (values + 2 * penalties) / (values + penalties) ** 2
    residual = np.maximum(total - explained.sum(axis=1), 1e-12 * units)
    free = np.maximum(units - 1 - _CAUTION * (values / (values + penalties)).sum(axis=1), 1e-9)
    best = np.argmin(np.where(free >= min(1, free[-1]), residual / free**2, np.inf))
    return float(penalties[best, 0]), float(residual[best] / free[best])


def penalty_by_evidence(spectrum: Spectrum, total: float, units: float) -> tuple[float, float]:
    """The same two, as they make the targets most likely if the weights are drawn at random.

    It is the steadier choice on a wide table. It is far too strong where the signal lies in
    directions of little variance, as in spectra.
    """
    values, penalties = spectrum.values[None], units * _PENALTIES[:, None]
    explained = (spectrum.moments**2).sum(axis=1)[None] / (values + penalties)
    residual = np.maximum(total - explained.sum(axis=1), 1e-12 * units)
    best = np.argmin((units - 1) * np.log(residual) + np.log1p(values / penalties).sum(axis=1))
    return float(penalties[best, 0]), float(residual[best] / units)
