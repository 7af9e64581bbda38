"""Scores from a family of models that the engine trains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxga.engine.engine import Engine
from jaxga.engine.family import Family, Learner, Test
from jaxga.engine.jobs import Finished, Jobs, Runner
from jaxga.engine.readouts import TestOutputs
from jaxga.engine.runner import ChunkRunner
from jaxga.resampling.folds import Fold, fingerprint
from jaxga.scoring.formulas import Truth
from jaxga.scoring.metrics import METRICS, Metric


@dataclass(frozen=True)
class Score:
    """A readout: a built-in metric on the test rows, or NaN if the model diverged."""

    metric: str

    def __call__(self, learner: Learner, parameters: Array, test: Test) -> Array:
        outputs, formula = learner.predict(parameters, test.x), METRICS[self.metric].formula
        assert formula is not None
        score = formula(outputs, Truth(test.target, test.weights, test.spread, test.variance))
        return jnp.where(jnp.isfinite(outputs).all(), score, np.nan)[None]


class _ScoredOnHost(ChunkRunner):
    """For what a chunk cannot do: a scikit-learn scorer, or a fold's bootstrap samples."""

    def __init__(
        self, engine: Engine, family: Family, metric: Metric, folds: Sequence[Fold], expected: int
    ) -> None:
        super().__init__(engine, family, TestOutputs(), folds, expected)
        self.metric = metric

    @property
    def identity(self) -> str:
        return fingerprint(super().identity, self.metric.identity)

    def run(self, jobs: Jobs) -> Iterator[Finished]:
        for positions, values in super().run(jobs):
            for index in np.unique(jobs.fold[positions]).tolist():
                fold, own, inputs = self.folds[index], jobs.fold[positions] == index, None
                if self.metric.custom:
                    chosen = fold.view.encoder.inputs_of(jobs.subsets[positions[own]])
                    inputs = [fold.view.x[row[row >= 0]].T[fold.test.at] for row in chosen]
                outputs = TestOutputs.read(values[own], fold)
                yield Finished(positions[own], self.metric.on_fold(outputs, fold, inputs))


def score_runner(
    engine: Engine, family: Family, metric: Metric, folds: Sequence[Fold], expected: int
) -> Runner:
    if METRICS.get(metric.name) == metric and not folds[0].resamples:
        return ChunkRunner(engine, family, Score(metric.name), folds, expected)
    return _ScoredOnHost(engine, family, metric, folds, expected)
