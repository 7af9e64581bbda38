"""The place of a date in the day, the week and the year, as waves that a model can add up."""

import numpy as np
from jaxtyping import Float

DAY = 86_400.0
WEEK = 7 * DAY
YEAR = 365.2425 * DAY

WAVES = tuple(
    (cycle / harmonic, phase)
    for cycle in (DAY, WEEK, YEAR)
    for harmonic in (1, 2)
    for phase in (0.0, 0.25)
)
"""The period in seconds and the phase in turns of each: a cycle's first two sines and cosines."""
_CYCLE_OF_WAVE = np.repeat([DAY, WEEK, YEAR], 4)
_SPANNED = 0.85
"""The share of a cycle that the dates must span. From a Monday to its Sunday is six sevenths."""
_LEAST_SPREAD = 0.2
"""A full wave has 0.7. One that varies less than this shows only leap years or summer time."""


def wave(seconds: np.ndarray, period: np.ndarray | float, phase: np.ndarray | float) -> np.ndarray:
    return np.sin(2 * np.pi * (seconds % period / period + phase))


def waves_of(seconds: Float[np.ndarray, " rows"]) -> list[int]:
    """Which of `WAVES` vary over these dates, in the cycles that the dates span."""
    seconds = seconds[~np.isnan(seconds)]
    if not len(seconds):
        return []
    spanned = np.flatnonzero(np.ptp(seconds) >= _SPANNED * _CYCLE_OF_WAVE).tolist()
    return [at for at in spanned if wave(seconds, *WAVES[at]).std() > _LEAST_SPREAD]
