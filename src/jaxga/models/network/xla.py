"""The training of one network from start to end, as a pure function for XLA to compile."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxga.engine.family import Training
from jaxga.engine.jobs import Method
from jaxga.models.network import module
from jaxga.models.network.module import Network, Start, layers_of, variables_of
from jaxga.models.network.products import total
from jaxga.models.network.settings import Schedule

DECAY_ROWS = 2.0
"""The usual weight decay is this over the independent rows, up to `MOST_USUAL_DECAY`."""
MOST_USUAL_DECAY = 0.01
STRONGEST_DECAY = 0.5
"""At the highest level. It leaves a network with hidden layers little more than the mean target."""


@dataclass(frozen=True)
class XlaNetwork:
    """A `Learner` for every shape and device."""

    sizes: tuple[int, ...]
    """Padded inputs, hidden widths, outputs."""
    schedule: Schedule
    first_gain: float
    precision: str
    spell_out: bool = False
    unroll: int = 1
    sparsity: float = 0.0
    brief: bool = False

    @property
    def width(self) -> int:
        return self.sizes[0]

    @property
    def method(self) -> Method:
        return Method("xla", self.precision)

    @property
    def operations(self) -> int:
        return 3 * module.parameter_count(self.sizes) * self.schedule.rows * self.schedule.steps

    def memory(self, test_rows: int) -> int:
        training = self.schedule.rows * (self.width + 2 * sum(self.sizes[1:]))
        return 4 * (
            training + 8 * module.parameter_count(self.sizes) + test_rows * sum(self.sizes[1:])
        )

    def start(self, training: Training) -> Float[Array, " parameters"]:
        start = Start(training.seed, training.identities, self.first_gain)
        return module.initial_parameters(self.sizes[1:], start)

    def decay(self, training: Training) -> Float[Array, ""]:
        return decay_of(self.schedule, training)

    def train(self, training: Training) -> Float[Array, " parameters"]:
        schedule, binary = self.schedule, self.sizes[-1] == 2
        widths = (*self.sizes[1:-1], 1 if binary else self.sizes[-1])
        network = Network(widths, self.precision, self.spell_out)
        adam, shares = optimiser(schedule), training.weights / schedule.rows
        decay = self.decay(training)
        # An input of little spread needs larger weights to say as much.
        real = (training.weights[:1] > 0).astype(np.float32)
        variances = (training.x[0] ** 2 * real).sum(axis=1)[None] / real.sum()
        lasso = self.sparsity * jnp.sqrt(variances / training.units)

        def apply(x: Array, layers: list[tuple[Array, Array]]) -> Any:
            if binary:
                # The loss sees only the difference of two logits, which is half the work.
                layers = [*layers[:-1], jax.tree.map(lambda part: part[1:] - part[:1], layers[-1])]
            return network.apply(variables_of(layers), x)

        def step(index: Array, state: tuple) -> tuple:
            parameters, moments = state
            at = index % schedule.batches if schedule.batches > 1 else 0
            x = jax.lax.optimization_barrier(training.x[at])
            layers = layers_of(parameters, self.sizes)
            outputs, backward = jax.vjp(partial(apply, x), layers)
            error = output_error(
                jax.lax.optimization_barrier(outputs), training.target[at, None], binary
            )
            (gradients,) = backward(error * shares[at, None])
            if self.sparsity:
                first = layers[0][0]
                lengths = jnp.sqrt((first**2).sum(axis=0, keepdims=True) + 1e-8)
                # It grows from nothing, so that inputs which only help together get a start.
                pull = lasso * (index.astype(np.float32) / schedule.steps) * first / lengths
                gradients[0] = (gradients[0][0] + pull, gradients[0][1])
            update, moments = adam.update(module.flattened(gradients) + decay * parameters, moments)
            return optax.apply_updates(parameters, update), moments

        parameters = self.start(training)
        state = parameters, adam.init(parameters)
        return jax.lax.fori_loop(0, schedule.steps, step, state, unroll=self.unroll)[0]

    def predict(self, parameters: Array, x: Float[Array, "width rows"]) -> Array:
        return module.forward(parameters, x, self.sizes, self.precision)


def decay_of(schedule: Schedule, training: Training) -> Float[Array, ""]:
    """The schedule's own; or else in even ratios from the usual to the strongest."""
    if schedule.decay is not None:
        return jnp.asarray(schedule.decay, np.float32)
    usual = jnp.minimum(DECAY_ROWS / training.units, MOST_USUAL_DECAY)
    return usual * (STRONGEST_DECAY / usual) ** training.decay_level


def output_error(
    outputs: Float[Array, "outputs rows"], target: Float[Array, "1 rows"], binary: bool
) -> Float[Array, "outputs rows"]:
    """The gradient, at the outputs, of half the squared error or of softmax cross-entropy."""
    if len(outputs) == 1:
        return (jax.nn.sigmoid(outputs) if binary else outputs) - target
    odds = jnp.exp(outputs - outputs.max(axis=0, keepdims=True))
    truth = target == jnp.arange(len(outputs), dtype=target.dtype)[:, None]
    return odds / total(odds[k : k + 1] for k in range(len(odds))) - truth


def optimiser(schedule: Schedule) -> optax.GradientTransformation:
    rate = schedule.rate
    rates = optax.cosine_decay_schedule(rate, schedule.steps) if schedule.anneal else rate
    return optax.adam(rates)
