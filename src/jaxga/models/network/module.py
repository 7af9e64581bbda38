"""The built-in network's layers and initial weights, as plain arrays.

Activations are (features, rows), so that the long axis is the vector axis.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from jaxga.models.network import products

AnyArray = TypeVar("AnyArray", np.ndarray, Array)
Layers = list[tuple[Array, Array]]


class Start(NamedTuple):
    """What decides a network's initial weights. An input starts alike in every subset."""

    seed: UInt32[Array, ""]
    identities: Int[Array, " inputs"]
    """Tells the inputs apart, and is -1 for padding, whose weights start at zero."""
    gain: float = 1.0
    """Scales the first layer."""


def outputs_of(
    layers: Layers,
    x: Float[Array, "inputs rows"],
    precision: str = "float32",
    spell_out: bool = False,
) -> Float[Array, "outputs rows"]:
    """Dense layers with ReLU between them. The last gives logits, or the regression value.

    With `spell_out`, `products` serves the layers that it suits.
    """
    for depth, (kernel, bias) in enumerate(layers):
        if depth:
            x = products.relu(x) if spell_out else jax.nn.relu(x)
        if spell_out and products.suits(len(kernel), *x.shape):
            x = products.affine(kernel, bias, x)
        elif spell_out and len(x) >= max(products.WIDE_RATIO * len(kernel), 128):
            x = products.wide_product(kernel, x) + bias
        else:
            x = jnp.matmul(kernel, x, precision=precision) + bias
    return x


def initial_layers(widths: Sequence[int], start: Start) -> Layers:
    """Uniform within 1 / sqrt(fan-in), where only the chosen inputs count."""
    layers, sources, gain = [], start.identities, start.gain
    for depth, width in enumerate(widths):
        used = (sources >= 0).astype(np.float32)
        units = np.arange(width, dtype=np.uint32)[:, None] * 0x85EBCA77 + (depth << 24)
        places = (jnp.append(sources, np.int32(-1)).astype(np.uint32) * np.uint32(0x9E3779B1))[None]
        weights = _uniform(start.seed, places + units) * (gain * jax.lax.rsqrt(used.sum()))
        layers.append((weights[:, :-1] * used[None], weights[:, -1:]))
        sources, gain = jnp.arange(width, dtype=np.int32), 1.0
    return layers


@jax.jit
def _uniform(seed: Array, counters: Array) -> Array:
    """From -1 to 1, by hashing. `jax.random` would take longer to compile than the training."""

    def mixed(bits: Array) -> Array:
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            bits = (bits ^ bits >> shift) * np.uint32(factor)
        return bits ^ bits >> 16

    key = mixed(seed + 1)
    return (mixed(mixed(counters + key) ^ key) >> 8).astype(np.float32) * 2.0**-23 - 1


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


def flattened(layers: Sequence[tuple[Array, Array]]) -> Float[Array, " parameters"]:
    return jnp.concatenate([part.ravel() for layer in layers for part in layer])


def parameter_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def forward(
    parameters: Float[Array, " parameters"],
    x: Float[Array, "width rows"],
    sizes: tuple[int, ...],
    precision: str = "float32",
) -> Float[Array, "outputs rows"]:
    return outputs_of(layers_of(parameters, sizes), x, precision)
