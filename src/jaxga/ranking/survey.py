"""A cheap look at every column before a search."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import chdtrc

from jaxga.data.dataset import Dataset
from jaxga.data.splits import Rows
from jaxga.fitness.bench import Bench
from jaxga.fitness.fitness import OnWork
from jaxga.ranking.correlation import Basis, target_correlation
from jaxga.ranking.scouting import Scouting, scout
from jaxga.stopwatch import timed


@dataclass(frozen=True)
class Survey:
    correlation: Float[np.ndarray, " genes"]
    p_value: Float[np.ndarray, " genes"]
    """Of each correlation, as if rows were independent. It guides the search and is never shown."""
    scouting: Scouting | None


def survey(
    bench: Bench, dataset: Dataset, rows: Rows, on_work: OnWork, *, scouting: bool
) -> Survey:
    with timed("search"):
        basis = Basis.of(dataset, rows)
        correlation = target_correlation(dataset, rows, basis)
        sides = 1 if dataset.classes is None else len(dataset.classes) - 1
        statistic = len(rows) * correlation**2 * np.minimum(basis.freedom, sides)
        p_value = chdtrc(basis.freedom * sides, statistic)
        return Survey(
            correlation, p_value, scout(bench, dataset, rows, on_work) if scouting else None
        )
