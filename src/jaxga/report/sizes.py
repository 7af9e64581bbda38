"""The curve, and the reason for the size, in words."""

import numpy as np

from jaxga.assessment.curve import CurvePoint
from jaxga.core.results import Evolution
from jaxga.report.words import amount, number, scale_of, some_names
from jaxga.tables.names import count, decimal

TERMINAL_POINTS = 5


def curve_rows(result: Evolution, points: list[CurvePoint], width: int) -> list[list[str]]:
    """A header, then a row for each point, with what it adds to the one before it."""
    rows = [["size" if result.cost is None else "cost", "score", "95% interval", "adds"]]
    for before, point in zip([[], *(each.columns for each in points)], points, strict=False):
        score, low, high = (
            number(each, scale=scale_of(result)) for each in (point.score, point.low, point.high)
        )
        size = f"{point.size:,}" if point.cost is None else amount(point.cost)
        reach = f"{low} to {high}" if np.isfinite(point.low) else "n/a"
        rows.append([size, score, reach, _change(before, point.columns, width)])
    return rows


def _change(before: list[str], after: list[str], width: int) -> str:
    """In about `width` characters. A larger subset need not hold the smaller one."""
    had, has = set(before), set(after)
    added, gone = [n for n in after if n not in had], [n for n in before if n not in has]
    if not gone:
        return some_names(added, width)
    return f"{some_names(added, width * 3 // 5) or 'nothing'}; drops {some_names(gone, width // 4)}"


def few_points(result: Evolution) -> list[CurvePoint]:
    """The ends of the curve, the point nearest to the selection, and others spread between."""
    assert result.held_out is not None
    curve = result.held_out.curve
    places = np.linspace(0, len(curve) - 1, min(len(curve), TERMINAL_POINTS)).round().astype(int)
    own = result.cost if result.cost is not None else len(result.selected)
    sizes = np.array([len(p.columns) if p.cost is None else p.cost for p in curve])
    nearest = int(np.abs(sizes - own).argmin())
    if nearest not in places:
        places[1 + np.abs(places[1:-1] - nearest).argmin()] = nearest
    return [curve[place] for place in sorted(places)]


def size_line(result: Evolution) -> str | None:
    """Why the subset has its size."""
    if (sizing := result.sizing) is None or sizing.reason == "only size":
        return None
    fewest = "the fewest columns" if result.cost is None else "the cheapest subset"
    if sizing.reason == "top score":
        return "Why these columns: they have the best search score."
    if sizing.reason == "no signal":
        return (
            f"Why this size: no size clearly beat chance on inner folds, so it is {fewest} allowed."
        )
    best = max(sizing.sizes, key=lambda size: size.score)
    if (tolerance := result.provenance.settings.get("tolerance")) is not None:
        return (
            f"Why this size: it is {fewest} within {decimal(tolerance, 2)} of the best score on "
            f"inner folds, which came from {count(len(best.columns), 'column')}."
        )
    if result.selected == sizing.sizes[0].columns:
        return f"Why this size: it is {fewest} allowed, and more add nothing on inner folds."
    return f"Why this size: it is {fewest} with nearly the least error on inner folds."
