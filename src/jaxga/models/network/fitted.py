"""Trained weights, brought back from the device."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxga.engine.family import Test
from jaxga.models.network.module import forward, parameter_count
from jaxga.models.network.xla import XlaNetwork

_BLOCK_ROWS = 1024
"""Rows are predicted this many at a time, so that one program serves any number."""

_forward = jax.jit(forward, static_argnames="sizes")


@dataclass(frozen=True)
class Weights:
    """A readout: the network's padded width, its parameters, and then its test outputs."""

    def __call__(self, learner: XlaNetwork, parameters: Array, test: Test) -> Array:
        outputs = learner.predict(parameters, test.x).T.ravel()
        return jnp.concatenate([np.array([learner.width], np.float32), parameters, outputs])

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

    def outputs(
        self, x: Float[np.ndarray, "rows inputs"], needs: str = "labels"
    ) -> Float[np.ndarray, "1 outputs rows"]:
        rows, inputs = x.shape
        outputs = np.empty((1, self.sizes[-1], rows))
        for start in range(0, rows, _BLOCK_ROWS):
            block, count = (
                np.zeros((self.sizes[0], _BLOCK_ROWS), np.float32),
                min(rows - start, _BLOCK_ROWS),
            )
            block[:inputs, :count] = x[start : start + count].T
            found = np.asarray(_forward(self.parameters, block, self.sizes))
            outputs[0, :, start : start + count] = found[:, :count]
        return outputs * self.spread + self.centre
