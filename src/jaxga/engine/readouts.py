"""What a job can give back, whatever its model. A score is a readout too: see `scoring`."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Array, Float

from jaxga.resampling.folds import Fold


class TrainedChunk(NamedTuple):
    """The jobs of one call. Their arrays stay on the device until they are asked for."""

    learner: Any
    jobs: int
    output_count: int
    test_batches: int
    padded_parameters: Float[Array, "chunk size"]
    padded_outputs: Float[Array, "chunk batches outputs rows"]

    @property
    def parameters(self) -> Float[np.ndarray, "jobs size"]:
        return np.array(np.asarray(self.padded_parameters)[: self.jobs])

    @property
    def outputs(self) -> Float[np.ndarray, "jobs values"]:
        """On the test rows, row by row, and then on those that pad the last batch."""
        padded = np.asarray(self.padded_outputs)
        own = padded[: self.jobs, : self.test_batches, : self.output_count]
        return np.array(own.mT, order="C").reshape(self.jobs, -1)


class Readout(Protocol):
    """What comes back from some jobs. Its `repr` tells it apart from other readouts."""

    def __call__(self, trained: TrainedChunk) -> Float[np.ndarray, "jobs values"]: ...


class Test(NamedTuple):
    """One job on its test rows. Padding rows have no weight."""

    outputs: Float[Array, "outputs test_rows"]
    target: Float[Array, " test_rows"]
    weights: Float[Array, " test_rows"]
    spread: Float[Array, ""]
    variance: Float[Array, ""]


@runtime_checkable
class Reduction(Protocol):
    """A readout that a small program of its own works out, so that little leaves the device."""

    def reduce(self, learner: Any, parameters: Array, test: Test) -> Float[Array, " values"]:
        """Of one job."""

    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class TestOutputs:
    """The outputs on the test rows, row by row."""

    def __call__(self, trained: TrainedChunk) -> np.ndarray:
        return trained.outputs

    @staticmethod
    def read(values: np.ndarray, fold: Fold) -> Float[np.ndarray, "jobs outputs test_rows"]:
        """Logits, or regression values in the target's own units."""
        shape = len(values), len(fold.test.at), fold.outputs
        centre, spread = fold.target_scale
        outputs = values[:, : shape[1] * shape[2]].reshape(shape).mT
        return outputs.astype(np.float64) * spread + centre
