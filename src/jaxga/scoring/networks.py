"""A subset's score is that of a network trained on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Jobs, Runner
from jaxga.engine.runner import ChunkRunner
from jaxga.models.network.family import Networks
from jaxga.models.network.fitted import FittedNetwork, Weights
from jaxga.resampling.folds import Fold
from jaxga.scoring.compiled import score_runner
from jaxga.scoring.metrics import Metric
from jaxga.subsets import whole


@dataclass
class NetworkModel:
    engine: Engine
    networks: Networks
    metric: Metric
    failure: str = "If it diverged, lower the learning rate, or let jaxga scale the columns."

    def runner(self, folds: Sequence[Fold], expected: int) -> Runner:
        return score_runner(self.engine, self.networks, self.metric, folds, expected)

    def scored_by(self, metric: Metric) -> "NetworkModel":
        return replace(self, metric=metric)

    def refit(self, fold: Fold, seed: int) -> FittedNetwork:
        runner = ChunkRunner(self.engine, self.networks, Weights(), [fold], 1)
        job = Jobs.of(whole(fold.view.encoder.genes), 0, seed)
        runner.prepare(job)
        (trained,) = runner.run(job)
        later = (*self.networks.settings.hidden, self.networks.schedule(fold).outputs)
        sizes, parameters, _ = Weights.read(trained.values, later)
        return FittedNetwork(parameters[0].copy(), sizes, *fold.target_scale)
