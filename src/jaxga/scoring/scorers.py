"""Any scikit-learn scorer as a metric."""

import inspect
import re
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer, get_scorer_names

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Labels, Side, labels_of
from jaxga.scoring.formulas import log_probabilities
from jaxga.scoring.identity import object_identity
from jaxga.scoring.metrics import METRICS, Metric, Outputs

_NEEDS = {
    "values": "error|variance|deviance|d2_(absolute|pinball|tweedie)",
    "probabilities": "log_loss|brier|roc_auc_ov",
    "ranks": "average_precision|top_k",
    "labels": "",
}
_OF_ONE_CLASS = re.compile("recall|precision|jaccard|average_precision|.*likelihood_ratio")
_POSITIVE_VALUES = re.compile("deviance|log_error|tweedie")


class _Answers(BaseEstimator):
    """Stands in for a fitted model, of which only its outputs on some rows are left."""

    def __init__(self, x: np.ndarray, outputs: np.ndarray, classes: tuple | None) -> None:
        self.x, self.outputs, self.classes = x, outputs, classes

    def _for(self, x: np.ndarray) -> np.ndarray:
        if not np.array_equal(x, self.x):
            raise JaxgaError("Here a scorer can only predict the rows that it was given.")
        return self.outputs


class _Values(RegressorMixin, _Answers):
    def predict(self, x: np.ndarray) -> np.ndarray:
        return self._for(x)[0]


class _Logits(ClassifierMixin, _Answers):
    """The first outputs decide the label and the last the probabilities. They may be the same."""

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.classes)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.classes_[self._for(x)[: len(self.classes_)].argmax(axis=0)]

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return np.exp(log_probabilities(self._for(x)[-len(self.classes_) :]).T)


class _TwoLogits(_Logits):
    def decision_function(self, x: np.ndarray) -> np.ndarray:
        return self._for(x)[-1] - self._for(x)[-2]


@dataclass(frozen=True)
class ScorerMetric(Metric):
    scorer: Any = None
    failures: list[str] = field(default_factory=list, compare=False)
    """What the user's scorer first raised."""

    @cached_property
    def identity(self) -> str:
        if self.custom:
            return object_identity(self.scorer)
        return f"{self.name} {self.positive} {sklearn.__version__}"

    @property
    def failure(self) -> str | None:
        if not self.custom:
            return None
        raised = self.failures
        return f"The scorer raised {raised[0]}." if raised else "The scorer gave no number."

    def on_rows(self, outputs: Outputs, fold: Labels, inputs: Any = None) -> np.ndarray:
        test, classes, scores = fold.test, fold.classes, []
        if not self.custom:
            outputs, test, classes = self._as_named_scorers_expect(outputs, fold)
        stand_in = _Values if classes is None else _TwoLogits if len(classes) == 2 else _Logits
        for job, answers in enumerate(outputs):
            x = np.empty((answers.shape[1], 0)) if inputs is None else inputs[job]
            try:
                scores.append(self.apply(stand_in(x, answers, classes), x, test, classes))
            except JaxgaError:
                raise
            except Exception as error:
                self.failures[:] = self.failures or [described(error)]
                scores.append(np.nan)
        return np.array(scores, float)

    def _as_named_scorers_expect(self, outputs: Outputs, fold: Labels) -> tuple[Outputs, Side, Any]:
        """Classes as codes, with the positive one as 1; and values that the formula can take."""
        test = fold.test
        if fold.classes is None:
            floor = 1e-3 * np.abs(fold.train.target).mean()
            return (
                np.maximum(outputs, floor) if _POSITIVE_VALUES.search(self.name) else outputs,
                test,
                None,
            )
        outputs = outputs[:, : len(fold.classes)]  # An estimator's probabilities may follow.
        if self.positive == 0:
            outputs, test = outputs[:, ::-1], test._replace(target=1 - test.target)
        return outputs, test, tuple(range(len(fold.classes)))

    def apply(self, model: Any, x: Any, test: Side, classes: tuple | None) -> float:
        extra = {"sample_weight": test.weights} if np.ptp(test.weights) else {}
        if extra and not any(
            parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
            for parameter in inspect.signature(self.scorer).parameters.values()
        ):
            raise JaxgaError("The rows have weights, so the scorer must accept sample_weight.")
        y = labels_of(test.target, classes)
        with sklearn.config_context(enable_metadata_routing=False):
            if self.custom:
                return float(self.scorer(model, x, y, **extra))
            try:
                # A subset that never says "yes" has no precision, which is no news to the user.
                with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
                    return self.scorer(model, x, y, **extra)
            except (ValueError, AttributeError) as error:
                cause = str(error).splitlines()[0]
                raise JaxgaError(
                    f"The metric {self.name} cannot score this run: {cause}"
                ) from error


def described(error: Exception) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())[:400].rstrip(".")


def metric_from_scorer(scoring: Any, classes: tuple[object, ...] | None) -> Metric:
    if callable(scoring):
        first = next(iter(inspect.signature(scoring).parameters), "")
        if first in ("y_true", "labels_true", "y1"):
            raise JaxgaError(
                "scoring is a metric of labels and predictions. Wrap it in "
                "sklearn.metrics.make_scorer, or give a scorer's name."
            )
        needs = "values" if classes is None else "all"
        return ScorerMetric("custom", None, needs, custom=True, scorer=scoring)
    if not isinstance(scoring, str) or scoring not in get_scorer_names():
        raise JaxgaError(
            f"Unknown metric {scoring!r}. Choose from {', '.join(METRICS)}, log_loss, mae, "
            "or any scikit-learn scorer."
        )
    return ScorerMetric(
        scoring,
        None,
        next(needs for needs, pattern in _NEEDS.items() if re.search(pattern, scoring)),
        loss=scoring.startswith("neg_"),
        absolute="absolute" in scoring,
        of_one_class=bool(_OF_ONE_CLASS.fullmatch(scoring)),
        scorer=get_scorer(scoring),
    )
