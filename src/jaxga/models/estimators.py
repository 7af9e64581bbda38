"""Fitting a scikit-learn estimator on a fold."""

import inspect
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from jaxtyping import Float
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from jaxga.errors import JaxgaError
from jaxga.models.ensemble import Fitted
from jaxga.resampling.folds import Fold, Labels, labels_of
from jaxga.tables.dataset import cells_of

Outputs = Float[np.ndarray, "1 outputs rows"]


class Task(NamedTuple):
    """One job's chosen columns, and its fold without the view: little to send to a worker."""

    train: Any
    test: Any
    fold: Labels
    seed: int


def task_of(fold: Fold, features: np.ndarray, seed: int) -> Task:
    """The columns as the user gave them, where the view has those, and otherwise encoded."""
    view, (inputs,) = fold.view, fold.view.encoder.inputs_of(features[None])
    if view.source is None:
        x = view.x[inputs].T
        return Task(x[fold.train.at], x[fold.test.at], fold.labels, seed)
    chosen = cells_of(view.source, np.unique(view.encoder.column[inputs]), axis=1)
    train, test = (cells_of(chosen, view.rows[side.at]) for side in (fold.train, fold.test))
    return Task(train, test, fold.labels, seed)


@dataclass(frozen=True)
class FittedEstimator:
    estimator: Any
    classes: tuple[object, ...] | None
    least_probability: float = 1e-300

    def outputs(self, rows: Any, needs: str = "labels") -> Outputs:
        """What the estimator says of these rows, in the form of a network's outputs."""
        estimator = self.estimator
        if self.classes is None:
            return np.asarray(estimator.predict(rows), float).reshape(1, 1, -1)
        ways = [way for way in ("decision_function", "predict_proba") if hasattr(estimator, way)]
        if needs == "all":
            second = "probabilities" if "predict_proba" in ways else "ranks" if ways else "labels"
            return np.hstack([self.outputs(rows), self.outputs(rows, second)])
        if needs == "labels":
            return (np.ravel(estimator.predict(rows)) == np.array(self.classes)[:, None])[
                None
            ] * 1.0
        # Of three or more classes, decision values of different rows need not be comparable.
        if (
            ways[0] == "predict_proba"
            or needs == "probabilities"
            or ("predict_proba" in ways and len(self.classes) > 2)
        ):
            known = np.log(np.maximum(estimator.predict_proba(rows).T, self.least_probability))
        else:
            known = np.atleast_2d(estimator.decision_function(rows).T)
            known = np.concatenate([np.zeros_like(known), known]) if len(known) == 1 else known
        outputs = np.full((len(self.classes), known.shape[1]), known.min() - 1e3)
        outputs[[self.classes.index(label) for label in estimator.classes_]] = known
        return outputs[None]


@dataclass(frozen=True)
class Recipe:
    """How to fit one subset. It travels to joblib's workers."""

    estimator: Any
    balanced: bool = False
    routing: bool = False
    """Whether the user has turned scikit-learn's metadata routing on."""

    prefer: ClassVar[str] = "processes"
    own: ClassVar[bool] = True
    """Whether the estimator is the user's."""

    def fit(self, x: Any, fold: Labels, seed: int) -> FittedEstimator:
        """Fit on the fold's training rows."""
        estimator, weights = clone(self.estimator), fold.training_weights(self.balanced)
        changes: dict[str, object] = {}
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                changes[name] = seed
            # This changes no prediction, and gives each class a decision value of its own.
            if name.endswith("decision_function_shape"):
                changes[name] = "ovr"
        estimator.set_params(**changes)
        y = labels_of(fold.train.target, fold.classes)
        if (weights == 1).all():
            estimator.fit(x, y)
            return FittedEstimator(estimator, fold.classes)
        if self.routing:  # The user's requests say where the weights go, if they have made any.
            with (
                config_context(enable_metadata_routing=True),
                suppress(ValueError, TypeError),
            ):
                estimator.fit(x, y, sample_weight=weights)
                return FittedEstimator(estimator, fold.classes)
        with config_context(enable_metadata_routing=False):
            estimator.fit(x, y, **{_weight_parameter(estimator): weights})
        return FittedEstimator(estimator, fold.classes)

    def kept(self, fitted: FittedEstimator) -> Fitted:
        """What is saved of it."""
        return fitted

    def outputs(self, task: Task, needs: str) -> Outputs:
        return self.fit(task.train, task.fold, task.seed).outputs(task.test, needs)

    def wants_given_columns(self, given: Task, encoded: Task) -> bool:
        """Whether the estimator is to get the user's columns as they are, and not encoded.

        It does if it prepares its own inputs or takes gaps, or if it fails on encoded ones.
        """
        parts = [self.estimator, *self.estimator.get_params().values()]
        prepares = any(
            len(part.steps) > 1 if isinstance(part, Pipeline) else _takes_gaps(part)
            for part in parts
        )
        first, second = (given, encoded) if prepares else (encoded, given)
        return prepares if self._works(first) or not self._works(second) else not prepares

    def _works(self, task: Task) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                self.outputs(task, "labels")
        except Exception:
            return False
        return True


def on_standard_target(regressor: Any) -> TransformedTargetRegressor:
    """So that the target's unit has no say. Trees take a tiny variance for none at all."""
    return TransformedTargetRegressor(regressor, transformer=StandardScaler())


def _takes_gaps(part: Any) -> bool:
    with suppress(AttributeError, TypeError):
        return get_tags(part).input_tags.allow_nan
    return False


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if isinstance(estimator, TransformedTargetRegressor):
        return _weight_parameter(estimator.regressor)
    parameters = inspect.signature(estimator.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        raise JaxgaError(f"The rows have weights, but {type(estimator).__name__} takes none.")
    inner = getattr(estimator, "estimator", None)
    return "sample_weight" if inner is None else _weight_parameter(inner)
