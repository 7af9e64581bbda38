"""Compile a default run's programs with XLA's own GPU compiler, with no card.

    pip install . jax-cuda12-plugin nvidia-cuda-nvcc-cu12
    python benchmarks/compile_for_gpus.py [TABLE]

The run is made on the CPU, against a stand-in for each card, to learn which programs it needs.
The kernel itself is Triton's to compile, which the tests do.
"""

import os
import sys
import time
from functools import partial

os.environ["JAX_PLATFORMS"] = "cpu"

import jax
from jax.experimental import topologies
from stand_in import CAPABILITY, Trainer, card

from jaxga import synthetic_table
from jaxga.core.evolve import evolve
from jaxga.core.setup import open_run
from jaxga.engine.devices import TUNING
from jaxga.engine.programs import xla_parts
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.paper.protocol import preset_named
from jaxga.tables.read import Table, read_table
from jaxga.tables.roles import assign_roles

# Roughly, each card's multiprocessors, their lanes, threads and shared kB, GHz, GB, GB/s, and
# MB of second-level cache.
CARDS = {
    "T4": (40, 64, 1024, 64, 1.59, 16, 320, 4),
    "H100": (132, 128, 2048, 227, 1.98, 80, 3350, 50),
}


def description(name: str) -> str:
    """As XLA's `GpuTargetConfigProto`."""
    cores, lanes, threads, shared, clock, memory, bandwidth, cache = CARDS[name]
    major, minor = divmod(CAPABILITY[name], 10)
    return f"""
        gpu_device_info {{
          cuda_compute_capability {{ major: {major} minor: {minor} }}
          core_count: {cores} fpus_per_core: {lanes} clock_rate_ghz: {clock}
          threads_per_core_limit: {threads} threads_per_block_limit: 1024 threads_per_warp: 32
          shared_memory_per_block: {48 << 10} shared_memory_per_block_optin: {shared << 10}
          shared_memory_per_core: {shared << 10}
          registers_per_core_limit: 65536 registers_per_block_limit: 65536
          block_dim_limit_x: {2**31 - 1} block_dim_limit_y: 65535 block_dim_limit_z: 65535
          device_memory_size: {memory << 30} memory_bandwidth: {bandwidth * 10**9}
          l2_cache_size: {cache << 20}
        }}
        platform_name: "CUDA" device_description_str: "NVIDIA {name}"
        dnn_version_info {{ major: 9 minor: 8 }} runtime_version {{ major: 12 minor: 9 }}
    """


def main() -> None:
    table = read_table(sys.argv[1]) if sys.argv[1:] else Table(synthetic_table(), ())
    dataset, options = assign_roles(table).dataset, SearchOptions()
    print("| card | program | inputs and layers | jobs | seconds | MB |\n|---|---|---|---|---|---|")
    for name in CARDS:
        with (
            card(name, trainer := Trainer()),
            open_run(dataset, options, preset_named(None)) as run,
        ):
            evolve(run, dataset, options, AssessmentOptions(), refitted=True)
        where = {"target_config": description(name), "topology": "1x1x1"}
        devices = topologies.get_topology_desc(name, "cuda", **where).devices
        sharding = jax.NamedSharding(jax.sharding.Mesh(devices, ("card",)), jax.P())
        for shape in sorted(trainer.shapes, key=repr):
            parts = xla_parts(shape, False, sharding)
            for function, arguments in parts.items():
                lowered, began = (
                    jax.jit(partial(function, shape)).lower(*arguments),
                    time.perf_counter(),
                )
                memory = lowered.compile(dict(TUNING["gpu"].compiler_options)).memory_analysis()
                seconds, sizes = (
                    time.perf_counter() - began,
                    "-".join(map(str, shape.learner.sizes)),
                )
                megabytes = (memory.temp_size_in_bytes + memory.output_size_in_bytes) >> 20
                cells = name, function.__name__, sizes, shape.chunk, f"{seconds:.1f}", megabytes
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
