"""What a model with no columns can score."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import InnerFolds
from jaxga.scoring.metrics import Metric, Outputs

_GUESSED_CELLS = 20_000
_MOST_CONSTANTS = 8


def no_column_scores(
    metric: Metric, folds: Sequence[Fold]
) -> Float[np.ndarray, "folds 1+resamples"]:
    """The scores of the best way to answer without looking at a row.

    The best way differs by metric: the majority for accuracy, always "yes" for F1, guessing at the
    class rates for macro F1, the median for MAE. A weaker one makes noise look like signal.
    """
    try:
        totals = np.sum(
            [
                [metric.on_rows(way, fold, slice(None)).mean() for way in _ways(metric, fold)]
                for fold in folds
            ],
            axis=0,
        )
    except Exception:
        if not metric.custom:
            raise
        # The scorer needs a real model, for its coefficients perhaps, so there is no baseline.
        return np.full((len(folds), 1 + folds[0].resamples), np.nan)
    best = int(np.nan_to_num(totals, nan=-np.inf).argmax())
    return np.array([metric.on_fold(_ways(metric, f)[best], f).mean(axis=0) for f in folds])


def usable(metric: Metric, fold: Fold) -> bool:
    """Whether the fold has two classes to learn, and test rows that suit the metric."""
    if not len(fold.train.at) or not len(fold.test.at):
        return False
    if fold.classes is None:
        return not metric.relative or fold.test_variance > 0
    return bool(np.ptp(fold.train.target) and (np.ptp(fold.test.target) or not metric.balanced))


def scorable(metric: Metric, folds: InnerFolds) -> InnerFolds:
    """Without the folds that are not `usable`."""
    regular, fresh = (
        [f for f in part if usable(metric, f)] for part in (folds.regular, folds.fresh)
    )
    if not regular:
        raise JaxgaError(
            f"No fold can be scored by {metric.name}: each lacks a class, or "
            "variation in the target, on one side. Use other splits or another metric."
        )
    return folds._replace(regular=regular, fresh=fresh, skipped=len(folds.regular) - len(regular))


def _ways(metric: Metric, fold: Fold) -> list[Outputs]:
    target, weights, rows = fold.train.target, fold.train.weights, len(fold.test.at)

    def always(outputs: object) -> Outputs:
        answer = np.array(outputs, float)[None, :, None]
        return np.broadcast_to(answer, (*answer.shape[:2], rows))

    if fold.classes is None:
        median = np.quantile(target, 0.5, weights=weights, method="inverted_cdf")
        return [always([np.average(target, weights=weights)]), always([median])]
    classes = len(fold.classes)
    rates = np.bincount(target, weights, classes) / weights.sum()
    ways = [always(np.log(np.maximum(rates, 1e-15)))]
    if metric.needs == "labels":
        certain = 30.0 * np.eye(classes)
        if not metric.linear:
            draws = (max(_GUESSED_CELLS // (rows * classes), 1), rows)
            guesses = np.random.default_rng(0).choice(classes, draws, p=rates)
            ways.append(certain[guesses].transpose(0, 2, 1))
        ways.append(always(certain[-1]))
        # Where the classes drift, the test rows' majority is not the training rows'.
        ways += [always(answer) for answer in certain[: min(classes - 1, _MOST_CONSTANTS)]]
    return ways
