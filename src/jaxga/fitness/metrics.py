"""Metrics over many models' outputs at once. As in scikit-learn, higher is always better."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float, Shaped

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Labels

Outputs = Float[np.ndarray, "jobs outputs rows"]
"""A logit for each class, or one regression value."""
Target = Shaped[np.ndarray, " rows"]
Weights = Float[np.ndarray, " rows"]
Scores = Float[np.ndarray, " jobs"]

_SMALLEST_PROBABILITY = np.finfo(np.float64).eps


@dataclass(frozen=True)
class Metric:
    name: str
    function: Callable[[Outputs, Target, Weights], Scores] | None
    """None for a scikit-learn scorer, which `scorers.ScorerMetric` applies."""
    needs: str
    """What it reads from the outputs: labels, ranks, probabilities or values."""
    balanced: bool = False
    """Whether it values every class alike, so that training should too."""

    @property
    def custom(self) -> bool:
        """Whether it is the user's own function."""
        return self.name == "custom"

    def labels(self, classes: tuple[object, ...] | None) -> tuple[object, ...] | None:
        """What an estimator that this metric judges should call the classes."""
        return classes

    def on_fold(
        self, outputs: Outputs, fold: Labels, inputs: Sequence[np.ndarray] | None = None
    ) -> Float[np.ndarray, "jobs 1+resamples"]:
        """Each job's score on the test rows and on their resamples. NaN where a model diverged.

        `inputs` are each job's test rows, which only a scorer looks at.
        """
        sound = np.flatnonzero(np.isfinite(outputs).all(axis=(1, 2)))
        scores = np.full((len(outputs), 1 + fold.resamples), np.nan)
        if len(sound):
            outputs, inputs = outputs[sound], inputs and [inputs[int(job)] for job in sound]
            for index, rows in enumerate(samples(fold)):
                scores[sound, index] = self.on_rows(outputs, fold, rows, inputs)
        return scores

    def on_rows(self, outputs: Outputs, fold: Labels, rows: Any, inputs: Any = None) -> Scores:
        assert self.function is not None
        judged = outputs[..., rows], fold.test.target[rows], fold.test.weights[rows]
        with np.errstate(all="ignore"):
            if self.function is _r2 and fold.variance:
                return _r2(*judged, fold.variance)
            return self.function(*judged)


def samples(fold: Labels) -> Iterator[slice | np.ndarray]:
    """All the test rows, then the fold's bootstrap samples of whole units: the same every time."""
    yield slice(None)
    if fold.resamples:
        units, rng = fold.test.units, np.random.default_rng(0)
        count = int(units.max()) + 1
        for _ in range(fold.resamples):
            draws = np.bincount(rng.integers(count, size=count), minlength=count)
            yield np.repeat(np.arange(len(units)), draws[units])


def log_probabilities(outputs: Outputs) -> Outputs:
    shifted = outputs.astype(np.float64) - outputs.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _mean(values: np.ndarray, weights: Weights) -> Scores:
    # Not a matrix product, whose rounding would depend on how many jobs are scored together.
    return (np.ascontiguousarray(values) * weights).sum(axis=-1) / weights.sum()


def _labels(outputs: Outputs) -> np.ndarray:
    return outputs[:, 1] > outputs[:, 0] if outputs.shape[1] == 2 else outputs.argmax(axis=1)


def _confusion(outputs: Outputs, target: Target, weights: Weights) -> np.ndarray:
    """Weights by job, true class and predicted class."""
    jobs, classes, _ = outputs.shape
    cells = (np.arange(jobs)[:, None] * classes + target) * classes + _labels(outputs)
    totals = np.bincount(cells.ravel(), np.tile(weights, jobs), jobs * classes * classes)
    return totals.reshape(jobs, classes, classes)


def _accuracy(outputs: Outputs, target: Target, weights: Weights) -> Scores:
    return _mean(_labels(outputs) == target, weights)


