"""How the parts of a run say how far they are."""

from collections.abc import Callable
from typing import NamedTuple

COMPILING = "compiling"
"""The stage that interrupts another, which then goes on."""


class Progress(NamedTuple):
    stage: str
    share: float
    """How much of the stage is done, from 0 to 1. An estimate while a search is running."""
    note: str = ""


OnProgress = Callable[[Progress], None]
OnWork = Callable[[float], None]
"""Told what share of a request is done, as its jobs finish."""


def ignore(news: object) -> None:
    pass


def reporter(on_progress: OnProgress, stage: str, part: int = 0, parts: int = 1) -> OnWork:
    return lambda share: on_progress(Progress(stage, (part + share) / parts))
