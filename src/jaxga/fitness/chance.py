"""What a model with no columns can score."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxga.data.folds import Fold
from jaxga.fitness.metrics import Metric, Outputs

_GUESSED_CELLS = 20_000


def no_column_scores(
    metric: Metric, folds: Sequence[Fold]
) -> Float[np.ndarray, "folds 1+resamples"]:
    """The scores of the best way to answer without looking at a row.

    The best way differs by metric: the majority for accuracy, always "yes" for F1, guessing at the
    class rates for macro F1, the median for MAE. A weaker one makes noise look like signal.
    """
    scores = np.array(
        [[metric.on_fold(way, fold).mean(axis=0) for way in _ways(metric, fold)] for fold in folds]
    )
    return scores[:, np.nan_to_num(scores[..., 0], nan=0.0).sum(axis=0).argmax()]


def usable(metric: Metric, fold: Fold) -> bool:
    """Whether the fold has two classes to learn, and test rows on which the metric is defined."""
    if not len(fold.train.at) or not len(fold.test.at):
        return False
    if fold.classes is not None and not np.ptp(fold.train.target):
        return False
    if metric.scorer is not None:
        return True
    with np.errstate(all="ignore"):
        constant = _ways(metric, fold)[0]
        return bool(np.isfinite(metric.function(constant, fold.test.target, fold.test.weights))[0])


def _ways(metric: Metric, fold: Fold) -> list[Outputs]:
    target, weights, rows = fold.train.target, fold.train.weights, len(fold.test.at)

    def always(outputs: object) -> Outputs:
        return np.repeat(np.array(outputs, float)[None, :, None], rows, axis=2)

    if fold.classes is None:
        median = np.quantile(target, 0.5, weights=weights, method="inverted_cdf")
        return [always([np.average(target, weights=weights)]), always([median])]
    classes = len(fold.classes)
    rates = np.bincount(target, weights, classes) / weights.sum()
    ways = [always(np.log(np.maximum(rates, 1e-15)))]
    if metric.needs == "labels" and metric.name != "balanced_accuracy":
        certain = 30.0 * np.eye(classes)
        draws = (max(_GUESSED_CELLS // (rows * classes), 1), rows)
        guesses = np.random.default_rng(0).choice(classes, draws, p=rates)
        ways += [certain[guesses].transpose(0, 2, 1), always(certain[-1])]
    return ways
