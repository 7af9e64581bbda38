"""From jobs to what a program takes: a pool on the device, and a chunk that points into it."""

from collections.abc import Sequence
from functools import cache
from threading import Lock
from typing import Any

import jax
import numpy as np
from jaxtyping import Int

from jaxga.engine import pool
from jaxga.engine.devices import Devices
from jaxga.engine.jobs import STRONGEST, Jobs
from jaxga.engine.pool import Chunk, Dealt
from jaxga.engine.programs import Shape
from jaxga.resampling.folds import Fold
from jaxga.subsets import Subsets, fitted, sizes_of, spans, to_masks


class Feeder:
    """Where all the folds fit, they are sent once and stay *resident*. Otherwise each call gets a
    pool of just the inputs that its jobs use."""

    def __init__(
        self,
        devices: Devices,
        folds: Sequence[Fold],
        batches: Sequence[tuple[int, int]],
        balanced: bool,
        in_place: bool,
    ) -> None:
        """`batches` has each fold's number of training batches, and the rows of one."""
        self._devices, self._in_place = devices, in_place
        self._deal = cache(lambda index: pool.deal(folds[index], *batches[index], balanced))
        views = {view: index for index, view in enumerate(dict.fromkeys(f.view for f in folds))}
        self._view, encoders = np.array([views[f.view] for f in folds]), [v.encoder for v in views]
        self._counts = np.array([len(fold.view.encoder.column) for fold in folds])
        self.most_inputs = int(self._counts.max())
        self._identities = np.vstack(
            [fitted(e.identities[None], self.most_inputs) for e in encoders]
        )
        self._starts = None
        if self.most_inputs > encoders[0].features:
            self._starts = np.array([encoder.starts for encoder in encoders])
        trained, self._rows = np.array(batches).T
        self._batches = trained + list(map(pool.test_batches, folds, self._rows))
        self._lines = int((2 + self._counts) @ self._batches)
        alike = np.ptp(self._rows) == 0
        self.is_resident = alike and (1 + self._lines) * self._rows[0] <= devices.tuning.pool_cells
        self._pools: dict[int, tuple[Any, np.ndarray, np.ndarray]] = {}
        self._uploading = Lock()

    def input_counts(self, jobs: Jobs) -> Int[np.ndarray, " jobs"]:
        return sizes_of(jobs.subsets) if self._starts is None else self._spans(jobs)[1].sum(axis=1)

    def pool_lines(self, fold: int, width: int) -> int:
        """Of the pool for jobs of this width, on folds like this one."""
        lines = self._lines if self.is_resident else (2 + width) * self._batches[fold]
        return pool.pool_lines(int(lines), int(self._rows[fold]))

    def most_jobs(self, jobs: Jobs, positions: np.ndarray, lines: int) -> int:
        """How many of these jobs, from the first, one pool serves."""
        if self.is_resident:
            return len(positions)
        jobs = jobs[positions]
        batches, inputs = self._batches[jobs.fold], self._inputs(jobs)
        cells = np.where(inputs >= 0, jobs.fold[:, None] * self.most_inputs + inputs, -1)
        distinct, first = np.unique(cells, return_index=True)
        new = np.bincount(first[distinct >= 0] // max(cells.shape[1], 1), minlength=len(jobs))
        room = min(lines, self._devices.tuning.pool_cells // self._rows[jobs.fold[0]])
        return max(int((((2 + new) * batches).cumsum() < room).sum()), 1)

    def send(self, jobs: Jobs, shape: Shape, device: int) -> tuple[Any, Chunk]:
        inputs = fitted(self._inputs(jobs), shape.learner.width)
        if self.is_resident:
            with self._uploading:
                if device not in self._pools:
                    everything = [np.arange(count) for count in self._counts]
                    self._pools[device] = self._upload(
                        range(len(everything)), everything, shape, device
                    )
            (sent, firsts, numbers), which, places = self._pools[device], jobs.fold, inputs
        else:
            folds, which = np.unique(jobs.fold, return_inverse=True)
            used, places = [], inputs.copy()
            for fold in folds.tolist():
                cells = (jobs.fold == fold)[:, None] & (inputs >= 0)
                own, places[cells] = np.unique(inputs[cells], return_inverse=True)
                used.append(own)
            sent, firsts, numbers = self._upload(folds.tolist(), used, shape, device)
        chunk, first, step = (
            Chunk.empty(shape.chunk, shape.learner.width),
            firsts[which],
            self._batches[jobs.fold],
        )
        lines = (first[:, None] + (2 + places) * step[:, None]) * (inputs >= 0)
        identities = self._identities.take(self._view[jobs.fold, None] * self.most_inputs + inputs)
        levels = jobs.decay_level / STRONGEST
        values = first, first + step, lines, identities, jobs.seed, levels, *numbers[which].T
        for field, value in zip(chunk, values, strict=True):
            np.asarray(field)[: len(jobs)] = value
        return sent, chunk

    def _upload(
        self, folds: Sequence[int], inputs: Sequence[np.ndarray], shape: Shape, device: int
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """A pool of these inputs of each fold; each fold's first line; and its numbers."""
        dealt: list[Dealt] = [self._deal(fold) for fold in folds]
        filled, firsts = pool.fill_pool(shape.pool_lines, dealt, inputs)
        numbers = np.array([each.numbers for each in dealt])
        return jax.device_put(filled, self._devices.members[device]), firsts, numbers

    def _spans(self, jobs: Jobs) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's first input, and how many it has, in the view of its job."""
        assert self._starts is not None
        view = self._view[jobs.fold][:, None]
        first = self._starts[view, jobs.subsets]
        return first, (self._starts[view, jobs.subsets + 1] - first) * (jobs.subsets >= 0)

    def _inputs(self, jobs: Jobs) -> Subsets:
        inputs = jobs.subsets if self._starts is None else spans(*self._spans(jobs))
        if not self._in_place:
            return inputs
        places = np.arange(self.most_inputs, dtype=np.int32)
        return np.where(to_masks(inputs, self.most_inputs), places, -1)
