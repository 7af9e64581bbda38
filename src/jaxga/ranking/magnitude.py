"""Gedeon's magnitude measure: how much of a trained network's weight flows from each input."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from jaxga.engine.readouts import Test
from jaxga.models.network.module import layers_of
from jaxga.models.network.xla import XlaNetwork
from jaxga.resampling.encoding import Encoder
from jaxga.subsets import Subsets

DEPTHS = ("first", "all")


@partial(jax.jit, static_argnames="depth")
def magnitude_measure(
    kernels: Sequence[Float[ArrayLike, "*networks inputs outputs"]], depth: str = "all"
) -> Float[Array, "*networks inputs"]:
    """Measure how much of a network's weight flows from each input, as a jitted JAX function.

    An input's share of a unit is its part of the absolute weight that enters that unit:
    P[i, j] = |W[i, j]| / sum over p of |W[p, j]|. The measure multiplies the layers' P, and sums
    the product over its last axis.

    Parameters
    ----------
    kernels : sequence of arrays of shape (..., inputs, outputs)
        Each layer's weights, from the first layer to the last, such as the `kernels` of a trained
        population. Leading axes count networks.
    depth : {"all", "first"}, default="all"
        Whether to follow the weights through all the layers, or to take only the first layer's P.

    Returns
    -------
    jax.Array of shape (..., inputs)
        Each input's magnitude in each network.

    Examples
    --------
    The second input has three quarters of the first unit's weight, and half of the other's.

    >>> import numpy as np
    >>> from jaxga import magnitude_measure
    >>> kernel = np.array([[1.0, -1.0], [3.0, 1.0]])
    >>> [round(magnitude, 3) for magnitude in magnitude_measure([kernel]).tolist()]
    [0.75, 1.25]
    """
    if depth not in DEPTHS:
        raise ValueError(f"depth must be one of {DEPTHS}, not {depth!r}.")
    flow = None
    for kernel in kernels[: 1 if depth == "first" else None]:
        size = jnp.abs(kernel)
        incoming = size.sum(axis=-2, keepdims=True)
        share = size / jnp.where(incoming == 0, 1, incoming)
        flow = share if flow is None else jnp.matmul(flow, share, precision="float32")
    return jnp.sum(jnp.asarray(flow), axis=-1)


@dataclass(frozen=True)
class Magnitudes:
    """A readout: the magnitude of each input."""

    depth: str

    def reduce(self, learner: XlaNetwork, parameters: Array, test: Test) -> Array:
        kernels = [kernel.T for kernel, _ in layers_of(parameters, learner.sizes)]
        return magnitude_measure(kernels, self.depth)


def sum_by_feature(
    values: Float[np.ndarray, "jobs inputs"],
    subsets: Subsets,
    encoder: Encoder,
    factors: Float[np.ndarray, " inputs"],
) -> Float[np.ndarray, "jobs width"]:
    """For each feature group of each subset, the sum of its inputs' values times their factors.

    Padding gets 0.
    """
    if len(encoder.column) == encoder.features:
        return np.where(subsets >= 0, values[:, : subsets.shape[1]] * factors[subsets], 0)
    counts, sums = np.diff(encoder.starts)[subsets[subsets >= 0]], np.zeros(subsets.shape)
    used = (inputs := encoder.inputs_of(subsets)) >= 0
    weighted = values[:, : used.shape[1]][used] * factors[inputs[used]]
    sums[subsets >= 0] = np.add.reduceat(weighted, counts.cumsum() - counts)
    return sums


def feature_magnitudes(
    magnitudes: Float[np.ndarray, "jobs inputs"], subsets: Subsets, encoder: Encoder
) -> Float[np.ndarray, "jobs width"]:
    """A text column gets the mean of its levels, by their shares of the rows.

    Their sum would grow with the number of levels, whatever those say of the target.
    """
    shares = np.where(encoder.only_centred, encoder.mean, 1).astype(magnitudes.dtype)
    return sum_by_feature(magnitudes, subsets, encoder, shares)
