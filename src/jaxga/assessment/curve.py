"""The held-out score at about a dozen sizes. Each outer fold chose its own columns at each."""

from collections.abc import Sequence
from dataclasses import dataclass

from jaxga.assessment.judge import Judge
from jaxga.progress import OnWork
from jaxga.search.ladder import Choice, curve_limits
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
    final: Choice,
    outer: Sequence[Choice],
    has_signal: bool,
    on_work: OnWork,
) -> list[CurvePoint]:
    limits, points = curve_limits(space), []
    tested = judge.test([[choice.at(limit) for limit in limits] for choice in outer], on_work)
    for limit, series in zip(limits, tested.series, strict=True):
        genes, cost = (
            final.at(limit).genes,
            None if space.costs is None else limit,
        )
        score = judge.score(series, has_signal)
        points.append(CurvePoint(len(genes), *score, dataset.names_of(genes), cost))
    return points
