"""The devices at work: the threads that compile programs, and those that run chunks."""

import logging
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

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
        self._programs: dict[tuple[Shape, int], Future[Program]] = {}
        self._said: set[str] = set()
        self._workers = ThreadPoolExecutor(devices.threads)
        # One program is traced while XLA compiles another, on two cores and in 80 MB.
        cores = devices.threads // 2 + 1 if devices.tuning.in_turn else joblib.cpu_count()
        self._compilers = ThreadPoolExecutor(min(cores, 16))

    def close(self) -> None:
        for pool in (self._workers, self._compilers):
            pool.shutdown(wait=False, cancel_futures=True)

    def compile(self, shape: Shape, device: int) -> Program:
        x64 = jax.config.values["jax_enable_x64"]
        return compile_program(shape, self.devices.only(device), x64)

    def start_compiling(self, shapes: list[Shape], devices: int = 1) -> list[Future[Program]]:
        """For the first so many devices. Returns the programs of `shapes`."""
        wanted = [(shape, device) for shape in shapes for device in range(devices)]
        for key in (*wanted, *((shape, 0) for shape in self.expected)):
            if key not in self._programs:
                self._programs[key] = self._compilers.submit(self.compile, *key)
        self.expected.clear()
        return [self._programs[key] for key in wanted]

    def require(self, shapes: list[Shape], devices: int = 1) -> None:
        """Wait for these programs."""
        for future in self._waited_for(self.start_compiling(shapes, devices)):
            if error := future.exception():
                _refuse_full_card(error)
                raise error

    def try_kernels(self, shapes: list[Shape]) -> None:
        """Wait for the programs that have a kernel. One that fails joins `refused`."""
        shapes = [s for s in shapes if isinstance(s.learner, Launched)]
        for shape, future in zip(
            shapes, self._waited_for(self.start_compiling(shapes)), strict=True
        ):
            if error := future.exception():
                _refuse_full_card(error)
                self.refused.append(shape.learner)
                if (cause := _cause_of(error)) not in self._said:
                    self._said.add(cause)
                    logger.warning("The GPU kernel cannot run, so XLA trains instead. %s", cause)

    def program(self, shape: Shape, device: int) -> Program:
        return self._programs[shape, device].result()

    def each(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        """Make each call on a worker's thread. Only a few are in flight at a time."""
        running: deque[Future[T]] = deque()
        try:
            for call in calls:
                running.append(self._workers.submit(_within_memory, call))
                if len(running) > 4 * self.devices.threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()

    def _waited_for(self, futures: list[Future[Program]]) -> list[Future[Program]]:
        if not all(future.done() for future in futures):
            with timed("compiling"):
                while pending := wait(futures, timeout=0.25).not_done:
                    note = f"{len(pending)} program{'s' * (len(pending) > 1)}"
                    self.on_progress(Progress(COMPILING, 1 - len(pending) / len(futures), note))
        return futures


def _within_memory(call: Callable[[], T]) -> T:
    try:
        return call()
    except (RuntimeError, ValueError) as error:
        _refuse_full_card(error)
        raise


def _refuse_full_card(error: BaseException) -> None:
    """A smaller chunk or another engine would give other scores, so a full card ends the run."""
    if re.search("RESOURCE_EXHAUSTED|CUDA_ERROR_OUT_OF_MEMORY", str(error)):
        raise JaxgaError(
            "The accelerator is out of memory. Free some, or set JAX_PLATFORMS=cpu."
        ) from error


def _cause_of(error: BaseException) -> str:
    """The assembler's first complaint, or else the last line, where a traceback has its cause."""
    lines = (str(error).strip() or type(error).__name__).splitlines()
    complaints = [line for line in lines if re.match(r"ptxas\S* .*(error|fatal) +:", line)]
    return (complaints or lines[-1:])[0][:300]
