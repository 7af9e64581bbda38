"""Where chunks of jobs run, and how large a chunk is there."""

import math
import os
from dataclasses import dataclass
from typing import Any

import jax
import jaxlib
import joblib
import numpy as np

from jaxga.engine.family import Launched, Learner
from jaxga.engine.resident import Layout


@dataclass(frozen=True)
class Tuning:
    """How one kind of device likes its work.

    No size follows the free memory, which would make scores depend on a card's other users.
    """

    in_turn: bool
    """Whether a chunk's jobs train one after another, and not side by side."""
    largest_chunk: int
    chunk_bytes: int = 1 << 29
    pool_bytes: int = 1 << 30
    """Folds that take more do not stay on the device. Each chunk then brings the inputs it uses."""
    unroll: int = 1
    compiler_options: tuple[tuple[str, Any], ...] = ()
    brief_options: tuple[tuple[str, Any], ...] = ()
    """More of them, for a program that will do few jobs."""


TUNING = {
    # One network fits a core's cache, and stays on that core: the others have their own chunks.
    # Older XLA removes the barriers of `products` before it fuses, unless that pass is off.
    "cpu": Tuning(
        in_turn=True,
        largest_chunk=64,
        chunk_bytes=1 << 25,
        pool_bytes=1 << 26,
        compiler_options=(
            ("xla_cpu_prefer_vector_width", 512),
            ("xla_disable_hlo_passes", "cpu-parallel-task-assigner,cse_barrier_expander"),
            ("xla_cpu_parallel_codegen_split_count", 2),
        ),
        # These emitters, which later XLA lacks, compile in half the time and run a quarter slower.
        brief_options=(("xla_cpu_use_fusion_emitters", False),) * (jax.__version_info__ < (0, 11)),
    ),
    "gpu": Tuning(
        in_turn=False,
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
    "tpu": Tuning(in_turn=False, largest_chunk=1024),
}

LAUNCHED_CHUNK = 4096
"""Four waves of an H100. A kernel skips the jobs that pad a chunk, so a thin one costs little."""
_CALL_OPERATIONS = 2e9
"""A tenth of a second on a core: progress, Ctrl-C and the checkpoint wait for a call to end."""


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

    def chunk(self, learner: Learner, layout: Layout, expected: int) -> int:
        """Jobs in one call, where requests hold about `expected`.

        XLA rounds differently for each number of networks side by side, so this follows from the
        settings and the shape, and never from the request at hand.
        """
        tuning = self.tuning
        each = 4 * (learner.width + 3) * layout.all_rows
        if tuning.in_turn:
            most = min(tuning.largest_chunk, int(_CALL_OPERATIONS // learner.operations))
            return max(min(most, tuning.chunk_bytes // each), 1)
        fitting = max(tuning.chunk_bytes // (each + learner.memory(layout.test_rows)), 1)
        if isinstance(learner, Launched):
            return min(fitting, LAUNCHED_CHUNK)
        most = min(fitting, tuning.largest_chunk)
        even = math.ceil(expected / math.ceil(expected / most))
        # A multiple of 8 lets requests of nearly one size share a program.
        return min(most, even if even < 8 else -(-even // 8) * 8)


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
