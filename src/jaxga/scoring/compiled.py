"""Scores and predictions from a family of models that the engine trains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxga.engine.engine import Engine
from jaxga.engine.family import Family, Learner
from jaxga.engine.jobs import Finished, Jobs, Runner
from jaxga.engine.readouts import Readout, Test, TestOutputs
from jaxga.engine.runner import ChunkRunner
from jaxga.resampling.folds import Fold, fingerprint
from jaxga.scoring.formulas import Truth
from jaxga.scoring.metrics import METRICS, Metric, Outputs
from jaxga.subsets import subsets_of


@dataclass(frozen=True)
class Score:
    """A readout: a built-in metric on the test rows, or NaN if the model diverged."""

    metric: str
    outputs: int
    positive: int = 1

    def reduce(self, learner: Learner, parameters: Array, test: Test) -> Array:
        outputs, formula = test.outputs[: self.outputs], METRICS[self.metric].formula
        assert formula is not None
        truth = Truth(test.target, test.weights, test.spread, test.variance, self.positive)
        return jnp.where(jnp.isfinite(outputs).all(), formula(outputs, truth), np.nan)[None]


@dataclass(frozen=True)
class CompiledPredictions:
    engine: Engine
    family: Family

    def runner(self, folds: Sequence[Fold], expected: int) -> Runner:
        return _Unpadded(self.engine, self.family, TestOutputs(), folds, expected)

    def read(self, results: np.ndarray, fold: Fold) -> Outputs:
        return TestOutputs.read(results, fold)


class _Unpadded(ChunkRunner):
    def run(self, jobs: Jobs) -> Iterator[Finished]:
        width = max(len(fold.test.at) for fold in self.folds) * self.folds[0].outputs
        return (Finished(positions, values[:, :width]) for positions, values in super().run(jobs))


class _ScoredOnHost(ChunkRunner):
    """A scikit-learn scorer cannot be compiled, and on a CPU no metric needs to be."""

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
                fold, own = self.folds[index], jobs.fold[positions] == index
                inputs = (
                    fold.test_inputs(jobs.subsets[positions[own]]) if self.metric.custom else None
                )
                scores = self.metric.on_fold(TestOutputs.read(values[own], fold), fold, inputs)
                yield Finished(positions[own], scores[:, None])


@dataclass
class CompiledScores:
    """What every `ScoringModel` that the engine trains has in common."""

    engine: Engine
    family: Family
    metric: Metric
    gives_probabilities: bool = True

    @property
    def balanced(self) -> bool:
        return self.family.balanced

    @property
    def in_place(self) -> bool:
        return self.family.in_place

    @property
    def predicting(self) -> CompiledPredictions:
        return CompiledPredictions(self.engine, self.family)

    def failure(self, fold: Fold, features: np.ndarray, seed: int) -> str | None:
        return self.metric.failure

    def runner(self, folds: Sequence[Fold], expected: int) -> Runner:
        engine, family, metric = self.engine, self.family, self.metric
        if metric.formula is None or engine.devices.tuning.in_turn:
            return _ScoredOnHost(engine, family, metric, folds, expected)
        score = Score(metric.name, folds[0].outputs, metric.positive)
        return ChunkRunner(engine, family, score, folds, expected)

    def _one(
        self, readout: Readout, fold: Fold, features: np.ndarray, seed: int, decay_level: int
    ) -> np.ndarray:
        runner = ChunkRunner(self.engine, self.family, readout, [fold], 1)
        runner.prepare(job := Jobs.of(subsets_of([features]), 0, seed, decay_level))
        (trained,) = runner.run(job)
        return trained.values
