"""The sections that train inside their own process. Each yields rows of results."""

import resource
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import jax
import numpy as np
from processes import MEGABYTES_IN_MAXRSS
from results import Effort, Row
from sides_jax import jaxga_side, vmap_side
from workload import EPOCHS, SEEDS, TOLERANCE, Side, Workload, measure, seconds_of

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Job
from jaxga.subsets import from_masks
from jaxga.training.devices import Devices, compile_program, find_devices
from jaxga.training.fused import Blocking
from jaxga.training.settings import shape_of
from jaxga.training.trainer import PopulationTrainer

PAPER = Workload((10, 18, 16, 8, 2), 434)
SHAPES = {
    "wide": Workload((500, 16, 16, 2), 434),
    "tall": Workload((10, 16, 16, 2), 10_000),
    "20 classes": Workload((16, 16, 16, 20), 434),
    "hidden 64,32": Workload((10, 64, 32, 2), 434),
    "hidden 256,128": Workload((10, 256, 128, 2), 434),
    "tiny": Workload((4, 8, 2), 64),
}
COMMAND_BUFFERS = "FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,WHILE"
BLOCKINGS = [Blocking(32, 4), Blocking(32, 2), Blocking(32, 8), Blocking(64, 4), Blocking(64, 8)]

Contenders = dict[str, Callable[[], list[Side]]]
"""For each name, the settings to try. The fastest that is right stands for it."""


def _devices() -> Devices:
    """Every core, or one accelerator, which is what the peers use."""
    return find_devices(None if jax.default_backend() == "cpu" else 1)


def _torch() -> Any:
    if find_spec("torch") is None:
        raise ImportError("PyTorch is not installed")
    import sides_torch

    if jax.default_backend() != ("gpu" if sides_torch.GPU else "cpu"):
        raise ImportError("PyTorch and JAX do not see the same device")
    return sides_torch


@cache
def _reference(workload: Workload) -> np.ndarray:
    """Plain autodiff in float32, which shares no arithmetic with jaxga or PyTorch."""
    return vmap_side(replace(workload, precision="float32"), SEEDS, True).prepare(EPOCHS[0])()


def _race(case: str, workload: Workload, contenders: Contenders, effort: Effort) -> Iterator[Row]:
    for name, sides in contenders.items():
        print(f"  {case}: {name}", file=sys.stderr)
        compile_program.cache_clear()
        try:
            tried = [measure(s, workload, _reference(workload), effort.budget) for s in sides()]
            best = min(tried, key=lambda row: (not row["agrees"], row["microseconds"]))
        except (ImportError, JaxgaError) as error:
            best = {"note": f"skipped: {error}"}
        except Exception as error:  # One side out of memory must not lose the others' results.
            best = {"note": f"failed: {error!r}"[:200], "agrees": False}
        yield {"case": case, "side": name, **best}


def _contenders(workload: Workload, networks: int, effort: Effort) -> Contenders:
    return {
        "jaxga": lambda: [jaxga_side(workload, networks, _devices())],
        "vmap (rows, features)": lambda: [vmap_side(workload, networks, True)],
        "vmap (features, rows)": lambda: [vmap_side(workload, networks, False)],
        "PyTorch batched": lambda: _torch().batched_sides(workload, networks, effort.budget),
    }


def paper(effort: Effort) -> Iterator[Row]:
    cases = [(PAPER, n) for n in ((8,) if effort.quick else (1, 100, 1023, 10_000))]
    if jax.default_backend() == "gpu":
        cases.append((replace(PAPER, precision="tensorfloat32"), 1023))
    for workload, networks in cases:
        contenders = _contenders(workload, networks, effort)
        contenders["PyTorch sequential"] = partial(_sequential, workload, networks)
        yield from _race(f"{networks:,} in {workload.precision}", workload, contenders, effort)


def _sequential(workload: Workload, networks: int) -> list[Side]:
    return _torch().sequential_sides(workload, networks)


def shapes(effort: Effort) -> Iterator[Row]:
    networks = 32 if jax.default_backend() == "cpu" else 256
    for name in ["tiny"] if effort.quick else SHAPES:
        workload = SHAPES[name]
        case = f"{name}: {networks} x {workload}"
        yield from _race(case, workload, _contenders(workload, networks, effort), effort)


