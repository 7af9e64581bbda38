"""Scores and predictions from a scikit-learn estimator, spread through joblib."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from jaxga.models.ensemble import Fitted
from jaxga.models.estimators import Recipe, Task, task_of
from jaxga.resampling.folds import Fold, fingerprint
from jaxga.scoring.identity import object_identity
from jaxga.scoring.metrics import Metric, Outputs
from jaxga.scoring.scorers import ScorerMetric, described

_ROUND_SECONDS = 1.0
"""Jobs go to joblib in rounds of about this long, between which they are stored and shown."""

Work = Callable[[Recipe, Metric, Task], np.ndarray]


def _score(recipe: Recipe, metric: Metric, task: Task) -> np.ndarray:
    if isinstance(metric, ScorerMetric) and metric.custom:
        fitted, fold = recipe.fit(task.train, task.fold, task.seed), task.fold
        return np.array([metric.apply(fitted.estimator, task.test, fold.test, fold.classes)])
    return metric.on_fold(recipe.outputs(task, metric.needs), task.fold)


def _predict(recipe: Recipe, metric: Metric, task: Task) -> np.ndarray:
    if not _adds_probabilities(recipe, metric):
        return recipe.outputs(task, metric.needs)[0].T.ravel()
    fitted = recipe.fit(task.train, task.fold, task.seed)
    both = [fitted.outputs(task.test, needs) for needs in (metric.needs, "probabilities")]
    return np.hstack(both)[0].T.ravel()


def _adds_probabilities(recipe: Recipe, metric: Metric) -> bool:
    """Whether a prediction holds them after what the metric needs."""
    return metric.needs in ("labels", "ranks") and hasattr(recipe.estimator, "predict_proba")


@dataclass
class EstimatorModel:
    recipe: Recipe
    metric: Metric
    n_jobs: int = -1
    work: Work = _score
    tunes_decay: bool = False
    in_place: bool = False

    def __post_init__(self) -> None:
        estimator = self.recipe.estimator
        if self.metric.needs == "probabilities" and not hasattr(estimator, "predict_proba"):
            raise JaxgaError(
                f"The metric {self.metric.name} needs probabilities, which "
                f"{type(estimator).__name__} does not give. Choose another metric or model."
            )
        self.identity = fingerprint(
            type(self.recipe).__name__,
            object_identity(estimator),
            self.recipe.balanced,
            self.recipe.routing,
            self.metric.identity,
            self.work.__name__,
            [library.__version__ for library in (sklearn, scipy, np)],
            processor(),
        )
        self._round = 2 * effective_n_jobs(self.n_jobs)

    @cached_property
    def predicting(self) -> "EstimatorModel":
        return replace(self, work=_predict)

    @property
    def balanced(self) -> bool:
        return self.recipe.balanced

    @property
    def own(self) -> bool:
        return self.recipe.own

    @property
    def gives_probabilities(self) -> bool:
        return hasattr(self.recipe.estimator, "predict_proba")

    def wants_given_columns(self, given: Fold, encoded: Fold) -> bool:
        features = np.arange(given.view.encoder.features)
        return self.recipe.wants_given_columns(
            task_of(given, features, 0), task_of(encoded, features, 0)
        )

    def runner(self, folds: Sequence[Fold], expected: int) -> "_JoblibRunner":
        return _JoblibRunner(self, folds, self.identity)

    def read(self, results: np.ndarray, fold: Fold) -> Outputs:
        both = self.metric.needs == "all" or _adds_probabilities(self.recipe, self.metric)
        outputs = fold.outputs * (1 + both)
        width = outputs * len(fold.test.at)
        padded = np.pad(
            results[:, :width],
            ((0, 0), (0, max(width - results.shape[1], 0))),
            constant_values=np.nan,
        )
        return padded.reshape(len(results), -1, outputs).mT

    def refit(self, fold: Fold, features: np.ndarray, seed: int, decay_level: int) -> Fitted:
        task = task_of(fold, features, seed)
        return self.recipe.kept(self.recipe.fit(task.train, task.fold, seed))

    def failure(self, fold: Fold, features: np.ndarray, seed: int) -> str | None:
        """The failure may have been stored long ago, so the job is done again."""
        ((_, cause),) = _each(_score, self.recipe, self.metric, [task_of(fold, features, seed)])
        given = fold.view.source is not None or not fold.view.encoder.scales
        advice = "" if given else " Its inputs are standardised, unless scaling is turned off."
        return (f"It raised {cause}." if cause else "Its score was not a number.") + advice

    def run(self, folds: Sequence[Fold], jobs: Jobs) -> Iterator[Finished]:
        def task(job: int) -> Task:
            features = jobs.subsets[job]
            return task_of(folds[jobs.fold[job]], features[features >= 0], int(jobs.seed[job]))

        start, workers = 0, effective_n_jobs(self.n_jobs)
        with (
            self._pools.limit(limits=1),
            Parallel(self.n_jobs, prefer=self.recipe.prefer) as parallel,
        ):
            while start < len(jobs):
                began, positions = time.monotonic(), range(len(jobs))[start : start + self._round]
                size = max(len(positions) // (8 * workers), 1)
                tasks = (
                    delayed(_each)(
                        self.work, self.recipe, self.metric, [*map(task, positions[i:][:size])]
                    )
                    for i in range(0, len(positions), size)
                )
                vectors = [vector for vector, _ in chain.from_iterable(parallel(tasks))]
                pace = len(positions) / max(time.monotonic() - began, 1e-3)
                self._round = int(np.clip(pace * _ROUND_SECONDS, 4 * workers, 8 * self._round))
                self._round = min(self._round, 512 * workers)
                start += len(positions)
                values = np.full((len(vectors), max(map(len, vectors))), np.nan)
                for row, vector in zip(values, vectors, strict=True):
                    row[: len(vector)] = vector
                yield Finished(np.array(positions), values)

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


def _each(
    work: Work, recipe: Recipe, metric: Metric, tasks: list[Task]
) -> list[tuple[np.ndarray, str]]:
    """Each task's result, and why it failed if it did. One bad subset must not end a search."""
    results = []
    for task in tasks:
        try:
            results.append((work(recipe, metric, task), ""))
        except (JaxgaError, MemoryError):
            raise
        except Exception as error:
            results.append((np.array([np.nan]), described(error)))
    return results
