"""Ridge and logistic regression, each taken to its optimum."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from jaxga.models.pieces import Pieces
from jaxga.models.ridge import Spectrum, penalty_by_gcv, spectrum_of
from jaxga.resampling.folds import Fold

_CLOSE = 0.02
"""To the optimum, in about the standard errors of the weights."""


@dataclass(frozen=True, eq=False)
class FittedLinear:
    """A weighted sum of `Pieces`."""

    source: Int[np.ndarray, " pieces"]
    bounds: Float[np.ndarray, "2 pieces"]
    kernel: Float[np.ndarray, "outputs pieces"]
    intercepts: Float[np.ndarray, " outputs"]

    def outputs(
        self, x: Float[np.ndarray, "rows inputs"], needs: str = "labels"
    ) -> Float[np.ndarray, "1 outputs rows"]:
        pieces = Pieces(self.source, self.bounds).of(x.T)
        return (self.kernel @ pieces + self.intercepts[:, None])[None]


def fit_linear(
    fold: Fold, inputs: np.ndarray, pieces: Pieces, balanced: bool, weight_decay: float | None
) -> FittedLinear:
    """On these pieces of these inputs, from the fold's training rows.

    Unless a `weight_decay` is given, the penalty is the one that suits least squares
    best. A logistic weight is about a least-squares one over the noise's variance, as in
    discriminant analysis, so that penalty serves classes too.
    """
    x = pieces.of(fold.view.x[inputs].take(fold.train.at, axis=1)).astype(np.float64)
    x /= pieces.units[:, None]
    weights, y = fold.training_weights(balanced), fold.as_numbers(fold.train.target)
    weights = weights * (fold.units / weights.sum())
    centre, mean, roots = x @ weights / fold.units, weights @ y / fold.units, np.sqrt(weights)
    x -= centre[:, None]
    x *= roots[None]
    target = (y - mean[None]) * roots[:, None]
    spectrum = spectrum_of(x, target)
    if weight_decay is None:
        penalty, noise = penalty_by_gcv(spectrum, (target**2).sum(), fold.units)
        if fold.classes is not None:
            penalty *= noise / len(fold.classes)
    else:
        penalty = max(weight_decay, 1e-12) * fold.units
    if fold.classes is None:
        kernel, intercepts = spectrum.weights(penalty).T, mean
    else:
        kernel, intercepts = _logistic(y, weights, spectrum, penalty)
    middle, spread = fold.target_scale
    intercepts = (intercepts - kernel @ centre) * spread + middle
    return FittedLinear(*pieces, kernel / pieces.units[None] * spread, intercepts)


def _logistic(
    y: Float[np.ndarray, "rows classes"],
    weights: Float[np.ndarray, " rows"],
    spectrum: Spectrum,
    penalty: float,
) -> tuple[np.ndarray, np.ndarray]:
    """By L-BFGS on whitened inputs, so that collinear columns do not slow it."""
    from scipy.optimize import minimize  # a third of a second that other models need not pay

    classes, total = y.shape[1], weights.sum()
    stretch = 1 / np.sqrt(np.append(spectrum.values, total) / classes + penalty)
    stretch[-1] = np.sqrt(classes / total)
    z = np.vstack([spectrum.rows(), np.sqrt(weights)])
    z /= z[-1:].copy()  # The spectrum's rows are weighted, and the last is the intercept's ones.
    z *= stretch[:, None]
    decay = np.append(penalty * stretch[:-1] ** 2, 0.0)[None]
    truth = np.ascontiguousarray(y.T * weights[None])

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        kernel = flat.reshape(classes, -1)
        logits = kernel @ z
        logits -= logits.max(axis=0, keepdims=True)
        odds = np.exp(logits)
        sums, pull = odds.sum(axis=0), decay * kernel
        loss = weights @ np.log(sums) - np.vdot(truth, logits) + np.vdot(pull, kernel) / 2
        return loss, ((odds * (weights / sums)[None] - truth) @ z.T + pull).ravel()

    start = np.zeros(classes * len(z))
    found = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"gtol": _CLOSE}
    )
    kernel = found.x.reshape(classes, -1) * stretch[None]
    return spectrum.to_inputs(kernel[:, :-1].T).T, kernel[:, -1]