def levers(effort: Effort) -> Iterator[Row]:
    """Each of XLA's settings, changed alone."""
    devices, networks = _devices(), 8 if effort.quick else 1023
    base, on_cpu = devices.tuning, devices.platform == "cpu"
    tunings = {"jaxga": base}
    for chunk in (1, 16) if on_cpu else (128, 256, 512):
        tunings[f"chunk {chunk}"] = replace(base, largest_chunk=chunk, chunk_bytes=1 << 32)
    for unroll in (2,) if on_cpu else (1, 16):
        tunings[f"unroll {unroll}"] = replace(base, unroll=unroll)
    changes: dict[str, dict[str, Any]] = {
        "no command buffers": {"xla_gpu_enable_command_buffer": ""},
        "loop in a command buffer": {"xla_gpu_enable_command_buffer": COMMAND_BUFFERS},
        "cuBLAS products only": {"xla_gpu_enable_triton_gemm": False},
        "autotuned, not repeatable": {
            "xla_gpu_autotune_level": 4,
            "xla_gpu_deterministic_ops": False,
        },
    }
    for name, change in changes.items() if devices.platform == "gpu" else ():
        options = dict(base.compiler_options) | change
        tunings[name] = replace(base, compiler_options=tuple(options.items()))
    contenders: Contenders = {
        name: partial(_jaxga, PAPER, networks, replace(devices, tuning=tuning))
        for name, tuning in tunings.items()
    }
    yield from _race(f"{networks:,} in float32", PAPER, contenders, effort)


def _jaxga(workload: Workload, networks: int, devices: Devices, engine: str = "xla") -> list[Side]:
    return [jaxga_side(workload, networks, devices, engine)]


def fused(effort: Effort) -> Iterator[Row]:
    """The fused engine beside XLA, and its kernel alone under several blockings."""
    blockings = BLOCKINGS[:1] if effort.quick else BLOCKINGS
    for precision, networks in product(TOLERANCE, (8,) if effort.quick else (100, 1023)):
        workload = replace(PAPER, precision=precision)
        contenders: Contenders = {
            name: partial(_jaxga, workload, networks, _devices(), engine)
            for name, engine in (("jaxga", "xla"), ("jaxga --engine fused", "fused"))
        }
        for blocking in blockings:
            name = f"kernel, {blocking.rows} rows, {blocking.warps} warps"
            contenders[name] = partial(_kernel, workload, networks, blocking)
        yield from _race(f"{networks:,} in {precision}", workload, contenders, effort)


def _kernel(workload: Workload, networks: int, blocking: Blocking) -> list[Side]:
    if not _torch().GPU:
        raise ImportError("PyTorch sees no GPU")
    return [_torch().kernel_side(workload, networks, blocking)]


def rate(effort: Effort) -> Iterator[Row]:
    """Float32 operations a second in one large matrix product."""
    on_cpu = jax.default_backend() == "cpu"
    size = 512 if effort.quick else 2048 if on_cpu else 8192
    matrix = np.random.default_rng(0).standard_normal((size, size), np.float32)
    on_device = jax.device_put(matrix)
    multiply = jax.jit(partial(jax.numpy.matmul, precision="float32"))
    runs = {"XLA": lambda: multiply(on_device, on_device).block_until_ready()}
    if on_cpu:
        runs["NumPy"] = lambda: matrix @ matrix
    for name, run in runs.items():
        run()
        yield {"side": name, "gflops": 2e-9 * size**3 / seconds_of(run, effort.budget)}
    try:
        yield {"side": "PyTorch", "gflops": 1e-9 * _torch().product_rate(size, effort.budget)}
    except ImportError as error:
        yield {"side": "PyTorch", "note": f"skipped: {error}"}


def headline(effort: Effort) -> Iterator[Row]:
    """Every subset of the ten columns, from jobs to test outputs."""
    masks = (np.arange(1, 1024)[:, None] >> np.arange(10)) % 2 == 1
    jobs = [Job(subset, PAPER.fold, 7) for subset in from_masks(masks)]
    devices = _devices()
    variants = list(product(("xla", "fused"), TOLERANCE))
    for engine, precision in variants if devices.platform == "gpu" else variants[:1]:
        case = f"1,023 subsets x {effort.paper_epochs:,} epochs"
        row: Row = {"case": case, "side": f"{engine}, {precision}"}
        settings = replace(PAPER, precision=precision).settings(effort.paper_epochs, engine)
        try:
            yield row | _time_whole(PopulationTrainer(settings, devices), jobs, effort)
        except JaxgaError as error:
            yield row | {"note": f"skipped: {error}"}


def _time_whole(trainer: PopulationTrainer, jobs: list[Job], effort: Effort) -> Row:
    shape = shape_of(trainer.settings, PAPER.fold, PAPER.sizes[0])
    compiling = seconds_of(lambda: compile_program(trainer.settings, shape, trainer.devices))
    seconds = seconds_of(lambda: list(trainer.train(jobs)), 5 * effort.budget)
    on_device = (trainer.devices.members[0].memory_stats() or {}).get("peak_bytes_in_use")
    return {
        "seconds": seconds,
        "compile_seconds": compiling,
        "microseconds": 1e6 * seconds / (len(jobs) * shape.steps),
        "flops": PAPER.flops,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MEGABYTES_IN_MAXRSS,
        "device_peak_mb": on_device and on_device / 1e6,
    }


def machine(effort: Effort) -> Iterator[Row]:
    yield {"device": _devices().describe(), "platform": jax.default_backend()}
