"""Backward elimination: fit a model, drop the feature that it misses least, and fit again.

The result is an order of the features, with the last to go first. Its head is a good subset at any
size. This file says what each kind of elimination is given, and what it gives back.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxga.resampling.folds import Fold
from jaxga.scoring.validator import Answers

MOST_INPUTS = 512
"""Of a wider table, only the features that rank best on their own enter an elimination."""
BULKY_FEATURES, BULKY_INPUTS = 64, 2048
"""Where features have many inputs each, so many may enter all the same, with so many inputs."""

Order = Int[np.ndarray, " features"]
Heads = Callable[[Order, int], list[tuple[int, ...]]]
"""The subsets to validate, from an order and the number of features that entered it."""


@dataclass(frozen=True, eq=False)
class Task:
    """The eliminations of one problem. Its folds are of one view."""

    whole: Fold
    """It trains on all the rows."""
    folds: Sequence[Fold]
    starts: Int[np.ndarray, "1+folds features"]
    """For `whole` and then each fold, the features in the order in which they may enter."""
    kept: Bool[np.ndarray, " features"]
    prices: Float[np.ndarray, " features"]
    most: int
    """No more than this many features enter."""
    originals: Int[np.ndarray, " features"]
    """The feature of which each is a copy, or else itself."""

    def without_copies(self) -> "Task":
        """With the copies last, where they do not enter."""
        copy = (self.originals != np.arange(len(self.originals))) & ~self.kept
        starts = np.take_along_axis(self.starts, np.argsort(copy[self.starts], kind="stable"), 1)
        return replace(self, starts=starts, most=self.most - int(copy.sum()))

    def entering(self, inputs: Int[np.ndarray, " features"]) -> int:
        """How many features enter, if each has this many inputs."""
        total = np.where(self.kept, 0, inputs)[self.starts[0]].cumsum()
        bulky = np.count_nonzero(total[:BULKY_FEATURES] <= BULKY_INPUTS)
        return int(np.clip(max(np.count_nonzero(total <= MOST_INPUTS), bulky), 1, self.most))


@dataclass(frozen=True)
class Trial:
    """An elimination inside each fold of a task, on its training rows alone."""

    subsets: list[list[tuple[int, ...]]]
    """Each fold's heads."""
    answers: list[Answers]
    """What a model of each of those says on the fold's test rows."""
    entered: int


class Eliminator(Protocol):
    def trials(self, tasks: Sequence[Task], heads: Heads) -> list[Trial]: ...

    def orders(self, tasks: Sequence[Task]) -> list[Order]:
        """From all the rows of each task."""
