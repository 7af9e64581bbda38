"""Elimination by a linear or an additive model, each fitted exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from jaxga.arrays import on_threads
from jaxga.models.ridge import PenaltyRule
from jaxga.ranking.elimination import MOST_INPUTS, Heads, Order, Task, Trial
from jaxga.ranking.ridge import Inputs, Ridge, best_penalty, eliminate
from jaxga.resampling.folds import Fold

_STACKED_CELLS = 1 << 21
"""Folds are eliminated together as long as their Gram matrices hold no more than this."""


@dataclass(frozen=True)
class ByRidge:
    """An `Eliminator`. One penalty serves all of a task's folds and sizes: the one that suits all
    the features. To choose it anew for the few that are left would trust their luck."""

    inputs_of: Callable[[Fold, np.ndarray], Inputs]
    penalty_rule: PenaltyRule
    balanced: bool
    threads: int
    _settled: WeakKeyDictionary[Task, tuple[int, float, float]] = field(
        default_factory=WeakKeyDictionary
    )

    def trials(self, tasks: Sequence[Task], heads: Heads) -> list[Trial]:
        def trial(task: Task) -> Trial:
            (entered, penalty, noise), subsets, answers = self._settle(task), [], []
            inputs = self._inputs(task, task.starts[1:, :entered], penalty)
            together = max(_STACKED_CELLS // len(inputs.x) ** 2, 1)
            for first in range(0, len(task.folds), together):
                folds, starts = task.folds[first:][:together], task.starts[1 + first :][:together]
                pairs = zip(folds, starts[:, :entered], strict=True)
                ridges = [Ridge(fold, inputs, own, self.balanced) for fold, own in pairs]
                orders = eliminate(ridges, task.kept, task.prices, penalty, noise)
                for ridge, order in zip(
                    ridges, np.hstack([orders, starts[:, entered:]]), strict=True
                ):
                    subsets.append(heads(order, entered))
                    answers.append(np.array([ridge.predict(each, penalty) for each in subsets[-1]]))
            return Trial(subsets, answers, entered)

        return on_threads(trial, tasks, self.threads)

    def orders(self, tasks: Sequence[Task]) -> list[Order]:
        def order(task: Task) -> Order:
            entered, penalty, noise = self._settle(task)
            first, rest = np.split(task.starts[0], [entered])
            ridge = Ridge(task.whole, self._inputs(task, first, penalty), first, self.balanced)
            return np.append(eliminate([ridge], task.kept, task.prices, penalty, noise), rest)

        return on_threads(order, tasks, self.threads)

    def _inputs(self, task: Task, features: np.ndarray, penalty: float) -> Inputs:
        """The kept features are stretched, so that they bear only the penalty that suits them
        alone. Shrunk any further, they would leave a part of their effect to whatever carries it.
        """
        x, feature = inputs = self.inputs_of(task.whole, features)
        if not task.kept.any():
            return inputs
        kept = np.flatnonzero(task.kept)
        own, _ = best_penalty(task.whole, inputs, kept, self.balanced, self.penalty_rule)
        stretch = np.where(task.kept[feature], np.sqrt(max(penalty / own, 1)), 1)
        return Inputs(x * stretch[:, None], feature)

    def _settle(self, task: Task) -> tuple[int, float, float]:
        """How many features enter, the penalty, and the variance of the noise."""
        if task not in self._settled:
            start = task.starts[0]
            inputs = self.inputs_of(task.whole, start[: task.kept.sum() + MOST_INPUTS])
            counts = np.bincount(inputs.feature, minlength=len(start))
            entered = task.entering(np.maximum(counts, 1))
            how = start[:entered], self.balanced, self.penalty_rule
            self._settled[task] = entered, *best_penalty(task.whole, inputs, *how)
        return self._settled[task]
