"""A subset's score is that of a network trained on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Jobs, Runner
from jaxga.engine.runner import ChunkRunner
from jaxga.models.network.family import Networks
from jaxga.models.network.fitted import FittedNetwork, Weights
from jaxga.resampling.folds import Fold
from jaxga.scoring.compiled import CompiledPredictions, score_runner
from jaxga.scoring.metrics import Metric
from jaxga.subsets import whole


@dataclass
class NetworkModel:
    engine: Engine
    networks: Networks
    metric: Metric

    @property
    def predicting(self) -> CompiledPredictions:
        return CompiledPredictions(self.engine, self.networks)

    def failure(self, fold: Fold, genes: np.ndarray, seed: int) -> str | None:
        if not self.metric.custom:
            return None
        raised = getattr(self.metric, "failures", None)
        return f"The scorer raised {raised[0]}." if raised else "The scorer gave no number."

    def runner(self, folds: Sequence[Fold], expected: int) -> Runner:
        return score_runner(self.engine, self.networks, self.metric, folds, expected)

    def refit(self, fold: Fold, seed: int) -> FittedNetwork:
        runner = ChunkRunner(self.engine, self.networks, Weights(), [fold], 1)
        job = Jobs.of(whole(fold.view.encoder.genes), 0, seed)
        runner.prepare(job)
        (trained,) = runner.run(job)
        later = (*self.networks.settings.hidden, self.networks.schedule(fold).outputs)
        sizes, parameters, _ = Weights.read(trained.values, later)
        return FittedNetwork(parameters[0].copy(), sizes, *fold.target_scale)
