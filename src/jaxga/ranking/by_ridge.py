"""Elimination by a linear or an additive model, each fitted exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np

from jaxga.arrays import on_threads
from jaxga.models.ridge import PenaltyRule
from jaxga.ranking.elimination import MOST_INPUTS, Heads, Order, Task, Trial
from jaxga.ranking.ridge import Inputs, Ridge
from jaxga.resampling.folds import Fold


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
            inputs = self.inputs_of(task.whole, task.starts[1:, :entered])
            for fold, start in zip(task.folds, task.starts[1:], strict=True):
                ridge = Ridge(fold, inputs, start[:entered], self.balanced)
                order = ridge.eliminate(task.kept, task.prices, penalty, noise)
                subsets.append(heads(np.append(order, start[entered:]), entered))
                answers.append(np.array([ridge.predict(each, penalty) for each in subsets[-1]]))
            return Trial(subsets, answers, entered)

        return on_threads(trial, tasks, self.threads)

    def orders(self, tasks: Sequence[Task]) -> list[Order]:
        def order(task: Task) -> Order:
            entered, penalty, noise = self._settle(task)
            first, rest = np.split(task.starts[0], [entered])
            ridge = Ridge(task.whole, self.inputs_of(task.whole, first), first, self.balanced)
            return np.append(ridge.eliminate(task.kept, task.prices, penalty, noise), rest)

        return on_threads(order, tasks, self.threads)

    def _settle(self, task: Task) -> tuple[int, float, float]:
        """How many features enter, the penalty, and the variance of the noise."""
        if task not in self._settled:
            start = task.starts[0]
            inputs = self.inputs_of(task.whole, start[: task.kept.sum() + MOST_INPUTS])
            counts = np.bincount(inputs.feature, minlength=len(start))
            entered = task.entering(np.maximum(counts, 1))
            ridge = Ridge(task.whole, inputs, start[:entered], self.balanced)
            self._settled[task] = entered, *ridge.best_penalty(self.penalty_rule)
        return self._settled[task]
