"""Where a run's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class _Watch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.phase: str | None = None
        self.since = time.perf_counter()

    def switch(self, phase: str | None) -> str | None:
        """Charge the time since the last switch to the phase that ends, and return that phase."""
        ended, now = self.phase, time.perf_counter()
        if ended:
            self.seconds[ended] += now - self.since
        self.phase, self.since = phase, now
        return ended


_running: ContextVar[_Watch | None] = ContextVar("stopwatch", default=None)


@contextmanager
def timed(phase: str) -> Iterator[dict[str, float]]:
    """Charge the block's time to `phase`, less what the phases inside it claim.

    Yields the seconds by phase, which the outermost block shares with all inside it.
    """
    watch = _running.get() or _Watch()
    token, outer = _running.set(watch), watch.switch(phase)
    try:
        yield watch.seconds
    finally:
        watch.switch(outer)
        _running.reset(token)
