"""Where chunks of jobs run, and how large a chunk is there."""

import os
from dataclasses import dataclass, replace
from typing import Any

import jax
import jaxlib
import joblib
import numpy as np

from jaxga.engine.family import Launched, Learner
from jaxga.engine.pool import POOL_CELLS, power_of


@dataclass(frozen=True)
class Tuning:
    """How one kind of device likes its work.

    No size follows the free memory, which would make scores depend on a card's other users.
    """

    in_turn: bool
    """Whether a chunk's jobs train one after another, and not side by side."""
    smallest_chunk: int
    largest_chunk: int
    chunk_bytes: int = 1 << 29
    pool_cells: int = 1 << 28
    """Folds that take more do not stay on the device. Each chunk then brings the inputs it uses."""
    output_cells: int = 1 << 12
    """A program has room for this many of each job's test outputs, or for a power of 4 times it."""
    unroll: int = 1
    compiler_options: tuple[tuple[str, Any], ...] = ()


TUNING = {
    # One network fits a core's cache, and stays on that core: the others have their own chunks.
    # Older XLA removes the barriers of `products` before it fuses, unless that pass is off.
    "cpu": Tuning(
        in_turn=True,
        smallest_chunk=32,
        largest_chunk=32,
        chunk_bytes=1 << 25,
        pool_cells=POOL_CELLS // 4,
        output_cells=1 << 14,
        compiler_options=(
            ("xla_cpu_prefer_vector_width", 512),
            ("xla_disable_hlo_passes", "cpu-parallel-task-assigner,cse_barrier_expander"),
            ("xla_cpu_parallel_codegen_split_count", 2),
        ),
    ),
    "gpu": Tuning(
        in_turn=False,
        smallest_chunk=128,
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
    "tpu": Tuning(in_turn=False, smallest_chunk=128, largest_chunk=1024),
}


@dataclass(frozen=True)
class Devices:
    """The devices that share the chunks, and the threads that make the calls."""

    members: tuple[Any, ...]
    threads: int
    tuning: Tuning
    capability: int = 0
    """An NVIDIA card's compute capability, as in 90; 0 for any other device."""

    @property
    def platform(self) -> str:
        return self.members[0].platform

    @property
    def kind(self) -> str:
        return self.members[0].device_kind

    @property
    def identity(self) -> tuple[object, ...]:
        """What decides how XLA rounds here."""
        below = processor() if self.platform == "cpu" else self.members[0].client.platform_version
        switches = jax.config.values["jax_enable_x64"], os.environ.get("XLA_FLAGS", "")
        return self.kind, below, self.tuning, jax.__version__, jaxlib.__version__, *switches

    def describe(self) -> str:
        if self.platform == "cpu" and len(self.members) == 1:
            return f"CPU, {self.threads} core{'s' * (self.threads > 1)}"
        return f"{len(self.members)} x {self.kind}"

    def chunk(self, learner: Learner, bytes_each: int, expected: int) -> int:
        """Jobs in one call, where requests hold about `expected`. It is a power of two.

        XLA rounds differently for each number of networks side by side, so this follows from the
        settings and the shape, and never from the request at hand. A kernel skips the jobs that
        pad a chunk, so its chunks are always the largest.
        """
        tuning = self.tuning
        wanted = power_of(2, expected, tuning.smallest_chunk)
        if isinstance(learner, Launched):
            wanted = tuning.largest_chunk
        fitting = power_of(2, tuning.chunk_bytes // bytes_each // 2 + 1)
        return min(wanted, fitting, tuning.largest_chunk)

    def only(self, member: int) -> "Devices":
        return replace(self, members=self.members[member : member + 1], threads=1)


def processor() -> object:
    """The instruction sets of this machine's processor."""
    return np.show_config(mode="dicts")["SIMD Extensions"]


def find_devices(count: int | None = None) -> Devices:
    """The accelerators if there are any, otherwise the cores; at most `count`, or all."""
    local = tuple(jax.local_devices())
    tuning = TUNING.get(local[0].platform, TUNING["tpu"])
    if local[0].platform == "cpu" and len(local) == 1:
        return Devices(local, joblib.effective_n_jobs(count or -1), tuning)
    # Another kind of device would give other scores.
    alike = tuple(device for device in local if device.device_kind == local[0].device_kind)
    members = alike[:count] if count and count > 0 else alike
    # An AMD card is a "gpu" too, with a capability such as "gfx942".
    digits = str(getattr(local[0], "compute_capability", "")).replace(".", "")
    # A device's second thread sends the next chunk while it works.
    return Devices(members, 2 * len(members), tuning, int(digits) if digits.isdigit() else 0)
