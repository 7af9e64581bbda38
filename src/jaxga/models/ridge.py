"""Exact ridge regression, with the penalty that makes the training rows most likely.

Read as a Bayesian model, ridge regression has weights from a normal prior. The *evidence* is the
likelihood of the targets under that prior, and has a closed form (MacKay, 1992). Maximising it
chooses the penalty with no folds. All of this is in float64, which collinear columns need.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

_PENALTIES = np.geomspace(1e-10, 100, 37)
"""For each independent row."""


class Spectrum(NamedTuple):
    """The eigenvalues of the inputs' Gram matrix, and what the targets have along each vector."""

    values: Float[np.ndarray, " rank"]
    vectors: Float[np.ndarray, "inputs rank"]
    moments: Float[np.ndarray, "rank outputs"]

    def weights(self, penalty: float) -> Float[np.ndarray, "inputs outputs"]:
        return self.vectors @ (self.moments / (self.values + penalty)[:, None])


def spectrum_of(
    x: Float[np.ndarray, "inputs rows"], y: Float[np.ndarray, "rows outputs"]
) -> Spectrum:
    """Of centred inputs and targets. With more inputs than rows, the rows' Gram matrix serves."""
    if len(x) <= len(y):
        values, vectors = np.linalg.eigh(x @ x.T)
        return Spectrum(np.maximum(values, 0), vectors, vectors.T @ (x @ y))
    values, of_rows = np.linalg.eigh(x.T @ x)
    real = values > 1e-13 * values[-1]
    roots, of_rows = np.sqrt(values[real]), of_rows[:, real]
    return Spectrum(roots**2, x @ (of_rows / roots[None]), roots[:, None] * (of_rows.T @ y))


def most_likely_penalty(spectrum: Spectrum, total: float, units: float) -> tuple[float, float]:
    """The penalty, and the variance of the noise under it.

    `total` is the targets' sum of squares, over rows whose weights add up to `units`.
    """
    penalties = units * _PENALTIES[:, None]
    explained = (spectrum.moments**2).sum(axis=1) / (spectrum.values + penalties)
    residual = np.maximum(total - explained.sum(axis=1), 1e-12 * units)
    complexity = np.log1p(spectrum.values / penalties).sum(axis=1)
    best = np.argmin((units - 1) * np.log(residual) + complexity)
    return float(penalties[best, 0]), float(residual[best] / units)
