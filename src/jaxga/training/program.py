"""The training of one network from start to end, as a pure function to vmap and compile."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxga.training.network import Network, layers_of, variables_of
from jaxga.training.products import total
from jaxga.training.settings import NetworkSettings, Shape, weight_decay_of


class Batch(NamedTuple):
    """One job's arrays, all float32. A chunk of jobs has one more axis in front."""

    parameters: Float[np.ndarray, "... parameters"]
    x: Float[np.ndarray, "... batches width rows"]
    target: Float[np.ndarray, "... batches 1 rows"]
    """Class codes, or the standardised regression target."""
    weights: Float[np.ndarray, "... batches 1 rows"]
    """Each row's share of its batch's loss; zero for padding."""
    x_test: Float[np.ndarray, "... width test_rows"]


def batch_shapes(shape: Shape, jobs: int) -> list[tuple[int, ...]]:
    """The shape of each array of a `Batch` of `jobs` jobs."""
    per_row = (jobs, shape.batches, 1, shape.rows)
    x = (jobs, shape.batches, shape.sizes[0], shape.rows)
    return [(jobs, shape.parameters), x, per_row, per_row, (jobs, shape.sizes[0], shape.test_rows)]


def output_error(
    outputs: Float[Array, "outputs rows"], target: Float[Array, "1 rows"]
) -> Float[Array, "outputs rows"]:
    """The gradient, at the outputs, of half the squared error or of softmax cross-entropy."""
    if len(outputs) == 1:
        return outputs - target
    if len(outputs) == 2:
        signs = jnp.array([[-1.0], [1.0]], outputs.dtype)
        return signs * (jax.nn.sigmoid(outputs[1:] - outputs[:1]) - target)
    odds = jnp.exp(outputs - outputs.max(axis=0, keepdims=True))
    truth = target == jnp.arange(len(outputs), dtype=target.dtype)[:, None]
    return odds / total(odds[k : k + 1] for k in range(len(odds))) - truth


def optimiser(settings: NetworkSettings, shape: Shape) -> optax.GradientTransformation:
    rate, decay = settings.learning_rate, weight_decay_of(settings, shape)
    schedule = optax.cosine_decay_schedule(rate, shape.steps) if settings.anneal else rate
    return optax.chain(optax.add_decayed_weights(decay), optax.adam(schedule))


def fit(
    batch: Batch, settings: NetworkSettings, shape: Shape, *, spell_out: bool, unroll: int = 1
) -> Float[Array, " parameters"]:
    """Train one network through all its steps."""
    network = Network(shape.sizes[1:], settings.precision, spell_out)
    adam = optimiser(settings, shape)

    def step(index: Array, state: tuple) -> tuple:
        parameters, moments = state
        at = index % shape.batches if shape.batches > 1 else 0
        x = jax.lax.optimization_barrier(batch.x[at])
        outputs, backward = jax.vjp(
            lambda layers: network.apply(variables_of(layers), x),
            layers_of(parameters, shape.sizes),
        )
        error = output_error(jax.lax.optimization_barrier(outputs), batch.target[at])
        (gradients,) = backward(error * batch.weights[at])
        gradient = jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(gradients)])
        update, moments = adam.update(gradient, moments, parameters)
        return optax.apply_updates(parameters, update), moments

    start = (batch.parameters, adam.init(batch.parameters))
    return jax.lax.fori_loop(0, shape.steps, step, start, unroll=unroll)[0]


def forward(
    parameters: Float[Array, " parameters"] | np.ndarray,
    x: Float[Array, "width rows"] | np.ndarray,
    sizes: tuple[int, ...],
    precision: str,
) -> Float[Array, "outputs rows"]:
    layers = layers_of(jnp.asarray(parameters), sizes)
    return jnp.asarray(Network(sizes[1:], precision).apply(variables_of(layers), x))
