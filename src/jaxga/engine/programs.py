"""The compiled programs: a pool and a chunk of jobs in, each job's readout out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxga.engine.devices import Tuning
from jaxga.engine.family import Launched, Learner, Readout
from jaxga.engine.resident import JOB_HEADER, PADDING, Layout, gather
from jaxga.engine.traces import traced

Program = Callable[[Any, Any], Array]


class Shape(NamedTuple):
    """Everything that a compiled program fixes."""

    learner: Learner
    readout: Readout
    layout: Layout
    chunk: int
    pool: int
    """Its length in words."""
    versions: tuple[str, ...]

    def arguments(self, device: Any = None) -> list[jax.ShapeDtypeStruct]:
        sharding = device and jax.device_put(np.zeros(1, np.int32), device).sharding
        shapes = (self.pool,), (self.chunk, JOB_HEADER + self.learner.width)
        return [jax.ShapeDtypeStruct(shape, np.int32, sharding=sharding) for shape in shapes]


def chunk_function(shape: Shape, in_turn: bool) -> Program:
    """Gather, train and read out, all in XLA."""

    def one(pool: Array, job: Array) -> Array:
        # The barrier keeps the pool's size from having any say in how the arithmetic compiles.
        training, test = jax.lax.optimization_barrier(gather(pool, job, shape.layout))
        return shape.readout(shape.learner, shape.learner.train(training), test)

    def one_after_another(pool: Array, jobs: Any) -> Array:
        """The loop ends with the last real job, so padding costs nothing."""
        once = jax.jit(one)  # so that it is traced once
        result = once.eval_shape(pool, jobs[0])
        return jax.lax.fori_loop(
            0,
            (jobs[:, 0] != PADDING).sum(),
            lambda index, results: results.at[index].set(once(pool, jobs[index])),
            jnp.zeros((shape.chunk, *result.shape), result.dtype),
        )

    return one_after_another if in_turn else jax.vmap(one, (None, 0))


def around_kernel(shape: Shape) -> tuple[Callable[..., Any], Callable[..., Array]]:
    """What XLA does before a kernel, and after it."""
    learner = shape.learner
    assert isinstance(learner, Launched)

    def before(pool: Array, job: Array) -> tuple[Array, ...]:
        return learner.operands(gather(pool, job, shape.layout)[0], job[0] != PADDING)

    def after(pool: Array, job: Array, parameters: Array) -> Array:
        test = jax.lax.optimization_barrier(gather(pool, job, shape.layout)[1])
        return shape.readout(learner, parameters, test)

    return jax.vmap(before, (None, 0)), jax.vmap(after, (None, 0, 0))


@lru_cache(maxsize=256)
def compile_program(
    shape: Shape, device: Any, tuning: Tuning, capability: int, x64: bool
) -> Program:
    """Every device runs the same program on chunks of its own, so their number changes nothing."""

    def compiled(function: Callable[..., Any], *arguments: Any) -> Any:
        function = traced(function, arguments, function.__name__, shape, device.platform, x64)
        options = tuning.compiler_options + tuning.brief_options * shape.learner.brief
        return jax.jit(function).lower(*arguments).compile(dict(options))

    pool, jobs = shape.arguments(device)
    if not isinstance(shape.learner, Launched):
        return compiled(chunk_function(shape, tuning.in_turn), pool, jobs)
    # The kernel stays a program of its own: JAX's disk cache skips any that holds a callback.
    trained = jobs.update(shape=(shape.chunk, *shape.learner.parameter_shape()), dtype=np.float32)
    before, after = around_kernel(shape)
    with ThreadPoolExecutor(2) as threads:
        parts = (
            threads.submit(compiled, before, pool, jobs),
            threads.submit(compiled, after, pool, jobs, trained),
        )
        train = shape.learner.launcher(device, capability)
    before, after = (part.result() for part in parts)

    def program(pool: Array, jobs: np.ndarray) -> Array:
        sent = jax.device_put(jobs, device)
        return after(pool, sent, train(*before(pool, sent)))

    # One job of zeros, which takes no step, shows whether the kernel can be launched.
    operands = [np.zeros((1, *each.shape[1:]), each.dtype) for each in before.out_info]
    train(*jax.device_put(operands, device)).block_until_ready()
    return program
