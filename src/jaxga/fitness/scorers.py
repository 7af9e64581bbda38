"""Any scikit-learn scorer as a metric."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from jaxga.errors import JaxgaError
from jaxga.fitness.metrics import (
    METRICS,
    Metric,
    Outputs,
    Scores,
    Target,
    Weights,
    log_probabilities,
)


class _Values(RegressorMixin, BaseEstimator):
    """Stands in for a fitted regressor: the "rows" that it is given are its own outputs."""

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]


class _Logits(ClassifierMixin, BaseEstimator):
    """Likewise for a classifier."""

    classes_: np.ndarray

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self.classes_[outputs.argmax(axis=1)]

    def predict_proba(self, outputs: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(outputs.T[None])[0].T)


def labels_of(target: Target, classes: tuple[object, ...] | None) -> np.ndarray:
    """The target as the user gave it."""
    return target if classes is None else np.array(classes)[target]


def apply_scorer(scorer: Any, estimator: Any, x: np.ndarray, y: Target, weights: Weights) -> float:
    if not np.ptp(weights):
        return scorer(estimator, x, y)
    parameters = inspect.signature(scorer).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise JaxgaError("The rows have weights, so the scorer must accept sample_weight.")
    return scorer(estimator, x, y, sample_weight=weights)


def _score_outputs(
    scorer: Any, classes: tuple | None, outputs: Outputs, target: Target, weights: Weights
) -> Scores:
    stand_in = _Values() if classes is None else _Logits()
    stand_in.classes_ = np.array(classes)
    y = labels_of(target, classes)
    return np.array([apply_scorer(scorer, stand_in, job.T, y, weights) for job in outputs])


def metric_from_scorer(scoring: Any, classes: tuple[object, ...] | None) -> Metric:
    named = isinstance(scoring, str) and scoring in get_scorer_names()
    if not named and not callable(scoring):
        raise JaxgaError(
            f"Unknown metric {scoring!r}. Choose from {', '.join(METRICS)}, log_loss, mae, "
            "or any scikit-learn scorer."
        )
    scorer = get_scorer(scoring)
    function = partial(_score_outputs, scorer, classes)
    needs = "values" if classes is None else "labels"
    return Metric(scoring if named else "custom", function, needs, scorer=scorer)
