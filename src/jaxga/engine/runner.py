"""Any number of jobs in, sorted by compiled shape and cut into chunks."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from threading import Lock
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxga.engine import resident
from jaxga.engine.engine import Engine
from jaxga.engine.family import Family, Launched, Learner, Readout, Schedule
from jaxga.engine.jobs import Finished, Jobs, Method
from jaxga.engine.programs import Shape
from jaxga.engine.resident import Layout, Pool
from jaxga.resampling.folds import Fold, fingerprint
from jaxga.subsets import Subsets, sizes_of, spans, to_masks

_CALL_WORDS = 1 << 24
"""Where the folds are not resident, a call sends 64 MB at most, unless one job needs more."""


class _Group(NamedTuple):
    """What folds must have in common to share a chunk."""

    schedule: Schedule
    layout: Layout


class ChunkRunner:
    """A `Runner` for a family of models that JAX trains. The folds, of one table, stay resident.

    `expected` is how many jobs a request usually holds. It must follow from the settings and the
    table's shape alone, since on an accelerator it can change how XLA rounds.
    """

    def __init__(
        self, engine: Engine, family: Family, readout: Readout, folds: Sequence[Fold], expected: int
    ) -> None:
        self.engine, self.family, self.readout = engine, family, readout
        self.folds, self.expected = folds, expected
        groups: dict[_Group, int] = {}
        self._group = np.array([groups.setdefault(self._group_of(f), len(groups)) for f in folds])
        self._groups = list(groups)
        views = {view: index for index, view in enumerate(dict.fromkeys(f.view for f in folds))}
        self._view, self._views = np.array([views[fold.view] for fold in folds]), list(views)
        self._most_inputs = max(len(view.encoder.column) for view in views)
        self._longest_view = max(views, key=lambda view: len(view.rows))
        self._starts = None
        if self._most_inputs > folds[0].view.encoder.features:
            self._starts = np.array([view.encoder.starts for view in views])
        self._words = sum(map(resident.view_words, views))
        self._words += sum(self._groups[group].layout.words for group in self._group)
        self.is_resident = 4 * self._words <= engine.devices.tuning.pool_bytes
        self._dealt: dict[int, Pool] = {}
        self._pools: dict[int, tuple[Any, np.ndarray]] = {}
        self._uploading = Lock()
        self._refusals = -1

    @property
    def identity(self) -> str:
        refused = sorted(set(map(repr, self.engine.refused)))
        return fingerprint(self._planned_identity, refused) if refused else self._planned_identity

    @cached_property
    def _planned_identity(self) -> str:
        devices = self.engine.devices
        expected = None if devices.tuning.in_turn else self.expected
        return fingerprint(
            self.family.identity, self.family.versions, self.readout, devices.identity, expected
        )

    @property
    def batch(self) -> int:
        return 1 if self.engine.devices.tuning.in_turn else self._shape(0, 1).chunk

    def methods(self, jobs: Jobs) -> set[Method]:
        return {shape.learner.method for shape in self._shapes_of(jobs)}

    def expect(self, inputs: Sequence[int]) -> None:
        counts = sorted({min(count, self._most_inputs) for count in inputs})
        self.engine.expected += [
            self._shape(g, n) for g in range(len(self._groups)) for n in counts
        ]

    def prepare(self, jobs: Jobs) -> None:
        """Only a kernel can fail. Other programs go on compiling while the first chunks run."""
        refusals = -1
        while refusals != len(self.engine.refused):
            refusals, shapes = len(self.engine.refused), self._shapes_of(jobs)
            self.engine.start_compiling(shapes)
            self.engine.require([shape for shape in shapes if isinstance(shape.learner, Launched)])

    def run(self, jobs: Jobs) -> Iterator[Finished]:
        return self.engine.each(self._calls(jobs))

    def _calls(self, jobs: Jobs) -> Iterator[Callable[[int], Finished]]:
        devices, route = self.engine.devices, self._route(jobs)
        left = len(jobs)
        for code in np.flatnonzero(np.bincount(route)).tolist():
            shape, positions = self._shapes[code], np.flatnonzero(route == code)
            self.engine.require([shape])
            while len(positions):
                count = shape.chunk
                if not self.is_resident and shape.pool < self._words:
                    count = min(count, shape.pool // self._job_words(shape.learner, shape.layout))
                if devices.tuning.in_turn:
                    # Calls shrink towards the end, so that the cores finish together.
                    count = min(count, -(-left // (2 * devices.threads - 1)))
                some, positions = positions[:count], positions[count:]
                left -= len(some)
                yield partial(self._call, shape, jobs, some)

    def _call(self, shape: Shape, everything: Jobs, positions: np.ndarray, device: int) -> Finished:
        jobs = everything[positions]
        inputs = self._inputs(jobs)
        if self.is_resident:
            pool, addresses = self._pool_on(device)
            addresses = addresses[jobs.fold]
        else:
            pool, addresses, inputs = self._own_pool(shape.pool, jobs, inputs)
            pool = jax.device_put(pool, self.engine.devices.members[device])
        chunk = resident.job_rows(addresses, jobs, inputs, shape.chunk, shape.learner.width)
        values = np.asarray(self.engine.program(shape, device)(pool, chunk))
        return Finished(positions, values[: len(jobs)])

    def _group_of(self, fold: Fold) -> _Group:
        schedule = self.family.schedule(fold)
        test_rows = -(-len(fold.test.at) // schedule.rows) * schedule.rows
        return _Group(schedule, Layout(schedule.batches, schedule.rows, test_rows))

    def _shape(self, group: int, inputs: int) -> Shape:
        schedule, layout = self._groups[group]
        learner = next(
            learner
            for learner in self.family.learners(schedule, inputs)
            if not (isinstance(learner, Launched) and learner in self.engine.refused)
        )
        chunk, words = self.engine.devices.chunk(learner, layout, self.expected), self._words
        if not self.is_resident:
            each = self._job_words(learner, layout)
            words = min(words, chunk * each, max(each, _CALL_WORDS))
        return Shape(
            learner, self.readout, layout, chunk, resident.pool_size(words), self.family.versions
        )

    def _job_words(self, learner: Learner, layout: Layout) -> int:
        """The most that one job can take of a pool."""
        return layout.words + resident.view_words(self._longest_view, learner.width)

    def _route(self, jobs: Jobs) -> Int[np.ndarray, " jobs"]:
        """Each job's place in `_shapes`, looked up by its fold's group and its input count."""
        if self._refusals != len(self.engine.refused):
            self._refusals, self._shapes = len(self.engine.refused), list[Shape]()
            self._routes = np.full(len(self._groups) * (self._most_inputs + 1), -1)
        inputs = (
            sizes_of(jobs.subsets) if self._starts is None else self._spans(jobs)[1].sum(axis=1)
        )
        cell = self._group[jobs.fold] * (self._most_inputs + 1) + inputs
        route = self._routes[cell]
        if route.min(initial=0) >= 0:
            return route
        for new in np.unique(cell[route < 0]).tolist():
            shape = self._shape(*divmod(new, self._most_inputs + 1))
            if shape not in self._shapes:
                self._shapes.append(shape)
            self._routes[new] = self._shapes.index(shape)
        return self._routes[cell]

    def _shapes_of(self, jobs: Jobs) -> list[Shape]:
        (codes,) = np.bincount(self._route(jobs)).nonzero()
        return [self._shapes[code] for code in codes.tolist()]

    def _spans(self, jobs: Jobs) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's first input, and how many it has, in the view of its job."""
        assert self._starts is not None
        view = self._view[jobs.fold][:, None]
        first = self._starts[view, jobs.subsets]
        return first, (self._starts[view, jobs.subsets + 1] - first) * (jobs.subsets >= 0)

    def _inputs(self, jobs: Jobs) -> Subsets:
        inputs = jobs.subsets if self._starts is None else spans(*self._spans(jobs))
        if not self.family.in_place:
            return inputs
        places = np.arange(self._most_inputs, dtype=np.int32)
        return np.where(to_masks(inputs, self._most_inputs), places, -1)

    def _deal(self, index: int) -> Pool:
        layout = self._groups[self._group[index]].layout
        return resident.deal(self.folds[index], layout, self.family.balanced)

    def _pool_on(self, device: int) -> tuple[Any, np.ndarray]:
        """Every fold, sent on first use, and their addresses."""
        with self._uploading:
            if device not in self._pools:
                dealt = [(fold.view, self._deal(index)) for index, fold in enumerate(self.folds)]
                pool, addresses = resident.fill_pool(resident.pool_size(self._words), dealt)
                member = self.engine.devices.members[device]
                self._pools[device] = jax.device_put(pool, member), addresses
            return self._pools[device]

    def _own_pool(self, size: int, jobs: Jobs, inputs: Subsets) -> tuple[Pool, np.ndarray, Subsets]:
        """A pool of what these jobs use, their addresses in it, and their inputs there."""
        folds, which = np.unique(jobs.fold, return_inverse=True)
        only, inputs = {}, inputs.copy()
        for view in np.unique(self._view[folds]).tolist():
            cells = (self._view[jobs.fold] == view)[:, None] & (inputs >= 0)
            only[self._views[view]], inputs[cells] = np.unique(inputs[cells], return_inverse=True)
        for index in set(folds.tolist()).difference(self._dealt):
            self._dealt[index] = self._deal(index)
        dealt = [(self.folds[index].view, self._dealt[index]) for index in folds.tolist()]
        pool, addresses = resident.fill_pool(size, dealt, only)
        return pool, addresses[which], inputs


class CompiledModel(NamedTuple):
    """A family of models, and what each job gives back."""

    engine: Engine
    family: Family
    readout: Readout

    def runner(self, folds: Sequence[Fold], expected: int) -> ChunkRunner:
        return ChunkRunner(*self, folds, expected)
