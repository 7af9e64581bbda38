"""The training of one network from start to end, as a pure function for XLA to compile.

It does what `population.py` does with a `Perceptron`, several times as fast on a CPU: it reads only
the chosen inputs, keeps the parameters in one vector, and starts from the loss's known gradient.
"""

from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier
from jaxtyping import Array, Float

from jaxga.engine.family import Schedule, each_job
from jaxga.engine.jobs import Method
from jaxga.engine.pool import Batch, Chunk, read_batch
from jaxga.models.network import module
from jaxga.models.network.module import Layers, Start, layers_of
from jaxga.models.network.products import total
from jaxga.models.network.settings import learning_rate, weight_decay


@dataclass(frozen=True)
class XlaNetwork:
    """A `Learner` for every shape and device. With two outputs, it serves regression too."""

    sizes: tuple[int, ...]
    """Inputs, hidden widths, outputs. The weights of padding inputs and outputs stay zero."""
    rows: int
    precision: str = "float32"
    spell_out: bool = False
    unroll: int = 1
    full_batch: bool = False
    lasso: bool = False

    @property
    def width(self) -> int:
        return self.sizes[0]

    @property
    def outputs(self) -> int:
        return self.sizes[-1]

    @property
    def size(self) -> int:
        return module.parameter_count(self.sizes)

    @property
    def method(self) -> Method:
        return Method("xla", self.precision)

    @property
    def memory(self) -> int:
        return 4 * (2 * self.rows * sum(self.sizes) + 8 * self.size)

    def start(self, job: Chunk, schedule: Schedule) -> Float[Array, " size"]:
        start = Start(job.seed, jnp.where(job.inputs > 0, job.identities, -1), schedule.first_gain)
        *hidden, (kernel, bias) = module.initial_layers(self.sizes[1:], start)
        real = _real_outputs(self.outputs, schedule)
        return module.flattened([*hidden, (jnp.where(real, kernel, 0), jnp.where(real, bias, 0))])

    def train(self, pool: Array, chunk: Chunk, schedule: Schedule) -> Float[Array, "jobs size"]:
        return each_job(partial(self._train, pool, schedule), chunk)

    def predict(self, parameters: Array, x: Float[Array, "width rows"]) -> Array:
        return module.forward(parameters, x, self.sizes, self.precision)

    def _train(self, pool: Array, schedule: Schedule, job: Chunk) -> Float[Array, " size"]:
        # flax and optax take half a second to import, which a stored program has no need of.
        from jaxga.models.population import adam_with_decay

        adam = adam_with_decay(partial(learning_rate, schedule), weight_decay(schedule, job))
        lasso = _lasso(read_batch(pool, job, 0), schedule, job)

        def step(index: Array, state: tuple) -> tuple:
            parameters, moments = state
            number = 0 if self.full_batch else index % schedule.batches
            batch = optimization_barrier(read_batch(pool, job, number))
            layers = layers_of(parameters, self.sizes)
            outputs, backward = jax.vjp(partial(self._outputs, batch.x, schedule), layers)
            error = output_error(optimization_barrier(outputs), batch.target[None], schedule)
            (gradients,) = backward(error * (batch.weights[None] / self.rows))
            if self.lasso:
                # It grows from nothing, so that inputs which only help together get a start.
                first, share = layers[0][0], index.astype(np.float32) / schedule.steps
                pull = lasso * share * jax.lax.rsqrt((first**2).sum(axis=0, keepdims=True) + 1e-8)
                kernel, bias = gradients[0]
                gradients[0] = kernel + optimization_barrier(pull) * first, bias
            update, moments = adam.update(module.flattened(gradients), moments, parameters)
            return parameters + update, moments

        def some_steps(number: Array, state: tuple) -> tuple:
            for offset in range(self.unroll):
                state = step(number * self.unroll + offset, state)
            return state

        parameters, rounds = self.start(job, schedule), -(-schedule.steps // self.unroll)
        return jax.lax.fori_loop(0, rounds, some_steps, (parameters, adam.init(parameters)))[0]

    def _outputs(self, x: Array, schedule: Schedule, layers: Layers) -> Array:
        if self.outputs == 2:
            # The loss sees only the first output, or the difference of two logits: half the work.
            def one_output(part: Array) -> Array:
                return jnp.where(schedule.outputs == 1, part[:1], part[1:] - part[:1])

            layers = [*layers[:-1], jax.tree.map(one_output, layers[-1])]
        return module.outputs_of(layers, x, self.precision, self.spell_out)


def _real_outputs(outputs: int, schedule: Schedule) -> Array:
    return jnp.arange(outputs, dtype=np.int32)[:, None] < schedule.outputs


def _lasso(batch: Batch, schedule: Schedule, job: Chunk) -> Float[Array, "1 width"]:
    """The full penalty on each input. One of little spread needs larger weights to say as much."""
    real = (batch.weights[None] > 0).astype(np.float32)
    variances = (batch.x**2 * real).sum(axis=1)[None] / real.sum()
    return schedule.sparsity * jnp.sqrt(variances / job.units)


def output_error(
    outputs: Float[Array, "outputs rows"], target: Float[Array, "1 rows"], schedule: Schedule
) -> Float[Array, "outputs rows"]:
    """The gradient, at the outputs, of half the squared error or of softmax cross-entropy."""
    if len(outputs) == 1:
        return jnp.where(schedule.outputs == 1, outputs, jax.nn.sigmoid(outputs)) - target
    outputs = jnp.where(_real_outputs(len(outputs), schedule), outputs, -np.inf)
    odds = jnp.exp(outputs - outputs.max(axis=0, keepdims=True))
    truth = target == jnp.arange(len(outputs), dtype=target.dtype)[:, None]
    return odds / total(odds[k : k + 1] for k in range(len(odds))) - truth
