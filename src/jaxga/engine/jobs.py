"""The unit of work: a subset, a fold and a seed. Jobs travel together, as arrays of integers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Float, Int, UInt32
from numpy.typing import ArrayLike

from jaxga.resampling.folds import Fold
from jaxga.subsets import Subsets

STRONGEST = 3
"""Of the levels of weight decay."""


@dataclass(frozen=True)
class Jobs:
    subsets: Subsets
    fold: Int[np.ndarray, " jobs"]
    """Positions among the folds of whatever runs the jobs."""
    seed: UInt32[np.ndarray, " jobs"]
    decay_level: Int[np.ndarray, " jobs"]
    """From 0, the model's usual regularisation, to `STRONGEST`."""

    @classmethod
    def of(
        cls, subsets: Subsets, fold: ArrayLike, seed: ArrayLike, decay_level: ArrayLike = 0
    ) -> "Jobs":
        """One subset, fold, seed or decay level may stand for those of all the jobs."""
        which, folds, seeds, levels = np.broadcast_arrays(
            np.arange(len(subsets)), fold, seed, decay_level
        )
        return cls(subsets[which], folds.astype(int), seeds.astype(np.uint32), levels.astype(int))

    def __len__(self) -> int:
        return len(self.fold)

    def __getitem__(self, positions: np.ndarray) -> "Jobs":
        return Jobs(
            self.subsets.take(positions, axis=0),
            self.fold[positions],
            self.seed[positions],
            self.decay_level[positions],
        )


class Finished(NamedTuple):
    positions: Int[np.ndarray, " done"]
    """Where these jobs stand among those that were given."""
    values: Float[np.ndarray, "done width"]


class Method(NamedTuple):
    """What trains a job."""

    engine: str
    precision: str


class Runner(Protocol):
    """Does the jobs of one model on some folds."""

    @property
    def folds(self) -> Sequence[Fold]: ...

    @property
    def identity(self) -> str:
        """A fingerprint of everything, besides the job, that can change a bit of its result."""

    @property
    def batch(self) -> int:
        """How many jobs take about as long as one."""

    def methods(self, jobs: Jobs) -> set[Method]: ...

    def expect(self, inputs: Sequence[int]) -> None:
        """A hint that subsets with these numbers of inputs will come."""

    def prepare(self, jobs: Jobs) -> None:
        """Get ready for these jobs. If a planned method fails, `identity` changes."""

    def run(self, jobs: Jobs) -> Iterator[Finished]:
        """Yield every job once, in any order."""
