"""A subset's score is that of a network trained on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.fitness.identity import metric_identity
from jaxga.fitness.metrics import Metric, Outputs
from jaxga.resampling.folds import Job
from jaxga.training.program import forward
from jaxga.training.trainer import PopulationTrainer, target_scale


@dataclass(frozen=True)
class FittedNetwork:
    """Plain NumPy, so that it can be pickled on one device and used on another."""

    parameters: np.ndarray
    sizes: tuple[int, ...]
    centre: float
    spread: float

    def outputs(self, x: np.ndarray, needs: str = "labels") -> Outputs:
        padded = np.pad(x.astype(np.float32), ((0, self.sizes[0] - len(x)), (0, 0)))
        outputs = np.asarray(forward(self.parameters, padded, self.sizes, "float32"), np.float64)
        return outputs[None] * self.spread + self.centre


class NetworkModel:
    failure = "If it diverged, lower the learning rate, or let jaxga scale the columns."

    def __init__(self, trainer: PopulationTrainer, metric: Metric) -> None:
        self.trainer, self.metric = trainer, metric
        self.identity = (*trainer.identity, metric_identity(metric))

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Sequence[int], Sequence[np.ndarray]]]:
        for trained in self.trainer.train(jobs):
            fold, inputs = trained.fold, None
            if self.metric.custom:
                inputs = [fold.view.x[row[row >= 0]].T[fold.test.at] for row in trained.inputs]
            yield trained.positions, list(self.metric.on_fold(trained.outputs, fold, inputs))

    def refit(self, job: Job) -> FittedNetwork:
        (trained,) = self.trainer.train([job])
        return FittedNetwork(trained.parameters[0], trained.sizes, *target_scale(job.fold))
