"""Fitting a scikit-learn estimator on a fold."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Labels, labels_of

Outputs = Float[np.ndarray, "1 outputs rows"]


@dataclass(frozen=True)
class FittedEstimator:
    estimator: Any
    classes: tuple[object, ...] | None

    def outputs(self, x: np.ndarray, needs: str = "labels") -> Outputs:
        """What the estimator says of (inputs, rows), in the form of a network's outputs."""
        estimator, rows = self.estimator, x.T
        if self.classes is None:
            return np.ravel(estimator.predict(rows))[None, None]
        classes = np.array(self.classes)
        if needs == "labels":
            return (estimator.predict(rows) == classes[:, None]).astype(float)[None]
        if needs == "probabilities" or not hasattr(estimator, "decision_function"):
            known = np.log(np.maximum(estimator.predict_proba(rows).T, 1e-300))
        else:
            known = np.atleast_2d(estimator.decision_function(rows).T)
            known = np.concatenate([np.zeros_like(known), known]) if len(known) == 1 else known
        outputs = np.full((len(classes), len(rows)), known.min() - 1e3)
        outputs[[self.classes.index(label) for label in estimator.classes_]] = known
        return outputs[None]


@dataclass(frozen=True)
class Recipe:
    """How to fit one subset. It travels to joblib's workers."""

    estimator: Any
    classes: tuple[object, ...] | None
    """What the estimator is to call the classes."""
    balanced: bool = False

    prefer: ClassVar[str] = "processes"

    def fit(self, x: np.ndarray, fold: Labels, seed: int) -> FittedEstimator:
        """Fit on (rows, inputs) of the fold's training side."""
        estimator, weights = clone(self.estimator), fold.training_weights(self.balanced)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed % 2**32))
        extra = {_weight_parameter(estimator): weights} if (weights != 1).any() else {}
        estimator.fit(x, labels_of(fold.train.target, self.classes), **extra)
        return FittedEstimator(estimator, self.classes)

    def outputs(
        self, train: np.ndarray, x: np.ndarray, fold: Labels, seed: int, needs: str
    ) -> Outputs:
        """Fit on `train`, and answer for the test rows `x`."""
        return self.fit(train, fold, seed).outputs(x.T, needs)


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if isinstance(estimator, TransformedTargetRegressor):
        return _weight_parameter(estimator.regressor)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise JaxgaError(f"The rows have weights, but {type(estimator).__name__} takes none.")
    return "sample_weight"
