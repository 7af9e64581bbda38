"""The population trainer: any number of jobs in, packed into chunks of a few fixed shapes."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from itertools import groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

import jax
import jaxlib
import numpy as np
from jaxtyping import Float, Int

from jaxga.resampling.folds import Fold, Job
from jaxga.stopwatch import timed
from jaxga.training import fused
from jaxga.training.devices import Devices, Program, compile_program, find_devices
from jaxga.training.network import initial_parameters
from jaxga.training.program import Batch, batch_shapes
from jaxga.training.settings import NetworkSettings, Shape, padded_width, shape_of

_LEVEL_STRIDE = 389
"""Spreads the levels of a text column over the initial weight patterns."""


class Trained(NamedTuple):
    """Finished jobs that share a fold and a shape."""

    positions: list[int]
    """Where they stand in the list of jobs."""
    fold: Fold
    sizes: tuple[int, ...]
    inputs: Int[np.ndarray, "jobs width"]
    """The view's input behind each input of the network; -1 is padding."""
    parameters: Float[np.ndarray, "jobs parameters"]
    outputs: Float[np.ndarray, "jobs outputs test_rows"]
    """Logits, or regression values in the target's own units."""


class _Layout(NamedTuple):
    """A fold's rows, dealt into batches and padded."""

    train: Int[np.ndarray, "batches rows"]
    test: Int[np.ndarray, " test_rows"]
    target: Float[np.ndarray, "batches 1 rows"]
    weights: Float[np.ndarray, "batches 1 rows"]


def target_scale(fold: Fold) -> tuple[float, float]:
    """The centre and spread by which a regression target is standardised for training."""
    if fold.classes is not None:
        return 0.0, 1.0
    centre = np.average(fold.train.target, weights=fold.train.weights)
    spread = np.sqrt(np.average((fold.train.target - centre) ** 2, weights=fold.train.weights))
    return float(centre), float(spread) or 1.0


class PopulationTrainer:
    """Trains one network for each (subset, fold, seed) job, many at a time.

    A job's result depends on that job, the settings and the kind of device alone. Memory is
    bounded by a few chunks, however many jobs there are.
    """

    def __init__(
        self, settings: NetworkSettings | None = None, devices: Devices | None = None
    ) -> None:
        self.settings = settings or NetworkSettings()
        self.devices = devices or find_devices()
        self._layouts: WeakKeyDictionary[Fold, _Layout] = WeakKeyDictionary()

    @property
    def identity(self) -> tuple[object, ...]:
        """Everything besides the job that can change a bit of its result."""
        versions: tuple[str, ...] = (jax.__version__, jaxlib.__version__, np.__version__)
        if self.settings.engine == "fused":
            fused.require(self.devices.members[0])
            versions += (import_module("triton").__version__,)
        return self.settings, self.devices.kind, self.devices.tuning, versions

    def train(self, jobs: Sequence[Job]) -> Iterator[Trained]:
        """Yield every job once, as its chunk finishes."""
        by_shape = self._by_shape(jobs)
        pool = ThreadPoolExecutor(self.devices.threads)
        try:
            with timed("compiling"):
                programs = list(pool.map(self._program, by_shape))
            running: deque[Future[list[Trained]]] = deque()
            for (shape, positions), program in zip(by_shape.items(), programs, strict=True):
                size = self.devices.chunk(shape) * len(self.devices.members)
                for start in range(0, len(positions), size):
                    chunk = positions[start : start + size]
                    running.append(pool.submit(self._run, program, shape, size, jobs, chunk))
                    if len(running) > 2 * self.devices.threads:
                        yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _program(self, shape: Shape) -> Program:
        return compile_program(self.settings, shape, self.devices)

    def _by_shape(self, jobs: Sequence[Job]) -> dict[Shape, list[int]]:
        alike = defaultdict(list)
        for position, (subset, fold, seed) in enumerate(jobs):
            encoder = fold.view.encoder
            width = padded_width(len(encoder.inputs_of(subset)), encoder.genes)
            alike[fold, seed, width].append(position)
        by_shape: dict[Shape, list[int]] = defaultdict(list)
        for (fold, _, width), positions in alike.items():
            shape = shape_of(self.settings, fold, width)
            by_shape[shape] += positions
            if fold not in self._layouts:
                self._layouts[fold] = _lay_out(fold, shape, self.settings.balanced)
        return by_shape

    def _run(
        self, program: Program, shape: Shape, size: int, jobs: Sequence[Job], chunk: list[int]
    ) -> list[Trained]:
        batch = Batch(*(np.zeros(array, np.float32) for array in batch_shapes(shape, size)))
        runs, start = [], 0
        for (fold, seed), members in groupby(chunk, key=lambda position: jobs[position][1:]):
            positions = list(members)
            part = slice(start, start := start + len(positions))
            inputs = np.full((len(positions), shape.sizes[0]), -1)
            for row, position in zip(inputs, positions, strict=True):
                chosen = fold.view.encoder.inputs_of(jobs[position].subset)
                row[: len(chosen)] = chosen
            self._fill(Batch(*(array[part] for array in batch)), shape, fold, seed, inputs)
            runs.append((positions, fold, inputs, part))
        parameters, outputs = (np.asarray(array) for array in program(batch))
        finished = []
        for positions, fold, inputs, part in runs:
            values = outputs[part, :, : len(fold.test.at)]
            if fold.classes is None:
                centre, spread = target_scale(fold)
                values = values.astype(np.float64) * spread + centre
            finished.append(Trained(positions, fold, shape.sizes, inputs, parameters[part], values))
        return finished

    def _fill(self, batch: Batch, shape: Shape, fold: Fold, seed: int, inputs: np.ndarray) -> None:
        """Gather the chosen inputs alone, so that no other column can have any effect."""
        layout, encoder = self._layouts[fold], fold.view.encoder
        chosen = fold.view.x.take(inputs, axis=0)
        batch.x[:] = chosen.take(layout.train, axis=2).transpose(0, 2, 1, 3)
        chosen.take(layout.test, axis=2, out=batch.x_test, mode="clip")
        batch.target[:], batch.weights[:] = layout.target, layout.weights
        identities = encoder.column[inputs] + _LEVEL_STRIDE * (encoder.level[inputs] + 1)
        batch.parameters[:] = initial_parameters(
            shape.sizes, seed, np.where(inputs < 0, -1, identities), self.settings.first_gain
        )


def _lay_out(fold: Fold, shape: Shape, balanced: bool) -> _Layout:
    """Deal the training rows into batches of like make-up. Padding repeats a row at no weight."""
    count, room = len(fold.train.at), shape.batches * shape.rows
    order = np.arange(count)
    if count > room or shape.batches > 1:
        order = np.random.default_rng(0).permutation(count)[:room]
        order = order[np.argsort(fold.train.target[order], kind="stable")]
    weights = fold.training_weights(balanced)[order]
    weights = np.pad(weights * shape.batches / weights.sum(), (0, room - len(order)))
    order = np.pad(order, (0, room - len(order)), mode="edge")
    centre, spread = target_scale(fold)

    def dealt(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values.reshape(shape.rows, shape.batches).T)

    return _Layout(
        train=dealt(fold.train.at[order]),
        test=np.pad(fold.test.at, (0, shape.test_rows - len(fold.test.at))),
        target=dealt((fold.train.target[order] - centre) / spread)[:, None].astype(np.float32),
        weights=dealt(weights)[:, None].astype(np.float32),
    )
