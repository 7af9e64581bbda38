"""The flax network. Arrays are (features, rows), so that the long axis is the vector axis."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt32

from jaxga.models.network import products

AnyArray = TypeVar("AnyArray", np.ndarray, Array)


class Start(NamedTuple):
    """What decides a network's initial weights. An input starts alike in every subset."""

    seed: UInt32[Array, ""]
    identities: Int[Array, " inputs"]
    """Tells the inputs apart, and is -1 for padding, whose weights start at zero."""
    gain: float = 1.0
    """Scales the first layer."""


class Network(nn.Module):
    """Dense layers with ReLU between them. The last layer gives logits, or the regression value.

    `init` takes a `Start` in place of a random key.
    """

    widths: tuple[int, ...]
    precision: str = "float32"
    spell_out: bool = False
    """Use `products` for the layers that it suits."""

    @nn.compact
    def __call__(
        self, x: Float[Array, "inputs rows"], start: Start | None = None
    ) -> Float[Array, "outputs rows"]:
        for layer, width in enumerate(self.widths):
            if layer:
                x = products.relu(x) if self.spell_out else nn.relu(x)
            initial = partial(_initial_layer, start, layer, len(x), width)
            kernel, bias = self.variable("params", f"layer{layer}", initial).value
            if self.spell_out and products.suits(width, *x.shape):
                x = products.affine(kernel, bias, x)
            elif self.spell_out and len(x) >= max(products.WIDE_RATIO * width, 128):
                x = products.wide_product(kernel, x) + bias
            else:
                x = jnp.matmul(kernel, x, precision=self.precision) + bias
        return x


def _initial_layer(
    start: Start | None, layer: int, inputs: int, outputs: int
) -> tuple[Array, Array]:
    """Uniform within 1 / sqrt(fan-in), where only the chosen inputs count."""
    assert start is not None
    sources = jnp.arange(inputs, dtype=np.int32) if layer else start.identities
    used = (sources >= 0).astype(np.float32)
    bound = (1.0 if layer else start.gain) * jax.lax.rsqrt(used.sum())
    units = np.arange(outputs, dtype=np.uint32)[:, None] * 0x85EBCA77 + (layer << 24)
    places = (jnp.append(sources, np.int32(-1)).astype(np.uint32) * np.uint32(0x9E3779B1))[None]
    weights = _uniform(start.seed, places + units) * bound
    return weights[:, :-1] * used[None], weights[:, -1:]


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


def variables_of(layers: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    """The layers as `Network.apply` takes them."""
    return {"params": {f"layer{index}": layer for index, layer in enumerate(layers)}}


def initial_parameters(widths: tuple[int, ...], start: Start) -> Float[Array, " parameters"]:
    x = np.zeros((len(start.identities), 1), np.float32)
    layers: Any = Network(widths).init({}, x, start)["params"]
    return flattened([layers[f"layer{index}"] for index in range(len(widths))])


def forward(
    parameters: Float[Array, " parameters"],
    x: Float[Array, "width rows"],
    sizes: tuple[int, ...],
    precision: str = "float32",
) -> Float[Array, "outputs rows"]:
    variables = variables_of(layers_of(parameters, sizes))
    return jnp.asarray(Network(sizes[1:], precision).apply(variables, x))
