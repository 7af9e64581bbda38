"""The compiled programs. From a pool and a chunk of jobs, they give parameters and test outputs.

The numbers of steps and batches are arguments, so a program serves any table.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxga.engine.cache import cached_program
from jaxga.engine.devices import Devices
from jaxga.engine.family import Launched, Learner, Schedule, each_job
from jaxga.engine.pool import Chunk, read_batch
from jaxga.engine.readouts import Reduction, Test

Program = Callable[..., Any]


class Shape(NamedTuple):
    """Everything that a compiled program fixes."""

    learner: Learner
    chunk: int
    pool_lines: int
    most_test_batches: int
    most_batches: int
    """Of training, which only a kernel needs room for."""
    versions: tuple[str, ...]
    reduction: Reduction | None = None
    """With one, the program is the reduction that follows the training."""

    def arguments(self, sharding: Any = None) -> tuple[Any, ...]:
        """The pool, the chunk, the schedule and the number of test batches. A reduction takes the
        parameters and the test outputs too."""
        learner, spec = self.learner, partial(jax.ShapeDtypeStruct, sharding=sharding)
        schedule, chunk = Schedule(0, 0, 0, 0).as_arrays(), Chunk.empty(self.chunk, learner.width)
        small = jax.tree.map(lambda a: spec(a.shape, a.dtype), (chunk, schedule, np.int32(0)))
        trained = [spec(room, np.float32) for room in self.results] if self.reduction else []
        return spec((self.pool_lines, learner.rows), np.float32), *small, *trained

    @property
    def results(self) -> tuple[tuple[int, ...], ...]:
        """The shapes of a chunk's parameters, and of its test outputs."""
        learner = self.learner
        outputs = self.chunk, self.most_test_batches, learner.outputs, learner.rows
        return (self.chunk, learner.size), outputs


def test_outputs(
    shape: Shape, pool: Array, chunk: Chunk, schedule: Schedule, batches: Array, parameters: Array
) -> Float[Array, "jobs most_batches outputs rows"]:
    learner = shape.learner

    def add_batch(index: Array, outputs: Array) -> Array:
        def predict(job: Chunk, own: Array) -> Array:
            return learner.predict(own, read_batch(pool, job, schedule.batches + index).x)

        return jax.lax.dynamic_update_index_in_dim(
            outputs, each_job(predict, chunk, parameters), index, axis=1
        )

    room = len(parameters), shape.most_test_batches, learner.outputs, learner.rows
    return jax.lax.fori_loop(np.int32(0), batches, add_batch, jnp.zeros(room, np.float32))


def all_at_once(
    shape: Shape, pool: Array, chunk: Chunk, schedule: Schedule, test_batches: Array
) -> tuple[Array, Array]:
    """Train all the jobs at once, and test them."""
    parameters = shape.learner.train(pool, chunk, schedule)
    return parameters, test_outputs(shape, pool, chunk, schedule, test_batches, parameters)


def in_turn(
    shape: Shape, pool: Array, chunk: Chunk, schedule: Schedule, test_batches: Array
) -> tuple[Array, Array]:
    """One job after another. The loop ends with the last real job, so padding costs nothing."""

    def add_job(index: Array, results: tuple[Array, ...]) -> tuple[Array, ...]:
        job = jax.tree.map(lambda array: jax.lax.dynamic_slice_in_dim(array, index, 1), chunk)
        own = all_at_once(shape, pool, job, schedule, test_batches)
        return tuple(
            map(partial(jax.lax.dynamic_update_slice_in_dim, axis=0), results, own, [index] * 2)
        )

    results = tuple(jnp.zeros(room, np.float32) for room in shape.results)
    return jax.lax.fori_loop(0, (chunk.target > 0).sum(), add_job, results)


def reduced(
    shape: Shape,
    pool: Array,
    chunk: Chunk,
    schedule: Schedule,
    test_batches: Array,
    parameters: Array,
    outputs: Array,
) -> Float[Array, "jobs values"]:
    numbers = jnp.arange(shape.most_test_batches, dtype=np.int32)

    def reduce(job: Chunk, parameters: Array, outputs: Array) -> Array:
        assert shape.reduction
        test = jax.vmap(partial(read_batch, pool, job))(schedule.batches + numbers)
        real = (numbers < test_batches)[:, None]
        target, weights = (jnp.where(real, each, 0).ravel() for each in (test.target, test.weights))
        outputs = outputs.swapaxes(0, 1).reshape(shape.learner.outputs, -1)
        tested = Test(outputs, target, weights, job.spread, job.variance)
        return shape.reduction.reduce(shape.learner, parameters, tested)

    return jax.vmap(reduce)(chunk, parameters, outputs)


def operands(shape: Shape, pool: Array, chunk: Chunk, schedule: Schedule) -> tuple[Array, ...]:
    assert isinstance(shape.learner, Launched)
    return shape.learner.operands(pool, chunk, schedule, shape.most_batches)


def xla_parts(shape: Shape, one_at_a_time: bool, sharding: Any) -> dict[Program, tuple[Any, ...]]:
    """The functions that XLA compiles for a shape, each with its arguments after the shape."""
    arguments = shape.arguments(sharding)
    if shape.reduction:
        return {reduced: arguments}
    if not isinstance(shape.learner, Launched):
        return {in_turn if one_at_a_time else all_at_once: arguments}
    parameters = arguments[0].update(shape=shape.results[0])
    return {operands: arguments[:3], test_outputs: (*arguments, parameters)}


@lru_cache(maxsize=256)
def compile_program(shape: Shape, devices: Devices, x64: bool) -> Program:
    """For the one member of `devices`. Each device runs the same programs on chunks of its own,
    so their number changes nothing."""
    (device,), options = devices.members, dict(devices.tuning.compiler_options)

    def compiled(function: Program, arguments: tuple[Any, ...]) -> Program:
        key = function.__name__, shape, devices.identity
        return cached_program(partial(function, shape), arguments, options, device, key)

    sharding = jax.device_put(np.zeros(1, np.int32), device).sharding
    parts = xla_parts(shape, devices.tuning.in_turn, sharding)
    if len(parts) == 1:
        return compiled(*parts.popitem())
    # The kernel stays a program of its own, since one that holds a callback cannot be stored.
    assert isinstance(shape.learner, Launched)
    with ThreadPoolExecutor(2) as threads:
        around = threads.map(compiled, parts, parts.values())
        train = shape.learner.launcher(device, devices.capability)
    before, after = around

    def program(pool: Array, chunk: Chunk, schedule: Schedule, batches: Any) -> tuple[Array, ...]:
        sent = jax.device_put((chunk, schedule, batches), device)
        parameters = train(schedule, *before(pool, *sent[:2]))
        return parameters, after(pool, *sent, parameters)

    # A chunk of no jobs shows whether the kernel can be launched.
    pool = jax.device_put(np.zeros((shape.pool_lines, shape.learner.rows), np.float32), device)
    nothing = Chunk.empty(shape.chunk, shape.learner.width), Schedule(1, 1, 1, 0).as_arrays()
    jax.block_until_ready(program(pool, *nothing, np.int32(0)))
    return program
