"""The flax network. Arrays are (features, rows), so that the long axis is the vector axis."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, TypeVar

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxga.training import products

AnyArray = TypeVar("AnyArray", np.ndarray, Array)

PATTERNS = 1021
"""How many distinct initial weight vectors a seed offers to the inputs."""


class Network(nn.Module):
    """Dense layers with ReLU between them. The last layer gives logits, or the regression value."""

    widths: tuple[int, ...]
    precision: str = "float32"
    spell_out: bool = False
    """Use `products` for the layers that it suits."""

    @nn.compact
    def __call__(self, x: Float[Array, "inputs rows"]) -> Float[Array, "outputs rows"]:
        for layer, width in enumerate(self.widths):
            if layer:
                x = products.relu(x) if self.spell_out else nn.relu(x)
            kernel = self.param(f"kernel{layer}", nn.initializers.zeros, (width, len(x)))
            bias = self.param(f"bias{layer}", nn.initializers.zeros, (width, 1))
            if self.spell_out and products.suits(width, *x.shape):
                x = products.affine(kernel, bias, x)
            elif self.spell_out and len(x) >= max(products.WIDE_RATIO * width, 128):
                x = products.wide_product(kernel, x) + bias
            else:
                x = jnp.matmul(kernel, x, precision=self.precision) + bias
        return x


def layers_of(flat: AnyArray, sizes: Sequence[int]) -> list[tuple[AnyArray, AnyArray]]:
    """Each layer's (out, in) kernel and (out, 1) bias, from the last axis of `flat`.

    Parameters travel as one vector, so that Adam is three loops whatever the depth.
    """
    layers, start, lead = [], 0, flat.shape[:-1]
    for inputs, outputs in pairwise(sizes):
        middle, end = start + outputs * inputs, start + outputs * (inputs + 1)
        kernel = flat[..., start:middle].reshape(*lead, outputs, inputs)
        layers.append((kernel, flat[..., middle:end].reshape(*lead, outputs, 1)))
        start = end
    return layers


def variables_of(layers: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    """The layers as `Network.apply` takes them."""
    params: dict[str, Any] = {}
    for layer, (kernel, bias) in enumerate(layers):
        params |= {f"kernel{layer}": kernel, f"bias{layer}": bias}
    return {"params": params}


def initial_parameters(
    sizes: tuple[int, ...], seed: int, identities: Int[np.ndarray, "jobs width"], first_gain: float
) -> Float[np.ndarray, "jobs parameters"]:
    """Uniform within 1 / sqrt(fan-in). An input starts alike in every subset that holds it.

    `identities` tells the inputs apart, and is -1 for padding, whose weights start at zero.
    """
    patterns, first_bias, later = _draw(sizes[1:], seed)
    used = identities >= 0
    bound = (first_gain / np.sqrt(used.sum(axis=1, keepdims=True))).astype(np.float32)
    kernel = patterns[identities % PATTERNS] * (bound * used)[:, :, None]
    first = kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
    rest = np.broadcast_to(later, (len(kernel), len(later)))
    return np.concatenate([first, first_bias * bound, rest], axis=1)


@lru_cache(maxsize=64)
def _draw(widths: tuple[int, ...], seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    first = rng.uniform(-1, 1, (PATTERNS + 1, widths[0])).astype(np.float32)
    later = [rng.uniform(-1, 1, (a + 1) * b) / np.sqrt(a) for a, b in pairwise(widths)]
    return first[:-1], first[-1], np.concatenate([[], *later]).astype(np.float32)
