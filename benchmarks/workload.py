"""A training job that every side can run, and how one side is checked and timed on it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from jaxga.models.network.module import Start, flattened, initial_layers
from jaxga.models.network.settings import NetworkSettings
from jaxga.paper.protocol import PAPER
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import Resampler
from jaxga.resampling.splits import Split
from jaxga.tables.dataset import Dataset

SEEDS = 4
"""Network i starts from the weights of seed i % SEEDS, on every side."""
EPOCHS = (3, 10, 30, 100, 300, 1000, 3000, 10_000)
"""Results are checked after the first of these, before training has magnified rounding."""
TOLERANCE = {"float32": 0.02, "tensorfloat32": 0.2, "float16": 0.2}
"""Adam's first steps are signs, so a gradient near zero may move its weight either way."""

Run = Callable[[], np.ndarray]
"""Trains from the initial weights, and returns (networks, parameters) on the host."""


@dataclass(frozen=True)
class Workload:
    """Full-batch classification on all inputs, with the paper's optimiser."""

    sizes: tuple[int, ...]
    rows: int
    precision: str = "float32"

    def __str__(self) -> str:
        return f"{'-'.join(map(str, self.sizes))}, {self.rows:,} rows"

    @property
    def flops(self) -> int:
        """For one network and epoch: three products a layer, but no gradient for the inputs."""
        weights = [a * b for a, b in pairwise(self.sizes)]
        return self.rows * (6 * sum(weights) - 2 * weights[0])

    def settings(self, epochs: int = 1, engine: str = "auto") -> NetworkSettings:
        changes: dict[str, Any] = {"hidden": self.sizes[1:-1], "precision": self.precision}
        return replace(PAPER.network, epochs=epochs, engine=engine, **changes)

    @cached_property
    def fold(self) -> Fold:
        """Rows split 70/30, as in the paper. The class follows the product of two columns."""
        inputs, classes, rows = self.sizes[0], self.sizes[-1], round(self.rows / 0.7)
        values = np.random.default_rng(0).standard_normal((inputs, rows))
        target = (values[0] * values[1]).argsort().argsort() * classes // rows
        names = tuple(map(str, range(inputs)))
        dataset = Dataset(values, names, (None,) * inputs, target, tuple(range(classes)))
        split = Split(np.arange(self.rows), np.arange(self.rows, rows))
        return Resampler().folds(dataset, [split])[0]

    @property
    def x(self) -> np.ndarray:
        """The training rows as (features, rows)."""
        return np.ascontiguousarray(self.fold.view.x[:-1, : self.rows])

    @property
    def y(self) -> np.ndarray:
        return self.fold.train.target

    @cached_property
    def _starts(self) -> np.ndarray:
        inputs = np.arange(self.sizes[0], dtype=np.int32)
        starts = [Start(np.uint32(seed), inputs) for seed in range(SEEDS)]
        return np.stack([flattened(initial_layers(self.sizes[1:], start)) for start in starts])

    def initial(self, networks: int) -> np.ndarray:
        return self._starts[np.arange(networks) % SEEDS]


class Side(NamedTuple):
    """One way to train some networks."""

    prepare: Callable[[int], Run]
    """Given the epochs, compiles whatever needs it."""
    note: str = ""
    least_epochs: int = 0
    """Enough to make the set-up inside a run a small part of it."""


def flatten(layers: list[tuple[Any, Any]]) -> np.ndarray:
    """The inverse of `layers_of`."""
    parts = [np.asarray(part).reshape(len(part), -1) for layer in layers for part in layer]
    return np.concatenate(parts, axis=1)


def seconds_of(run: Callable[[], object], budget: float = 0.0) -> float:
    """The least of as many runs as the budget allows, and of at least one."""
    times: list[float] = []
    while not times or sum(times) + min(times) < budget:
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return min(times)


def measure(side: Side, workload: Workload, reference: np.ndarray, budget: float) -> dict[str, Any]:
    """Check a side against `reference`, then time it on as many epochs as fit the budget."""
    epochs, began = EPOCHS[0], time.perf_counter()
    run = side.prepare(epochs)
    compiling = time.perf_counter() - began
    trained = run()
    expected = reference[np.arange(len(trained)) % SEEDS]
    moved = np.linalg.norm(expected - workload.initial(len(trained)), axis=1)
    error = float((np.linalg.norm(trained - expected, axis=1) / moved).max())
    seconds = seconds_of(run)
    while True:
        fitting = [count for count in EPOCHS if count * seconds / epochs < budget / 2]
        longer = max([epochs, side.least_epochs, *fitting])
        if longer == epochs or (longer < 5 * epochs and epochs >= side.least_epochs):
            break
        epochs, run = longer, side.prepare(longer)
        seconds = seconds_of(run)
    if seconds < budget:
        seconds = min(seconds, seconds_of(run, budget - seconds))
    return {
        "microseconds": 1e6 * seconds / (len(trained) * epochs),
        "flops": workload.flops,
        "epochs": epochs,
        "compile_seconds": compiling,
        "error": error,
        "agrees": error < TOLERANCE[workload.precision],
        "note": side.note,
    }
