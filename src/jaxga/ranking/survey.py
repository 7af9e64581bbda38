"""A cheap look at every column before a search."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from jaxga.ranking.correlation import Basis, redundant_with, target_correlation
from jaxga.ranking.scouting import Scouting
from jaxga.resampling.splits import Rows, row_marks
from jaxga.tables.dataset import Dataset

FAMILY_ERROR = 0.02
FALSE_DISCOVERIES = 0.2
STANDOUT = 5.0
"""A scout score this many robust standard deviations above the median is evidence of signal.
Past 500 genes the bar rises, as the luckiest of them does."""
DENSE = 0.25
"""Where this share of the genes shows signal, the rest are likelier weak than useless."""
NEAR_COPY = 0.95
MOST_EVIDENT = 256


@dataclass(frozen=True)
class Survey:
    correlation: Float[np.ndarray, " genes"]
    by_correlation: Int[np.ndarray, " genes"]
    """The genes, most significant first, which allows for a text column's many levels."""
    scouting: Scouting | None
    evident: list[list[int]]
    """The genes with evidence of signal, strongest first, each followed by its near copies."""

    @property
    def orders(self) -> list[Int[np.ndarray, " genes"]]:
        by_scouts = [np.argsort(-self.scouting.score, kind="stable")] if self.scouting else []
        return [self.by_correlation, *by_scouts]


def survey(dataset: Dataset, rows: Rows, scouts: Scouting | None) -> Survey:
    from scipy.special import chdtrc  # a quarter of a second that `jaxga rank` need not pay

    basis = Basis.of(dataset, rows)
    correlation = target_correlation(dataset, rows, basis)
    sides = 1 if dataset.classes is None else len(dataset.classes) - 1
    # These p-values take rows as independent. They only guide the search, and are never shown.
    # A row that is repeated exactly is no more evidence than one with a higher weight.
    distinct = len(np.unique(row_marks(dataset, rows)))
    freedom = basis.freedom + basis.gaps
    statistic = distinct * correlation**2 * np.minimum(freedom, sides)
    p_value = chdtrc(freedom * sides, statistic)
    order = by_correlation = np.lexsort((-np.abs(correlation), p_value))
    evident = p_value < FAMILY_ERROR / len(p_value)
    if scouts:
        order = np.argsort(-scouts.score, kind="stable")
        excess = scouts.score - np.median(scouts.score)
        bar = STANDOUT * max(math.log(len(order), 500), 1)
        evident |= excess > bar * 1.4826 * np.median(np.abs(excess))
    if _surplus(p_value) >= DENSE * len(p_value):
        evident[:] = True
    elif (weak := _surplus(p_value[~evident])) >= 1:
        evident |= _discoveries(p_value)
        evident[order[: int(weak)]] = True
    order = order[evident[order]][:MOST_EVIDENT]
    twin = redundant_with(basis, order, NEAR_COPY)
    families = [[g, *np.flatnonzero(twin == g).tolist()] for g in order.tolist() if twin[g] < 0]
    return Survey(correlation, by_correlation, scouts, families)


def _surplus(p_value: np.ndarray) -> float:
    """A cautious count of the genes with signal, even where none of them stands out alone."""
    by_chance = 0.05 * len(p_value)
    return np.count_nonzero(p_value < 0.05) - by_chance - 3 * math.sqrt(by_chance)


def _discoveries(p_value: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's rule."""
    rising = np.sort(p_value)
    passing = rising[rising <= FALSE_DISCOVERIES * np.arange(1, len(rising) + 1) / len(rising)]
    return p_value <= passing.max(initial=-1.0)
