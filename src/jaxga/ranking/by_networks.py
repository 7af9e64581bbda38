"""Elimination by small networks, which can see columns that only matter together.

They train under a group lasso: a penalty that switches off the inputs that they can do without.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.arrays import sample_of, single_threaded
from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Jobs
from jaxga.engine.readouts import TestOutputs, TrainedChunk
from jaxga.engine.runner import CompiledModel
from jaxga.models.network.family import Networks
from jaxga.models.network.module import layers_of
from jaxga.models.network.settings import NetworkSettings
from jaxga.ranking.elimination import Heads, Order, Task, Trial
from jaxga.ranking.magnitude import sum_by_feature
from jaxga.resampling.folds import Fold
from jaxga.resampling.seeds import model_seeds
from jaxga.scoring.evaluator import Evaluation, Evaluator
from jaxga.scoring.validator import answers_of
from jaxga.subsets import Subsets, size_grid, subsets_of

SPARSE = NetworkSettings(hidden=(16,), steps=60, learning_rate=0.04, sparsity=1.2, first_gain=0.3)
_ROWS = 1000


@dataclass(frozen=True)
class WeightsAndOutputs:
    """A readout: the padded width, each input's squared weights, and then the test outputs."""

    def __call__(self, trained: TrainedChunk) -> np.ndarray:
        (kernels, _), *_ = layers_of(trained.parameters, trained.learner.sizes)
        width = np.full((trained.jobs, 1), trained.learner.width, np.float32)
        with np.errstate(over="ignore"):
            return np.hstack([width, np.square(kernels).sum(axis=1), trained.outputs])


@dataclass(frozen=True)
class ByNetworks:
    """An `Eliminator`. Each fold has one network. The order of all the rows is their joint vote."""

    evaluator: Evaluator
    engine: Engine
    networks: Networks
    """The user's own, whose engine and precision these take."""
    seed: int

    def trials(self, tasks: Sequence[Task], heads: Heads) -> list[Trial]:
        evaluation, first = self._evaluation(tasks), tasks[0]
        inputs = np.diff(first.whole.view.encoder.starts)[first.starts[0, : _entering(first)]].sum()
        evaluation.runner.expect(size_grid(1, int(inputs))[::-1])
        orders = self._eliminate(evaluation, tasks, jointly=False)
        subsets = [
            [heads(order, _entering(task)) for order in own]
            for task, own in zip(tasks, orders, strict=True)
        ]
        by_fold = [each for own in subsets for each in own]
        # The elimination has trained these already, unless a limit changes its heads.
        results = iter(self._train(evaluation, tasks, by_fold))
        trials = []
        for task, own in zip(tasks, subsets, strict=True):
            answers = []
            for fold in task.folds:
                read = [TestOutputs.read(v[None, 1 + int(v[0]) :], fold) for v in next(results)]
                answers.append(answers_of(np.concatenate(read), fold))
            trials.append(Trial(own, answers, _entering(task)))
        return trials

    def orders(self, tasks: Sequence[Task]) -> list[Order]:
        return [own[0] for own in self._eliminate(self._evaluation(tasks), tasks, jointly=True)]

    def _evaluation(self, tasks: Sequence[Task]) -> Evaluation:
        model = CompiledModel(self.engine, self.networks.like(SPARSE), WeightsAndOutputs())
        evaluation = self.evaluator.on(model, [f for task in tasks for f in task.folds], 32)
        evaluation.counted = False
        return evaluation

    def _eliminate(
        self, evaluation: Evaluation, tasks: Sequence[Task], *, jointly: bool
    ) -> list[np.ndarray]:
        """For each task, its folds' orders. If they vote `jointly`, those are all the same."""
        orders = [t.starts[[0] * len(t.folds)] if jointly else t.starts[1:].copy() for t in tasks]
        rounds = [size_grid(max(task.kept.sum(), 1), _entering(task))[1:] for task in tasks]
        while any(rounds):
            sizes = [left.pop() if left else 0 for left in rounds]
            alive = [np.sort(own[:, :size]) for own, size in zip(orders, sizes, strict=True)]
            by_fold = [[row] if row.size else [] for own in alive for row in own]
            results = iter(self._train(evaluation, tasks, by_fold))
            for task, own, features in zip(tasks, orders, alive, strict=True):
                trained = np.concatenate([next(results) for _ in task.folds])
                if features.size:
                    own[:, : features.shape[1]] = _most_used_first(task, features, trained, jointly)
        return orders

    def _train(
        self, evaluation: Evaluation, tasks: Sequence[Task], by_fold: Sequence[Sequence]
    ) -> list[np.ndarray]:
        """For each fold, the readouts of its subsets."""
        place = np.concatenate([np.arange(len(task.folds)) for task in tasks])
        counts = [len(own) for own in by_fold]
        fold = np.arange(len(by_fold)).repeat(counts)
        subsets = subsets_of(subset for own in by_fold for subset in own)
        seeds = model_seeds(self.seed, "elimination", place.max() + 1)[place[fold]]
        return np.split(evaluation.results(Jobs.of(subsets, fold, seeds)), np.cumsum(counts)[:-1])


def _most_used_first(
    task: Task, features: Subsets, readouts: np.ndarray, jointly: bool
) -> np.ndarray:
    """Copies share out their weight, so that each looks useful. A feature therefore counts only
    with the variance that those used more do not explain: of two copies, one keeps its worth."""
    encoder = task.whole.view.encoder
    squares = sum_by_feature(readouts[:, 1:], features, encoder, encoder.variances)
    use = np.sqrt(np.nan_to_num(squares))
    if jointly:
        use[:] = use.mean(axis=0)
    # What a feature adds to the score goes with the square of its weights.
    worth = use**2 / task.prices[features]
    ranked = []
    for own, row in zip(features, worth, strict=True):
        order = np.lexsort((-row, ~task.kept[own]))
        with single_threaded():
            own, row = own[order], row[order] * _unexplained(task.whole, own[order])
        ranked.append(own[np.lexsort((-row, ~task.kept[own]))])
    return np.array(ranked)


def _unexplained(fold: Fold, features: np.ndarray) -> np.ndarray:
    """The share of each feature's variance that those before it do not explain."""
    encoder = fold.view.encoder
    (inputs,), counts = encoder.inputs_of(features[None]), np.diff(encoder.starts)[features]
    x = fold.view.x[inputs].take(sample_of(fold.train.at, 1, _ROWS), axis=1).astype(np.float64)
    covariance = x @ x.T / x.shape[1] + 1e-6 * np.eye(len(x))
    left, starts = np.linalg.cholesky(covariance).diagonal() ** 2, counts.cumsum() - counts
    return np.add.reduceat(left, starts) / np.add.reduceat(covariance.diagonal(), starts)


def _entering(task: Task) -> int:
    return task.entering(np.diff(task.whole.view.encoder.starts))
