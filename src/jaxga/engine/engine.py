"""The devices at work: the threads that compile programs, and those that run chunks."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import count
from threading import local
from typing import Any, TypeVar

import jax
import joblib

from jaxga.engine.devices import Devices
from jaxga.engine.family import Launched, Learner
from jaxga.engine.programs import Program, Shape, compile_program
from jaxga.errors import JaxgaError
from jaxga.progress import COMPILING, OnProgress, Progress, ignore
from jaxga.stopwatch import timed

T = TypeVar("T")

logger = logging.getLogger("jaxga")


class Engine:
    def __init__(self, devices: Devices, on_progress: OnProgress = ignore) -> None:
        self.devices, self.on_progress = devices, on_progress
        self.refused: list[Learner] = []
        """Those whose kernel could not be compiled or launched."""
        self.expected: list[Shape] = []
        """Those to compile in the background, once anything has to be trained at all."""
        self._programs: dict[Shape, list[Future[Program]]] = {}
        self._said: set[str] = set()
        self._thread, turns = local(), count()

        def take_a_device() -> None:
            self._thread.device = next(turns) % len(devices.members)

        self._workers = ThreadPoolExecutor(devices.threads, initializer=take_a_device)
        # One program is traced while XLA compiles another, on two cores and in 80 MB.
        cores = devices.threads // 2 + 1 if devices.tuning.in_turn else joblib.cpu_count()
        self._compilers = ThreadPoolExecutor(min(cores, 16))

    def close(self) -> None:
        for pool in (self._workers, self._compilers):
            pool.shutdown(wait=False, cancel_futures=True)

    def compile(self, shape: Shape, device: Any) -> Program:
        devices, x64 = self.devices, jax.config.values["jax_enable_x64"]
        return compile_program(shape, device, devices.tuning, devices.capability, x64)

    def start_compiling(self, shapes: list[Shape]) -> None:
        for shape in (*shapes, *self.expected):
            if shape not in self._programs:
                self._programs[shape] = [
                    self._compilers.submit(self.compile, shape, device)
                    for device in self.devices.members
                ]
        self.expected.clear()

    def require(self, shapes: list[Shape]) -> None:
        """Wait for these programs. A kernel that fails joins `refused`."""
        futures = [future for shape in shapes for future in self._programs[shape]]
        if not all(future.done() for future in futures):
            with timed("compiling"):
                while pending := wait(futures, timeout=0.25).not_done:
                    note = f"{len(pending)} program{'s' * (len(pending) > 1)}"
                    self.on_progress(Progress(COMPILING, 1 - len(pending) / len(futures), note))
        for shape in shapes:
            for error in filter(None, (future.exception() for future in self._programs[shape])):
                _refuse_full_card(error)
                if not isinstance(shape.learner, Launched):
                    raise error
                self.refused.append(shape.learner)
                cause = (str(error).strip() or type(error).__name__).splitlines()[-1][:300]
                if cause not in self._said:
                    self._said.add(cause)
                    logger.warning("The GPU kernel cannot run, so XLA trains instead. %s", cause)

    def program(self, shape: Shape, device: int) -> Program:
        return self._programs[shape][device].result()

    def each(self, calls: Iterable[Callable[[int], T]]) -> Iterator[T]:
        """Make each call with the number of a device. Only a few are in flight at a time."""
        running: deque[Future[T]] = deque()
        try:
            for call in calls:
                running.append(self._workers.submit(self._within_memory, call))
                if len(running) > 4 * self.devices.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()

    def _within_memory(self, call: Callable[[int], T]) -> T:
        try:
            return call(self._thread.device)
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            _refuse_full_card(error)
            raise


def _refuse_full_card(error: BaseException) -> None:
    """A smaller chunk or another engine would give other scores, so a full card ends the run."""
    if "RESOURCE_EXHAUSTED" in str(error):
        raise JaxgaError(
            "The accelerator is out of memory. Free some, or set JAX_PLATFORMS=cpu."
        ) from error
