"""A subset's score is that of a scikit-learn estimator fitted on it, spread through joblib."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import sklearn
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from jaxga.errors import JaxgaError
from jaxga.fitness.identity import metric_identity, object_identity
from jaxga.fitness.metrics import Metric, Outputs
from jaxga.fitness.scorers import ScorerMetric, labels_of
from jaxga.resampling.folds import Job, Labels

_ROUND_SECONDS = 1.0
"""Jobs go to joblib in rounds of about this long, between which they are stored and shown."""
_SCALED = "Its inputs are standardised, unless scaling is turned off."

_Task = tuple[np.ndarray, Labels, int]
"""The chosen inputs as (rows, inputs), the fold without its view, and the seed: little to send."""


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
    """How to fit and score one subset. It travels to joblib's workers."""

    estimator: Any
    metric: Metric
    balanced: bool = False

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
        classes = self.metric.labels(fold.classes)
        estimator.fit(x, labels_of(fold.train.target, classes), **extra)
        return FittedEstimator(estimator, classes)

    def score(self, train: np.ndarray, x: np.ndarray, fold: Labels, seed: int) -> np.ndarray:
        """Fit on `train`, and score on the test rows `x`."""
        fitted = self.fit(train, fold, seed)
        if isinstance(self.metric, ScorerMetric):
            return self.metric.on_estimator(fitted.estimator, x, fold)
        return self.metric.on_fold(fitted.outputs(x.T, self.metric.needs), fold)[0]


class EstimatorModel:
    def __init__(self, recipe: Recipe, n_jobs: int | None, prefer: str = "processes") -> None:
        if recipe.metric.needs == "probabilities" and not hasattr(
            recipe.estimator, "predict_proba"
        ):
            raise JaxgaError(
                f"The metric {recipe.metric.name} needs probabilities, which "
                f"{type(recipe.estimator).__name__} does not give. Choose another metric or model."
            )
        self.recipe, self.metric = recipe, recipe.metric
        self.n_jobs, self.prefer = n_jobs or -1, prefer
        self.identity = (
            type(recipe).__name__,
            object_identity(recipe.estimator),
            recipe.balanced,
            metric_identity(recipe.metric),
            sklearn.__version__,
        )
        self.failure = _SCALED
        self._round = 2 * effective_n_jobs(self.n_jobs)
        self._pools = ThreadpoolController()

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Sequence[int], Sequence[np.ndarray]]]:
        start, workers = 0, effective_n_jobs(self.n_jobs)
        with self._pools.limit(limits=1), Parallel(self.n_jobs, prefer=self.prefer) as parallel:
            while start < len(jobs):
                began, positions = time.monotonic(), range(len(jobs))[start : start + self._round]
                size = max(len(positions) // (8 * workers), 1)
                tasks = (
                    delayed(_score_all)(self.recipe, [_task(jobs[p]) for p in positions[i:][:size]])
                    for i in range(0, len(positions), size)
                )
                vectors, errors = zip(*chain.from_iterable(parallel(tasks)), strict=True)
                if error := max(errors):
                    self.failure = f"It raised {error}. {_SCALED}"
                pace = len(positions) / max(time.monotonic() - began, 1e-3)
                self._round = int(np.clip(pace * _ROUND_SECONDS, 4 * workers, 8 * self._round))
                self._round = min(self._round, 512 * workers)
                start += len(positions)
                yield positions, vectors

    def refit(self, job: Job) -> FittedEstimator:
        x, fold, seed = _task(job)
        return self.recipe.fit(x[fold.train.at], fold, seed)


def _task(job: Job) -> _Task:
    view = job.fold.view
    return view.x[view.encoder.inputs_of(job.subset)].T, job.fold.labels, job.seed


def _score_all(recipe: Recipe, tasks: list[_Task]) -> list[tuple[np.ndarray, str]]:
    """Each task's scores, and why it failed if it did. One bad subset must not end a search."""
    results = []
    for x, fold, seed in tasks:
        try:
            results.append((recipe.score(x[fold.train.at], x[fold.test.at], fold, seed), ""))
        except JaxgaError:
            raise
        except (ValueError, ArithmeticError) as error:
            results.append((np.full(1 + fold.resamples, np.nan), " ".join(repr(error).split())))
    return results


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    if isinstance(estimator, TransformedTargetRegressor):
        return _weight_parameter(estimator.regressor)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise JaxgaError(f"The rows have weights, but {type(estimator).__name__} takes none.")
    return "sample_weight"
