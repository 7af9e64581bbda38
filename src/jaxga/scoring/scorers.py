"""Any scikit-learn scorer as a metric."""

import inspect
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Labels, labels_of
from jaxga.scoring.formulas import log_probabilities
from jaxga.scoring.identity import object_identity
from jaxga.scoring.metrics import METRICS, Metric, Outputs, samples

_FOR_REGRESSION = re.compile("error|variance|deviance|d2_(absolute|pinball|tweedie)")


class _Answers(BaseEstimator):
    """Stands in for a fitted network, of which only its outputs on some rows are left."""

    def __init__(self, x: np.ndarray, outputs: np.ndarray, classes: tuple | None) -> None:
        self.x, self.outputs, self.classes = x, outputs, classes

    def _for(self, x: np.ndarray) -> np.ndarray:
        if not np.array_equal(x, self.x):
            raise JaxgaError("With the network, a scorer can only predict the rows it was given.")
        return self.outputs


class _Values(RegressorMixin, _Answers):
    def predict(self, x: np.ndarray) -> np.ndarray:
        return self._for(x)[0]


class _Logits(ClassifierMixin, _Answers):
    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.classes)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classes_[self._for(x).argmax(axis=0)]

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(self._for(x)[None])[0].T)


@dataclass(frozen=True)
class ScorerMetric(Metric):
    scorer: Any = None

    @cached_property
    def identity(self) -> str:
        return object_identity(self.scorer) if self.custom else f"{self.name} {sklearn.__version__}"

    def labels(self, classes: tuple[object, ...] | None) -> tuple[object, ...] | None:
        """A named scorer takes 1 for the positive class, so it is given the classes' codes."""
        return classes if self.custom or classes is None else tuple(range(len(classes)))

    def on_rows(self, outputs: Outputs, fold: Labels, rows: Any, inputs: Any = None) -> np.ndarray:
        stand_in, scores = _Values if fold.classes is None else _Logits, []
        for job, answers in enumerate(outputs):
            x = (np.empty((answers.shape[1], 0)) if inputs is None else inputs[job])[rows]
            model = stand_in(x, answers[:, rows], self.labels(fold.classes))
            scores.append(self._apply(model, x, fold, rows))
        return np.array(scores, float)

    def on_estimator(self, estimator: Any, x: np.ndarray, fold: Labels) -> np.ndarray:
        return np.array([self._apply(estimator, x[r], fold, r) for r in samples(fold)], float)

    def _apply(self, model: Any, x: np.ndarray, fold: Labels, rows: Any) -> float:
        y = labels_of(fold.test.target[rows], self.labels(fold.classes))
        weights = fold.test.weights[rows]
        extra = {"sample_weight": weights} if np.ptp(weights) else {}
        if extra and not any(
            parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
            for parameter in inspect.signature(self.scorer).parameters.values()
        ):
            raise JaxgaError("The rows have weights, so the scorer must accept sample_weight.")
        try:
            return self.scorer(model, x, y, **extra)
        except (ValueError, AttributeError) as error:
            if self.custom:
                raise
            cause = str(error).splitlines()[0]
            raise JaxgaError(f"The metric {self.name} cannot score this run: {cause}") from error


def metric_from_scorer(scoring: Any, classes: tuple[object, ...] | None) -> Metric:
    if callable(scoring):
        needs = "values" if classes is None else "labels"
        return ScorerMetric("custom", None, needs, custom=True, scorer=scoring)
    if scoring not in get_scorer_names():
        raise JaxgaError(
            f"Unknown metric {scoring!r}. Choose from {', '.join(METRICS)}, log_loss, mae, "
            "or any scikit-learn scorer."
        )
    needs = "values" if _FOR_REGRESSION.search(scoring) else "labels"
    return ScorerMetric(
        scoring, None, needs, loss=scoring.startswith("neg_"), scorer=get_scorer(scoring)
    )
