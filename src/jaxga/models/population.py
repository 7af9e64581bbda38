"""A whole population of networks, trained at once: flax and optax under `vmap`.

Every network sees all the inputs through a mask of its own, so they all have one shape. This is
how a user's module trains. The built-in network has two faster paths, in `network`, which are
tested against it.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray


class Perceptron(nn.Module):
    """The built-in network: dense layers with ReLU between them."""

    widths: Sequence[int]

    @nn.compact
    def __call__(self, x: Float[Array, "rows inputs"], train: bool) -> Float[Array, "rows outputs"]:
        for width in self.widths[:-1]:
            x = nn.relu(nn.Dense(width)(x))
        return nn.Dense(self.widths[-1])(x)


class Individual(NamedTuple):
    """What sets one network apart. In a population, each array has the networks on axis 0."""

    variables: dict[str, Any]
    """From the module's `init`."""
    mask: Bool[Array, "*networks inputs"]
    key: PRNGKeyArray
    """For dropout."""
    job: Any = None
    """Whatever tells `batch` and `optimizer` which rows and settings this network has."""


def train_population(
    module: nn.Module,
    population: Individual,
    batch: Callable[[Any, Array], tuple[Array, Array, Array]],
    loss: Callable[[Array, Array], Array],
    optimizer: Callable[[Any], optax.GradientTransformation],
    steps: Array | int,
) -> dict[str, Any]:
    """Each network's trained variables.

    `batch(job, step)` gives (rows, inputs), their targets and their weights. `loss` is by row.
    """

    def train(individual: Individual) -> dict[str, Any]:
        variables, mask, key, job = individual
        solver = optimizer(job)

        def mean_loss(params: Any, state: Any, step: Array) -> tuple[Array, Any]:
            x, target, weights = batch(job, step)
            rngs = {"dropout": jax.random.fold_in(key, step)}
            outputs, state = module.apply(
                {"params": params, **state}, x * mask[None], True, rngs=rngs, mutable=list(state)
            )
            return (loss(outputs, target) * weights).mean(), state

        def update(step: Array, carried: tuple) -> tuple:
            params, state, moments = carried
            gradients, state = jax.grad(mean_loss, has_aux=True)(params, state, step)
            updates, moments = solver.update(gradients, moments, params)
            return optax.apply_updates(params, updates), state, moments

        # Besides its parameters, a module may keep state, such as BatchNorm's running means.
        state = dict(variables)
        params = state.pop("params")
        params, state, _ = jax.lax.fori_loop(0, steps, update, (params, state, solver.init(params)))
        return {"params": params, **state}

    return jax.vmap(train)(population)


def adam_with_decay(rate: optax.ScalarOrSchedule, decay: Any) -> optax.GradientTransformation:
    """The default optimiser. As in the paper, weight decay is added to the gradient."""
    return optax.chain(optax.add_decayed_weights(decay), optax.adam(rate))
