"""The held-out score at about a dozen sizes. Each outer fold chose its own columns at each."""

from collections.abc import Sequence
from dataclasses import dataclass

from jaxga.assessment.intervals import Series
from jaxga.assessment.judge import Judge, Picks
from jaxga.progress import OnWork
from jaxga.search.grid import curve_limits
from jaxga.search.space import Space
from jaxga.tables.dataset import Dataset


@dataclass(frozen=True)
class CurvePoint:
    size: int
    score: float
    low: float
    high: float
    """The ends of the score's 95% interval."""
    columns: list[str]
    """What the search on all the rows would choose at this size."""
    cost: float | None = None
    """With costs, a point is a limit on the cost, and `size` counts its `columns`."""


def curve_of(
    judge: Judge,
    dataset: Dataset,
    space: Space,
    final: Picks,
    outer: Sequence[Picks],
    kept: Series | None,
    has_signal: bool,
    on_work: OnWork,
) -> list[CurvePoint]:
    """`kept` is the baseline of the kept features alone, if there are any."""
    tested, points = judge.test([picks.curve for picks in outer], on_work), []
    for limit, pick, series in zip(curve_limits(space), final.curve, tested.series, strict=True):
        own = kept if kept and pick.features == space.forced else series
        score, columns = judge.score(own, has_signal), dataset.names_of(pick.features)
        cost = None if space.costs is None else limit
        points.append(CurvePoint(len(pick.features), *score, columns, cost))
    return points
