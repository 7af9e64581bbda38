"""Where chunks of jobs run, how large a chunk is there, and its compiled program."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import jax
import joblib
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxga.errors import JaxgaError
from jaxga.training import fused
from jaxga.training.program import Batch, batch_shapes, fit, forward
from jaxga.training.settings import NetworkSettings, Shape

Program = Callable[[Batch], tuple[jax.Array, jax.Array]]
"""A chunk of jobs in; their trained parameters and their outputs on the test rows out."""


@dataclass(frozen=True)
class Tuning:
    """How one kind of device likes its work."""

    chunk_bytes: int
    largest_chunk: int
    unroll: int = 1
    compiler_options: tuple[tuple[str, Any], ...] = ()


TUNING = {
    # A chunk fits one core's cache, and stays on that core: the other cores have their own chunks.
    # Older XLA removes the barriers of `products` before it fuses, unless that pass is off.
    "cpu": Tuning(
        chunk_bytes=1 << 20,
        largest_chunk=16,
        compiler_options=(
            ("xla_cpu_prefer_vector_width", 512),
            ("xla_disable_hlo_passes", "cpu-parallel-task-assigner,cse_barrier_expander"),
        ),
    ),
    # A chunk fills the chip, yet fits a small or shared card. It never follows the free memory,
    # which would make scores depend on the card's other users.
    "gpu": Tuning(
        chunk_bytes=1 << 28,
        largest_chunk=1024,
        # XLA replays a loop's body as one command buffer, so this also divides the launches.
        unroll=4,
        compiler_options=(
            # Autotuning picks kernels, and so an order of summation, by a race.
            ("xla_gpu_autotune_level", 0),
            ("xla_gpu_deterministic_ops", True),
            # Hosts compile different programs, so none may wait for another's compiler.
            ("xla_gpu_shard_autotuning", False),
        ),
    ),
    "tpu": Tuning(chunk_bytes=1 << 28, largest_chunk=1024),
}


@dataclass(frozen=True)
class Devices:
    """The devices that share each call, and the threads that make the calls."""

    members: tuple[Any, ...]
    threads: int
    tuning: Tuning

    @property
    def platform(self) -> str:
        return self.members[0].platform

    @property
    def kind(self) -> str:
        return self.members[0].device_kind

    def describe(self) -> str:
        if self.platform == "cpu" and len(self.members) == 1:
            return f"CPU, {self.threads} core{'s' * (self.threads > 1)}"
        return f"{len(self.members)} x {self.kind}"

    def chunk(self, shape: Shape) -> int:
        """Jobs for one device in one call. It depends on the shape and the kind of device alone."""
        working = 4 * (shape.rows * (shape.sizes[0] + 2 * sum(shape.sizes[1:])))
        working += 16 * shape.parameters
        if self.platform != "cpu":
            working += 4 * sum(int(np.prod(array)) for array in batch_shapes(shape, 1))
            working += 4 * shape.test_rows * max(shape.sizes)
        fitting = max(self.tuning.chunk_bytes // working, 1)
        return min(1 << (fitting.bit_length() - 1), self.tuning.largest_chunk)


def find_devices(count: int | None = None) -> Devices:
    """The accelerators if there are any, otherwise the cores; `count` of them, or all."""
    local = tuple(jax.local_devices())
    tuning = TUNING.get(local[0].platform, TUNING["tpu"])
    if local[0].platform == "cpu" and len(local) == 1:
        return Devices(local, joblib.effective_n_jobs(count or -1), tuning)
    if count is not None and count > len(local):
        raise JaxgaError(f"--devices is {count}, but this machine has {len(local)}.")
    # The second thread prepares the next chunk while the devices work.
    return Devices(local[:count] if count and count > 0 else local, 2, tuning)


def chunk_function(
    settings: NetworkSettings, shape: Shape, platform: str, tuning: Tuning
) -> Program:
    """What one device does with its chunk."""
    one = partial(
        fit, settings=settings, shape=shape, spell_out=platform == "cpu", unroll=tuning.unroll
    )
    train: Callable[[Batch], jax.Array] = jax.vmap(one)
    if settings.engine == "fused" and fused.handles(shape):
        train = partial(fused.fit_chunk, settings=settings, shape=shape)
    predict = partial(forward, sizes=shape.sizes, precision=settings.precision)

    def run(batch: Batch) -> tuple[jax.Array, jax.Array]:
        parameters = train(batch)
        return parameters, jax.vmap(predict)(parameters, batch.x_test)

    return run


@lru_cache(maxsize=256)
def compile_program(settings: NetworkSettings, shape: Shape, devices: Devices) -> Program:
    """Every device runs the same program on a chunk of its own, so their number changes nothing."""
    if settings.engine == "fused":
        fused.require(devices.members[0])
    function = chunk_function(settings, shape, devices.platform, devices.tuning)
    by_job = PartitionSpec("jobs")
    mesh = Mesh(np.array(devices.members), ("jobs",))
    if len(devices.members) > 1:
        function = jax.shard_map(
            function, mesh=mesh, in_specs=by_job, out_specs=by_job, check_vma=False
        )
    jobs = devices.chunk(shape) * len(devices.members)
    arrays: list[Any] = [
        jax.ShapeDtypeStruct(array, np.float32, sharding=NamedSharding(mesh, by_job))
        for array in batch_shapes(shape, jobs)
    ]
    lowered = jax.jit(function).lower(Batch(*arrays))
    program = lowered.compile(compiler_options=dict(devices.tuning.compiler_options))
    return program if devices.platform == "cpu" else partial(run_within_memory, program)


def run_within_memory(program: Program, batch: Batch) -> tuple[jax.Array, jax.Array]:
    """A smaller chunk would give other scores, so a full card ends the run."""
    try:
        return jax.block_until_ready(program(batch))
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise JaxgaError(
            "The accelerator is out of memory. Free some, or set JAX_PLATFORMS=cpu."
        ) from error
