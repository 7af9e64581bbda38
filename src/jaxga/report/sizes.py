"""The curve, and the reason for the size, in words."""

import numpy as np

from jaxga.assessment.curve import CurvePoint
from jaxga.core.results import Evolution
from jaxga.report.words import amount, number, some_names
from jaxga.tables.names import count

TERMINAL_POINTS = 5


def curve_rows(curve: list[CurvePoint], width: int) -> list[list[str]]:
    """A header, then a row for each point. Its columns are cut to `width` characters."""
    priced = curve[0].cost is not None
    return [["cost" if priced else "size", "score", "95% interval", "columns"]] + [
        [
            amount(point.cost) if point.cost is not None else f"{point.size:,}",
            number(point.score),
            f"{number(point.low)} to {number(point.high)}" if np.isfinite(point.low) else "n/a",
            some_names(point.columns, width),
        ]
        for point in curve
    ]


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
            f"Why this size: it is {fewest} within {tolerance:.2g} of the best score on inner "
            f"folds, which came from {count(len(best.columns), 'column')}."
        )
    if result.selected == sizing.sizes[0].columns:
        return f"Why this size: it is {fewest} allowed, and more add nothing on inner folds."
    return f"Why this size: it is {fewest} with nearly the least error on inner folds."
