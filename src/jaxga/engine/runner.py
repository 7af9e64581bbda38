"""Any number of jobs in, sorted by compiled shape and cut into chunks."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxga.engine.engine import Engine
from jaxga.engine.family import Family, Launched, Learner, Schedule
from jaxga.engine.feeder import Feeder
from jaxga.engine.jobs import Finished, Jobs, Method
from jaxga.engine.pool import power_of, test_batches
from jaxga.engine.programs import Shape
from jaxga.engine.readouts import Readout, Reduction, TrainedChunk
from jaxga.resampling.folds import Fold, fingerprint

_CALL_PRODUCTS = 2e9
"""A tenth of a second on a core: progress, Ctrl-C and the checkpoint wait for a call to end."""
_OPERAND_ROWS = 1024
"""A kernel's operands have room for this many training rows, or for a power of 4 times it."""


class _Group(NamedTuple):
    """What folds must have in common to share a chunk."""

    schedule: Schedule
    test_batches: int
    learner: Learner
    """Of a single input. It stands for those of every width."""


class ChunkRunner:
    """A `Runner` for a family of models that JAX trains, on folds of one table.

    `expected` is how many jobs a request usually holds. It must follow from the settings and the
    table's shape alone, since on an accelerator it can change how XLA rounds.
    """

    def __init__(
        self,
        engine: Engine,
        family: Family,
        readout: Readout | Reduction,
        folds: Sequence[Fold],
        expected: int,
    ) -> None:
        self.engine, self.family, self.readout = engine, family, readout
        self.folds, self.expected = folds, expected
        own = [self._group_of(fold) for fold in folds]
        self._groups = list(dict.fromkeys(own))
        self._group = np.array([self._groups.index(group) for group in own])
        batches = [(group.schedule.batches, group.learner.rows) for group in own]
        self._feeder = Feeder(engine.devices, folds, batches, family.balanced, family.in_place)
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
        """The latest hint is of the next stage, so its programs come first."""
        counts = dict.fromkeys(min(count, self._feeder.most_inputs) for count in inputs)
        shapes = [
            self._shape(group, count) for count in counts for group in range(len(self._groups))
        ]
        self.engine.expected[:0] = [
            each for shape in shapes for each in self._with_reduction(shape)
        ]

    def prepare(self, jobs: Jobs) -> None:
        """Only a kernel can fail. Other programs go on compiling while the first chunks run."""
        refusals = -1
        while refusals != len(self.engine.refused):
            refusals, shapes = len(self.engine.refused), self._shapes_of(jobs)
            self.engine.start_compiling(
                [s for shape in shapes for s in self._with_reduction(shape)]
            )
            self.engine.try_kernels(shapes)

    def run(self, jobs: Jobs) -> Iterator[Finished]:
        return self.engine.each(self._calls(jobs))

    def _calls(self, jobs: Jobs) -> Iterator[Callable[[], Finished]]:
        """A shape's calls go to the devices in turn, so one that gets none compiles nothing."""
        devices, route, left = self.engine.devices, self._route(jobs), len(jobs)
        for code in np.flatnonzero(np.bincount(route)).tolist():
            (group, shape), calls = self._kinds[code], []
            # Jobs of one fold share what is sent, so they go together.
            positions = np.flatnonzero(route == code)
            positions = positions[np.argsort(jobs.fold[positions], kind="stable")]
            while len(positions):
                count = self._feeder.most_jobs(jobs, positions[: shape.chunk], shape.pool_lines)
                if devices.tuning.in_turn:
                    learner, steps = shape.learner, self._groups[group].schedule.steps
                    brief = int(_CALL_PRODUCTS // (3 * learner.size * learner.rows * steps)) + 1
                    # Calls shrink towards the end, so that the cores finish together.
                    count = min(count, brief, -(-left // (2 * devices.threads - 1)))
                calls.append(positions[:count])
                positions, left = positions[count:], left - len(calls[-1])
            used = min(len(calls), len(devices.members))
            self.engine.require(self._with_reduction(shape), used)
            for number, some in enumerate(calls):
                yield partial(self._call, self._groups[group], shape, jobs, some, number % used)

    def _call(
        self, group: _Group, shape: Shape, jobs: Jobs, positions: np.ndarray, device: int
    ) -> Finished:
        sent = self._feeder.send(jobs[positions], shape, device)
        arguments = *sent, group.schedule.as_arrays(), np.int32(group.test_batches)
        results = self.engine.program(shape, device)(*arguments)
        if isinstance(self.readout, Reduction):
            reduce = self.engine.program(shape._replace(reduction=self.readout), device)
            return Finished(positions, np.asarray(reduce(*arguments, *results))[: len(positions)])
        counts = len(positions), group.schedule.outputs, group.test_batches
        return Finished(positions, self.readout(TrainedChunk(shape.learner, *counts, *results)))

    def _with_reduction(self, shape: Shape) -> list[Shape]:
        if isinstance(self.readout, Reduction):
            return [shape, shape._replace(reduction=self.readout)]
        return [shape]

    def _group_of(self, fold: Fold) -> _Group:
        learner = self.family.learners(fold, 1)[0]
        return _Group(self.family.schedule(fold), test_batches(fold, learner.rows), learner)

    def _shape(self, group: int, inputs: int) -> Shape:
        devices, (schedule, tested, _) = self.engine.devices, self._groups[group]
        fold = int(np.argmax(self._group == group))
        learner = next(
            learner
            for learner in self.family.learners(self.folds[fold], inputs)
            if not (isinstance(learner, Launched) and learner in self.engine.refused)
        )
        in_batch, most_batches = learner.outputs * learner.rows, 0
        most_tested = power_of(4, tested, -(-devices.tuning.output_cells // in_batch))
        if isinstance(learner, Launched):
            most_batches = power_of(4, schedule.batches, max(_OPERAND_ROWS // learner.rows, 1))
        operands = 2 * most_batches * learner.rows * (learner.width + 4)
        bytes_each = learner.memory + operands + 4 * most_tested * in_batch
        chunk = devices.chunk(learner, bytes_each, self.expected)
        lines = self._feeder.pool_lines(fold, learner.width)
        return Shape(learner, chunk, lines, most_tested, most_batches, self.family.versions)

    def _route(self, jobs: Jobs) -> Int[np.ndarray, " jobs"]:
        """Each job's place in `_kinds`, looked up by its fold's group and its input count."""
        counts = self._feeder.most_inputs + 1
        if self._refusals != len(self.engine.refused):
            self._refusals, self._kinds = len(self.engine.refused), list[tuple[int, Shape]]()
            self._routes = np.full(len(self._groups) * counts, -1)
        cell = self._group[jobs.fold] * counts + self._feeder.input_counts(jobs)
        route = self._routes[cell]
        if route.min(initial=0) >= 0:
            return route
        for new in np.unique(cell[route < 0]).tolist():
            if (kind := (new // counts, self._shape(*divmod(new, counts)))) not in self._kinds:
                self._kinds.append(kind)
            self._routes[new] = self._kinds.index(kind)
        return self._routes[cell]

    def _shapes_of(self, jobs: Jobs) -> list[Shape]:
        (codes,) = np.bincount(self._route(jobs)).nonzero()
        return list(dict.fromkeys(self._kinds[code][1] for code in codes.tolist()))


class CompiledModel(NamedTuple):
    """A family of models, and what each job gives back."""

    engine: Engine
    family: Family
    readout: Readout | Reduction

    def runner(self, folds: Sequence[Fold], expected: int) -> ChunkRunner:
        return ChunkRunner(*self, folds, expected)
