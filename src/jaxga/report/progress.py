"""Progress with an estimate of the time left: a bar in a terminal or notebook, lines in a log."""

import sys
import time
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from jaxga.progress import COMPILING, Progress

_LOG_SECONDS = 10.0
_STEADY = 1.5
_QUIET_SECONDS = 2.0
"""A log does not mention a shorter wait for the compiler."""


def seconds_left(history: Sequence[tuple[float, float]]) -> float | None:
    """From the times and shares of a stage's reports. None until its pace is steady.

    A stage may begin slowly, as a search does until its subsets repeat. The pace is steady once
    the later half of the time so far has gone about as fast as the earlier.
    """
    (began, first), (now, share) = history[0], history[-1]
    then, earlier = history[bisect_right(history, ((began + now) / 2, 1.0)) - 1]
    if now - began < 1 or then == began or not first < earlier < share:
        return None
    before, lately = (earlier - first) / (then - began), (share - earlier) / (now - then)
    return (1 - share) / lately if 1 / _STEADY < lately / before < _STEADY else None


class ProgressDisplay:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar: Any = None
        self._stage = ""
        self._history: list[tuple[float, float]] = []
        self._logged = self._worked = time.monotonic()
        self._said_compiling = False

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.stage == COMPILING:
            self._show_compiling(progress, now)
            return
        if progress.stage != self._stage:
            self._stage, self._history = progress.stage, []
        self._history.append((now, progress.share))
        self._worked = now
        if self._live:
            self._bar = self._bar or _open_bar()
            self._bar.desc = self._describe(progress)
            self._bar.update(progress.share * 100 - self._bar.n)
        elif now - self._logged > _LOG_SECONDS:
            self._logged = now
            print(self._describe(progress), file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._bar:
            self._bar.close()
        self._bar = None

    def _show_compiling(self, progress: Progress, now: float) -> None:
        line = f"compiling {progress.note}"
        if self._live:
            self._bar = self._bar or _open_bar()
            self._bar.set_description_str(line)
        elif now - self._worked > _QUIET_SECONDS and not self._said_compiling:
            self._said_compiling = True
            print(line, file=sys.stderr, flush=True)

    def _describe(self, progress: Progress) -> str:
        parts = [f"{progress.stage} {progress.share:.0%}"]
        if (left := seconds_left(self._history)) is not None:
            span = f"{left:.0f} s" if left < 120 else f"{left / 60:.0f} min"
            parts.append(f"about {span} left of that")
        return ", ".join(parts + [progress.note] * bool(progress.note))


def _open_bar() -> Any:
    from tqdm import tqdm

    return tqdm(total=100.001, bar_format="{bar:20} {desc}", leave=False, miniters=0)
