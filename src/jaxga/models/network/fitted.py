"""Trained weights, brought back from the device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxga.engine.readouts import TrainedChunk
from jaxga.models.network.module import forward, layers_of, parameter_count

_BLOCK_ROWS = 1024
"""Rows are predicted this many at a time, so that one program serves any number."""

_forward = jax.jit(forward, static_argnames="sizes")


@dataclass(frozen=True)
class Weights:
    """A readout: the network's padded width, its parameters, and then its test outputs."""

    def __call__(self, trained: TrainedChunk) -> np.ndarray:
        *hidden, last = layers_of(trained.parameters, trained.learner.sizes)
        parts = [part for layer in hidden for part in layer]
        parts += [part[:, : trained.output_count] for part in last]
        width = np.full(trained.jobs, trained.learner.width, np.float32)
        return np.hstack([a.reshape(trained.jobs, -1) for a in (width, *parts, trained.outputs)])

    @staticmethod
    def read(
        values: Float[np.ndarray, "jobs values"], later: tuple[int, ...]
    ) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
        """A chunk's layer sizes, its parameters, and the rest. `later` follows the inputs."""
        sizes = (int(values[0, 0]), *later)
        parameters, rest = np.split(values[:, 1:], [parameter_count(sizes)], axis=1)
        return sizes, parameters, rest


@dataclass(frozen=True)
class FittedNetwork:
    """Plain NumPy, so that it can be pickled on one device and used on another."""

    parameters: np.ndarray
    sizes: tuple[int, ...]
    centre: float
    spread: float

    def __post_init__(self) -> None:
        if self.parameters.shape != (parameter_count(self.sizes),):
            raise ValueError("a network's weights do not fit its layers")

    def outputs(
        self, x: Float[np.ndarray, "rows inputs"], needs: str = "labels"
    ) -> Float[np.ndarray, "1 outputs rows"]:
        forward = partial(_forward, self.parameters, sizes=self.sizes)
        return in_blocks(forward, x, self.sizes[0], self.sizes[-1]) * self.spread + self.centre


def in_blocks(
    forward: Callable[[np.ndarray], Array],
    x: Float[np.ndarray, "rows inputs"],
    width: int,
    outputs: int,
) -> Float[np.ndarray, "1 outputs rows"]:
    """`forward` takes (width, rows), in which the inputs are padded with zeros."""
    said = np.empty((1, outputs, len(x)))
    for start in range(0, len(x), _BLOCK_ROWS):
        block, some = np.zeros((width, _BLOCK_ROWS), np.float32), x[start : start + _BLOCK_ROWS]
        block[: x.shape[1], : len(some)] = some.T
        said[0, :, start : start + len(some)] = np.asarray(forward(block))[:, : len(some)]
    return said
