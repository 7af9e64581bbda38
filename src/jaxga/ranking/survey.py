"""A cheap look at every column before a search."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from jaxga.ranking.correlation import Basis, target_correlation
from jaxga.ranking.scouting import Scouting
from jaxga.resampling.splits import Rows, row_marks
from jaxga.tables.dataset import Dataset


@dataclass(frozen=True)
class Survey:
    correlation: Float[np.ndarray, " genes"]
    by_correlation: Int[np.ndarray, " genes"]
    """The genes, most significant first, which allows for a text column's many levels."""
    scouting: Scouting | None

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
    return Survey(correlation, np.lexsort((-np.abs(correlation), p_value)), scouts)
