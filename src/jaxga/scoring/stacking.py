"""A blend of models, and its calibration, from what they said of rows that they had not seen."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxga.models.ensemble import Calibration
from jaxga.resampling.folds import Fold
from jaxga.scoring.candidates import Blend
from jaxga.scoring.formulas import log_probabilities
from jaxga.scoring.metrics import Metric
from jaxga.scoring.pooling import pooled

_NO_SHARE = 1e-12
_LEAST_WEIGHT = 0.02
"""A lighter member is not worth its fit."""


def stacked(
    outputs: dict[int, Float[np.ndarray, "outputs rows"]],
    folds: Sequence[Fold],
    metric: Metric,
    *,
    balanced: bool,
    calibrated: bool,
) -> Blend:
    """`outputs` are some candidates' on the test rows of `folds`, one fold's after another's.

    `balanced` is whether they were trained with the same weight for every class.
    """
    target, weights, shares = _rows_of(folds)
    sound = {at: own[-len(shares) :] for at, own in outputs.items() if np.isfinite(own).all()}
    if not sound or not weights.any():
        return Blend()
    said = np.array([*sound.values()])
    if folds[0].classes is None:
        errors = (said - target[None, None]) * np.sqrt(weights)[None, None]
    else:
        truth = np.eye(len(shares))[:, target]
        say = weights / shares[target] if balanced else weights
        errors = (np.exp(log_probabilities(said)) - truth[None]) * np.sqrt(say)[None, None]
    mix = _best_mix(errors.reshape(len(said), -1))
    used = np.argsort(-mix, kind="stable")[: np.count_nonzero(mix >= _LEAST_WEIGHT)]
    mix, calibration = mix[used] / mix[used].sum(), None
    if calibrated:
        logits = np.tensordot(mix, said[used], 1)
        # A perfect model that weighs the classes alike lacks just their shares.
        slope, intercepts = _scaling(logits, truth, weights, np.log(shares) * balanced)
        cutoffs = np.full(len(shares), 1 / len(shares))
        if metric.balanced:  # A class that no row had is never predicted.
            cutoffs = np.where(shares > _NO_SHARE, shares, 1)
        calibration = Calibration(slope, intercepts, cutoffs)
    return Blend(tuple(np.array([*sound])[used].tolist()), tuple(mix.tolist()), calibration)


def _rows_of(folds: Sequence[Fold]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The test rows' targets; weights that add up to their independent rows; and the classes'
    shares in training. A class that its fold never saw tells nothing of a model."""
    _, target, weights = pooled(folds).test
    if folds[0].classes is not None:
        weights = weights * np.concatenate([f.mean_answer[f.test.target] > 0 for f in folds])
    weights = weights * (folds[0].independence / (weights.mean() or 1))
    shares = np.mean([fold.mean_answer for fold in folds], axis=0)
    return target, weights, np.maximum(shares, _NO_SHARE)


def _best_mix(errors: Float[np.ndarray, "models cells"]) -> Float[np.ndarray, " models"]:
    """The shares, which add up to 1, that leave the least squared error (Breiman, 1996).

    The metric cannot choose them. It may prefer a network whose weights have the right signs, but
    are so small that they vanish in the next fit.
    """
    from scipy.optimize import nnls  # a third of a second that a mere search need not pay

    errors = errors / (np.linalg.norm(errors, axis=1).min() or 1)
    # The last equation keeps the shares from all being zero, and changes only their sum.
    equations = np.vstack([np.linalg.qr(errors.T, mode="r"), np.ones(len(errors))])
    shares = nnls(equations, np.eye(len(equations))[-1], maxiter=1000)[0]
    return shares / shares.sum()


def _scaling(
    logits: Float[np.ndarray, "classes rows"],
    truth: Float[np.ndarray, "classes rows"],
    weights: Float[np.ndarray, " rows"],
    expected: Float[np.ndarray, " classes"],
) -> tuple[float, Float[np.ndarray, " classes"]]:
    """The slope and the intercepts with the least log loss (Alexandari and others, 2020).

    The slope's logarithm has a standard normal prior, and so have the intercepts, around those
    that are `expected`.
    """
    from scipy.optimize import minimize

    logits = logits - logits.mean(axis=0, keepdims=True)

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        slope = np.exp(point[0])
        logs = log_probabilities(slope * logits + (expected + point[1:])[:, None])
        errors = (np.exp(logs) - truth) * weights[None]
        gradient = np.append(slope * np.vdot(errors, logits), errors.sum(axis=1))
        return point @ point / 2 - (logs * truth).sum(axis=0) @ weights, point + gradient

    found = minimize(loss_and_gradient, np.zeros(1 + len(logits)), jac=True, method="L-BFGS-B").x
    return float(np.exp(found[0])), expected + found[1:]
