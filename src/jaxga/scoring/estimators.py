"""A subset's score is that of a scikit-learn estimator fitted on it, spread through joblib."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import scipy
import sklearn
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

from jaxga.engine.devices import processor
from jaxga.engine.jobs import Finished, Jobs, Method
from jaxga.errors import JaxgaError
from jaxga.models.estimators import FittedEstimator, Recipe
from jaxga.resampling.folds import Fold, Labels, fingerprint
from jaxga.scoring.identity import object_identity
from jaxga.scoring.metrics import Metric
from jaxga.scoring.scorers import ScorerMetric

_ROUND_SECONDS = 1.0
"""Jobs go to joblib in rounds of about this long, between which they are stored and shown."""
_SCALED = "Its inputs are standardised, unless scaling is turned off."

_Task = tuple[np.ndarray, Labels, int]
"""The chosen inputs as (rows, inputs), the fold without its view, and the seed: little to send."""


class EstimatorModel:
    def __init__(self, recipe: Recipe, metric: Metric, n_jobs: int | None) -> None:
        if metric.needs == "probabilities" and not hasattr(recipe.estimator, "predict_proba"):
            raise JaxgaError(
                f"The metric {metric.name} needs probabilities, which "
                f"{type(recipe.estimator).__name__} does not give. Choose another metric or model."
            )
        self.recipe, self.metric, self.n_jobs = recipe, metric, n_jobs or -1
        self.identity = fingerprint(
            type(recipe).__name__,
            object_identity(recipe.estimator),
            recipe.balanced,
            metric.identity,
            [library.__version__ for library in (sklearn, scipy, np)],
            processor(),
        )
        self.failure = _SCALED
        self._round = 2 * effective_n_jobs(self.n_jobs)

    def runner(self, folds: Sequence[Fold], expected: int) -> "_JoblibRunner":
        return _JoblibRunner(self, folds, self.identity)

    def scored_by(self, metric: Metric) -> "EstimatorModel":
        return EstimatorModel(self.recipe, metric, self.n_jobs)

    def refit(self, fold: Fold, seed: int) -> FittedEstimator:
        return self.recipe.fit(fold.view.x[:-1].T[fold.train.at], fold.labels, seed)

    def run(self, folds: Sequence[Fold], jobs: Jobs) -> Iterator[Finished]:
        def task(job: int) -> _Task:
            fold = folds[jobs.fold[job]]
            (inputs,) = fold.view.encoder.inputs_of(jobs.subsets[job : job + 1])
            return fold.view.x[inputs[inputs >= 0]].T, fold.labels, int(jobs.seed[job])

        start, workers = 0, effective_n_jobs(self.n_jobs)
        with (
            self._pools.limit(limits=1),
            Parallel(self.n_jobs, prefer=self.recipe.prefer) as parallel,
        ):
            while start < len(jobs):
                began, positions = time.monotonic(), range(len(jobs))[start : start + self._round]
                size = max(len(positions) // (8 * workers), 1)
                tasks = (
                    delayed(_score_all)(
                        self.recipe, self.metric, [*map(task, positions[i:][:size])]
                    )
                    for i in range(0, len(positions), size)
                )
                vectors, errors = zip(*chain.from_iterable(parallel(tasks)), strict=True)
                if error := max(errors):
                    self.failure = f"It raised {error}. {_SCALED}"
                pace = len(positions) / max(time.monotonic() - began, 1e-3)
                self._round = int(np.clip(pace * _ROUND_SECONDS, 4 * workers, 8 * self._round))
                self._round = min(self._round, 512 * workers)
                start += len(positions)
                yield Finished(np.array(positions), np.array(vectors))

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()


@dataclass(frozen=True)
class _JoblibRunner:
    model: EstimatorModel
    folds: Sequence[Fold]
    identity: str
    batch: int = 1

    def methods(self, jobs: Jobs) -> set[Method]:
        return {Method("scikit-learn", "float64")}

    def expect(self, inputs: Sequence[int]) -> None:
        """Nothing compiles."""

    def prepare(self, jobs: Jobs) -> None:
        """Nothing compiles."""

    def run(self, jobs: Jobs) -> Iterator[Finished]:
        return self.model.run(self.folds, jobs)


def _score_all(recipe: Recipe, metric: Metric, tasks: list[_Task]) -> list[tuple[np.ndarray, str]]:
    """Each task's scores, and why it failed if it did. One bad subset must not end a search."""
    results = []
    for x, fold, seed in tasks:
        train, test = x[fold.train.at], x[fold.test.at]
        try:
            if isinstance(metric, ScorerMetric):
                scores = metric.on_estimator(recipe.fit(train, fold, seed).estimator, test, fold)
            else:
                scores = metric.on_fold(
                    recipe.outputs(train, test, fold, seed, metric.needs), fold
                )[0]
            results.append((scores, ""))
        except JaxgaError:
            raise
        except (ValueError, ArithmeticError) as error:
            results.append((np.full(1 + fold.resamples, np.nan), " ".join(repr(error).split())))
    return results
