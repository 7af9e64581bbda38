"""The sections that train inside their own process. Each yields rows of results."""

import resource
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import jax
import numpy as np
from processes import MEGABYTES_IN_MAXRSS
from results import Effort, Row
from sides_jax import jaxga_side, vmap_side
from workload import EPOCHS, SEEDS, Side, Workload, measure, seconds_of

from jaxga import subset_scorer
from jaxga.engine.devices import Devices, find_devices
from jaxga.engine.programs import compile_program
from jaxga.errors import JaxgaError
from jaxga.models.network import fused

PAPER = Workload((10, 18, 16, 8, 2), 434)
SHAPES = {
    "wide": Workload((500, 16, 16, 2), 434),
    "tall": Workload((10, 16, 16, 2), 10_000),
    "20 classes": Workload((16, 16, 16, 20), 434),
    "hidden 64,32": Workload((10, 64, 32, 2), 434),
    "hidden 256,128": Workload((10, 256, 128, 2), 434),
    "tiny": Workload((4, 8, 2), 64),
}

Contender = tuple[Workload, Callable[[], list[Side]]]
Contenders = dict[str, Contender]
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


def _race(case: str, contenders: Contenders, effort: Effort) -> Iterator[Row]:
    for name, (workload, sides) in contenders.items():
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
    """The first is jaxga as it runs by default. Each has the workload that it is checked on."""

    def jaxga(engine: str, precision: str = "float32") -> Contender:
        own = replace(workload, precision=precision)
        return own, lambda: [jaxga_side(own, networks, _devices(), engine)]

    ours = {"jaxga": jaxga("xla")}
    if _devices().capability >= fused.OLDEST_CAPABILITY and fused.handles(workload.sizes, True):
        ours = {"jaxga": jaxga("fused", "float16"), "jaxga, XLA": jaxga("xla")}
        if not effort.brief:
            ours["jaxga, kernel in float32"] = jaxga("fused")
    return ours | {
        "vmap (rows, features)": (workload, lambda: [vmap_side(workload, networks, True)]),
        "vmap (features, rows)": (workload, lambda: [vmap_side(workload, networks, False)]),
        "PyTorch batched": (
            workload,
            lambda: _torch().batched_sides(workload, networks, effort.budget),
        ),
    }


def paper(effort: Effort) -> Iterator[Row]:
    for networks in (
        (8,) if effort.quick else (100, 1023) if effort.brief else (1, 100, 1023, 10_000)
    ):
        contenders = _contenders(PAPER, networks, effort)
        if not effort.brief:
            contenders["PyTorch sequential"] = PAPER, partial(_sequential, PAPER, networks)
        yield from _race(f"{networks:,} networks", contenders, effort)


def _sequential(workload: Workload, networks: int) -> list[Side]:
    return _torch().sequential_sides(workload, networks)


def shapes(effort: Effort) -> Iterator[Row]:
    networks = 32 if jax.default_backend() == "cpu" else 256
    for name in ["tiny"] if effort.quick else SHAPES:
        workload = SHAPES[name]
        case = f"{name}: {networks} x {workload}"
        yield from _race(case, _contenders(workload, networks, effort), effort)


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
    """From masks to scores, through `subset_scorer`."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((620, 60))
    y = X[:, 1] * X[:, 3] > 0
    every = (np.arange(1, 1024)[:, None] >> np.arange(10)) % 2 == 1
    options = {"preset": "paper", "epochs": effort.paper_epochs}
    every = every[: 8 if effort.quick else None]
    case = f"{len(every):,} subsets x {effort.paper_epochs:,} epochs"
    yield {"case": case} | _scored(X[:, :10], y, every, 1, **options)
    count = 20 if effort.quick else 1000 if jax.default_backend() == "cpu" else 40_000
    masks = rng.random((count, 60)).argsort(axis=1) < 12
    yield {"case": "default jobs, 12 of 60 columns"} | _scored(X, y, masks, 3)


def _scored(X: np.ndarray, y: np.ndarray, masks: np.ndarray, folds: int, **options: Any) -> Row:
    """The first few masks compile, and are then scored again in another order and company."""
    some, scores = masks[:4], []
    with subset_scorer(X, y, **options) as score:
        compiling = seconds_of(lambda: scores.append(score(some[::-1])[::-1]))
    with subset_scorer(X, y, **options) as score:
        seconds = seconds_of(lambda: scores.append(score(masks)))
    on_device = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    return {
        "seconds": seconds,
        "jobs": len(masks) * folds / seconds,
        "compile_seconds": compiling,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MEGABYTES_IN_MAXRSS,
        "device_peak_mb": on_device and on_device / 1e6,
        "agrees": np.array_equal(scores[0], scores[1][: len(some)]),
    }


def machine(effort: Effort) -> Iterator[Row]:
    yield {"device": _devices().describe(), "platform": jax.default_backend()}
