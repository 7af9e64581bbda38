"""A narrow layer's matrix products, spelt out so that XLA's CPU compiler vectorises them.

The matrix libraries behind `jnp.matmul` spend as long packing an 18 x 16 operand as multiplying
it. A sum of broadcast products instead becomes one loop over the rows, with the weights in
registers and the bias and the ReLU fused in. The barriers keep XLA from computing a layer again
inside each of its consumers.
"""

from collections.abc import Iterable
from functools import reduce

import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier
from jaxtyping import Array, Float

LANES = 16
CHAINS = 4
"""Partial sums. With one, each addition would wait for the one before: an eighth slower."""
FEWEST_ROWS = 96
"""LLVM unrolls a shorter loop over the rows, and the result is slower than this one."""
WIDEST = 24
"""Wider layers run out of vector registers."""
WIDE_RATIO = 16
"""A layer is wide if it has this many times more inputs than outputs."""
MOST_CELLS = 12_288
"""Larger activations fall out of the first-level cache."""


def suits(outputs: int, inputs: int, rows: int) -> bool:
    """Whether the spelt-out form beats the library for a layer of this size."""
    width = max(outputs, inputs)
    return width <= WIDEST and width * rows <= MOST_CELLS and rows % LANES == 0


def total(terms: Iterable[Array]) -> Array:
    parts = list(terms)
    chains = [reduce(jax.lax.add, parts[start::CHAINS]) for start in range(min(CHAINS, len(parts)))]
    return reduce(jax.lax.add, chains)


def _slices(array: Array, axis: int) -> list[Array]:
    """Slices of length one. `lax` traces these several times faster than indexing does."""
    return [jax.lax.slice_in_dim(array, i, i + 1, axis=axis) for i in range(array.shape[axis])]


def _product(kernel: Float[Array, "out in"], x: Float[Array, "in rows"]) -> Array:
    return total(map(jax.lax.mul, _slices(kernel, 1), _slices(x, 0)))


def _sum_lanes(lanes: Float[Array, "... lanes"]) -> Array:
    """Rows are summed a vector at a time; a dot product then adds up each vector's lanes."""
    return optimization_barrier(lanes) @ optimization_barrier(jnp.ones(LANES, lanes.dtype))


@jax.custom_vjp
def affine(
    kernel: Float[Array, "out in"], bias: Float[Array, "out 1"], x: Float[Array, "in rows"]
) -> Float[Array, "out rows"]:
    """`kernel @ x + bias`."""
    return _product(kernel, x) + bias


def _forward(kernel: Array, bias: Array, x: Array) -> tuple[Array, tuple[Array, Array]]:
    return _product(kernel, x) + bias, (kernel, x)


def _backward(saved: tuple[Array, Array], error: Array) -> tuple[Array, Array, Array]:
    kernel, x = saved
    error = optimization_barrier(error)
    errors = _slices(error.reshape(len(error), 1, -1, LANES), 2)
    inputs = _slices(x.reshape(1, len(x), -1, LANES), 2)
    return (
        _sum_lanes(total(map(jax.lax.mul, errors, inputs))[:, :, 0]),
        _sum_lanes(total(errors)[:, :, 0]),
        _product(kernel.T, error),
    )


affine.defvjp(_forward, _backward)


@jax.custom_vjp
def wide_product(kernel: Float[Array, "out in"], x: Float[Array, "in rows"]) -> Array:
    """`kernel @ x`, whose gradient puts `x` on the left, where the library need not repack it."""
    return jnp.matmul(kernel, x, precision="float32")


def _wide_backward(saved: tuple[Array, Array], error: Array) -> tuple[Array, Array]:
    kernel, x = saved
    gradient = optimization_barrier(wide_product(x, optimization_barrier(error.T)))
    return gradient.T, wide_product(kernel.T, error)


wide_product.defvjp(lambda kernel, x: (wide_product(kernel, x), (kernel, x)), _wide_backward)


@jax.custom_vjp
def relu(z: Array) -> Array:
    """A ReLU that stores its output once, and differentiates from that."""
    return jnp.maximum(z, 0)


def _relu_forward(z: Array) -> tuple[Array, Array]:
    active = optimization_barrier(jnp.maximum(z, 0))
    return active, active


relu.defvjp(_relu_forward, lambda active, error: (jnp.where(active > 0, error, 0),))