def _balanced_accuracy(outputs: Outputs, target: Target, weights: Weights) -> Scores:
    return _accuracy(outputs, target, weights / np.bincount(target, weights)[target])


def _f1_by_class(outputs: Outputs, target: Target, weights: Weights) -> np.ndarray:
    confusion = _confusion(outputs, target, weights)
    return 2 * confusion.diagonal(0, 1, 2) / (confusion.sum(axis=1) + confusion.sum(axis=2))


def _f1_macro(outputs: Outputs, target: Target, weights: Weights) -> Scores:
    return np.nanmean(_f1_by_class(outputs, target, weights), axis=1)


def _f1(outputs: Outputs, target: Target, weights: Weights) -> Scores:
    if outputs.shape[1] > 2:
        return _f1_macro(outputs, target, weights)
    return np.nan_to_num(_f1_by_class(outputs, target, weights)[:, 1])


def _area(values: np.ndarray, positive: np.ndarray, weights: Weights) -> float:
    """The chance that a positive row outranks a negative one; a tie counts a half."""
    level = np.unique(values, return_inverse=True)[1]
    positives, negatives = (np.bincount(level, weights * side) for side in (positive, ~positive))
    below = negatives.cumsum() - negatives / 2
    return (positives * below).sum() / (positives.sum() * negatives.sum())


def _roc_auc(outputs: Outputs, target: Target, weights: Weights) -> Scores:
    if outputs.shape[1] == 2:
        return np.array([_area(job[1] - job[0], target == 1, weights) for job in outputs])
    present, ranks = np.unique(target), log_probabilities(outputs)
    return np.mean([[_area(job[k], target == k, weights) for k in present] for job in ranks], 1)


def _neg_log_loss(outputs: Outputs, target: Target, weights: Weights) -> Scores:
    chosen = log_probabilities(outputs)[:, target, np.arange(len(target))]
    return _mean(np.maximum(chosen, np.log(_SMALLEST_PROBABILITY)), weights)


def _r2(outputs: Outputs, target: Target, weights: Weights, variance: Any = None) -> Scores:
    if variance is None:
        spread = _mean((target - _mean(target, weights)) ** 2, weights)
        variance = spread if np.ptp(target) else np.nan
    return 1 - _mean((outputs[:, 0] - target) ** 2, weights) / variance


def _neg_mean_absolute_error(outputs: Outputs, target: Target, weights: Weights) -> Scores:
    return -_mean(np.abs(outputs[:, 0] - target), weights)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", _accuracy, "labels"),
        Metric("balanced_accuracy", _balanced_accuracy, "labels", balanced=True),
        Metric("f1", _f1, "labels", balanced=True),
        Metric("f1_macro", _f1_macro, "labels", balanced=True),
        Metric("roc_auc", _roc_auc, "ranks", balanced=True),
        Metric("neg_log_loss", _neg_log_loss, "probabilities"),
        Metric("r2", _r2, "values"),
        Metric("neg_mean_absolute_error", _neg_mean_absolute_error, "values"),
    )
}
_ALIASES = {"auc": "roc_auc", "log_loss": "neg_log_loss", "mae": "neg_mean_absolute_error"}


def find_metric(scoring: Any, classes: tuple[object, ...] | None) -> Metric:
    """A built-in metric by name, any other scikit-learn scorer, or the task's default."""
    if scoring is None:
        scoring = "r2" if classes is None else "balanced_accuracy"
    if isinstance(scoring, str):
        scoring = scoring.strip().lower().replace("-", "_").replace(" ", "_")
        scoring = _ALIASES.get(scoring, scoring)
    if isinstance(scoring, str) and scoring in METRICS:
        metric = METRICS[scoring]
    else:
        from jaxga.fitness.scorers import metric_from_scorer

        metric = metric_from_scorer(scoring, classes)
    if (metric.needs == "values") != (classes is None):
        task = "regression" if classes is None else "classification"
        raise JaxgaError(
            f"The metric {metric.name} does not suit this {task} target. "
            "Choose another metric, or set the task."
        )
    return metric
