"""Progress with an estimate of the time left: a bar in a terminal or notebook, lines in a log."""

import sys
import time
from typing import Any

from jaxga.progress import COMPILING, Progress

_LOG_SECONDS = 10.0
_QUIET_SECONDS = 2.0
"""A log does not mention a shorter wait for the compiler."""


class ProgressDisplay:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar: Any = None
        self._stage = ""
        self._began = self._logged = self._worked = time.monotonic()
        self._said_compiling = False

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.stage == COMPILING:
            self._show_compiling(progress, now)
            return
        if progress.stage != self._stage:
            self._stage, self._began = progress.stage, now
        self._worked = now
        if self._live:
            self._bar = self._bar or _open_bar()
            self._bar.desc = self._describe(progress, now)
            self._bar.update(progress.share * 100 - self._bar.n)
        elif now - self._logged > _LOG_SECONDS:
            self._logged = now
            print(self._describe(progress, now), file=sys.stderr, flush=True)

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

    def _describe(self, progress: Progress, now: float) -> str:
        parts = [f"{progress.stage} {progress.share:.0%}"]
        if now - self._began > 1 and progress.share > 0:
            left = (now - self._began) * (1 - progress.share) / progress.share
            parts.append(
                f"about {left:.0f} s left" if left < 120 else f"about {left / 60:.0f} min left"
            )
        return ", ".join(parts + [progress.note] * bool(progress.note))


def _open_bar() -> Any:
    from tqdm import tqdm

    return tqdm(total=100.001, bar_format="{bar:20} {desc}", leave=False, miniters=0)
