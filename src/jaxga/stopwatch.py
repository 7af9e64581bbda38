"""Where a run's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_running: ContextVar[tuple[dict[str, float], str] | None] = ContextVar("stopwatch", default=None)


@contextmanager
def timed(phase: str) -> Iterator[dict[str, float]]:
    """Charge the block's time to `phase`, less what the phases inside it claim.

    Yields the seconds by phase, which the outermost block shares with all inside it.
    """
    outer = _running.get()
    seconds = outer[0] if outer else defaultdict(float)
    token, start = _running.set((seconds, phase)), time.perf_counter()
    try:
        yield seconds
    finally:
        elapsed = time.perf_counter() - start
        _running.reset(token)
        seconds[phase] += elapsed
        if outer:
            seconds[outer[1]] -= elapsed
