"""jaxga's trainer, and the plain `jax.vmap` that one would write instead."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from workload import SEEDS, Run, Side, Workload, flatten

from jaxga.resampling.folds import Job
from jaxga.subsets import subset_of
from jaxga.training.devices import Devices, compile_program
from jaxga.training.network import layers_of
from jaxga.training.settings import shape_of
from jaxga.training.trainer import PopulationTrainer


def jaxga_side(
    workload: Workload, networks: int, devices: Devices, engine: str = "xla", least: int = 100
) -> Side:
    """A run includes what the peers' runs leave out: packing the jobs, and the test outputs."""
    everything = subset_of(range(workload.sizes[0]))
    jobs = [Job(everything, workload.fold, index % SEEDS) for index in range(networks)]

    def prepare(epochs: int) -> Run:
        settings = workload.settings(epochs, engine)
        shape = shape_of(settings, workload.fold, workload.sizes[0])
        compile_program(settings, shape, devices)
        trainer = PopulationTrainer(settings, devices)

        def run() -> np.ndarray:
            parameters = np.full((networks, shape.parameters), np.nan, np.float32)
            for trained in trainer.train(jobs):
                parameters[trained.positions] = trained.parameters
            return parameters

        return run

    chunk = devices.chunk(shape_of(workload.settings(), workload.fold, workload.sizes[0]))
    return Side(prepare, f"chunks of {chunk}", least)


def vmap_side(workload: Workload, networks: int, rows_first: bool) -> Side:
    """One compiled loop over all the networks, which share one copy of the table."""
    settings, class_axis = workload.settings(), int(rows_first)
    adam = optax.chain(
        optax.add_decayed_weights(settings.weight_decay), optax.adam(settings.learning_rate)
    )

    def turned(layers: Any) -> list[tuple[Any, Any]]:
        return jax.tree.map(lambda part: part.mT, layers) if rows_first else layers

    def loss(layers: Any, x: jax.Array, truth: jax.Array) -> jax.Array:
        for depth, (kernel, bias) in enumerate(layers):
            x = jax.nn.relu(x) if depth else x
            pair = (x, kernel) if rows_first else (kernel, x)
            x = jnp.matmul(*pair, precision=workload.precision) + bias
        return -(truth * jax.nn.log_softmax(x, axis=class_axis)).sum() / workload.rows

    truth = np.eye(workload.sizes[-1], dtype=np.float32)[:, workload.y]
    start = layers_of(workload.initial(networks), workload.sizes)
    arguments = jax.device_put(turned([start, workload.x, truth]))

    def prepare(epochs: int) -> Run:
        def fit(layers: Any, x: jax.Array, truth: jax.Array) -> Any:
            def step(_: jax.Array, state: tuple) -> tuple:
                layers, moments = state
                update, moments = adam.update(jax.grad(loss)(layers, x, truth), moments, layers)
                return optax.apply_updates(layers, update), moments

            return turned(jax.lax.fori_loop(0, epochs, step, (layers, adam.init(layers)))[0])

        program = jax.jit(jax.vmap(fit, (0, None, None))).lower(*arguments).compile()
        return lambda: flatten(program(*arguments))

    # Each run first touches its buffers, which a few epochs would not pay off.
    return Side(prepare, least_epochs=30)
