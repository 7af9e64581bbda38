"""jaxga's trainer, and the plain `jax.vmap` that one would write instead."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from workload import SEEDS, Run, Side, Workload, flatten

from jaxga.engine.devices import Devices
from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Jobs
from jaxga.engine.runner import ChunkRunner
from jaxga.models.network.family import networks_on
from jaxga.models.network.fitted import Weights
from jaxga.models.network.module import layers_of
from jaxga.subsets import whole


def jaxga_side(workload: Workload, networks: int, devices: Devices, engine: str) -> Side:
    """A run includes what the peers' runs leave out: gathering, starting, and the test outputs."""
    jobs = Jobs.of(whole(workload.sizes[0]), 0, np.arange(networks) % SEEDS)

    def prepare(epochs: int) -> Run:
        family = networks_on(devices, workload.settings(epochs, engine))
        runner = ChunkRunner(Engine(devices), family, Weights(), [workload.fold], networks)
        runner.prepare(jobs)
        list(runner.run(jobs[np.arange(1)]))
        if {method.engine for method in runner.methods(jobs)} != {engine}:
            raise RuntimeError(f"the {engine} engine did not train this network")

        def run() -> np.ndarray:
            parameters = np.full_like(workload.initial(networks), np.nan)
            for positions, values in runner.run(jobs):
                sizes, padded, _ = Weights.read(values, workload.sizes[1:])
                (kernel, bias), *later = layers_of(padded, sizes)
                parameters[positions] = flatten([(kernel[..., : workload.sizes[0]], bias), *later])
            return parameters

        return run

    return Side(prepare, least_epochs=100)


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
