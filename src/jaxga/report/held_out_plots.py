"""Plots of the curve, the choice of size and the held-out predictions."""

from typing import TYPE_CHECKING

import numpy as np

from jaxga.assessment.predictions import Predictions
from jaxga.core.results import Evolution
from jaxga.report.plots import BASELINE, HELD_OUT, PALE, SEARCH, finish, spaced
from jaxga.report.words import metric_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def curve(axes: "Axes", result: Evolution) -> None:
    held, priced = result.held_out, result.cost is not None
    assert held is not None
    at = [len(p.columns) if p.cost is None else p.cost for p in held.curve]
    score, low, high = np.array([(p.score, p.low, p.high) for p in held.curve]).T
    if np.isfinite(low).all():
        axes.fill_between(at, low, high, color=HELD_OUT, alpha=0.15, linewidth=0)
    axes.plot(at, score, "o-", color=HELD_OUT, markersize=4, label="best of each size")
    axes.axhline(held.all_features, color=BASELINE, linestyle="--", lw=1, label="all columns")
    axes.axhline(held.no_features, color=BASELINE, linestyle=":", lw=1, label="no columns")
    own = len(result.selected) if result.cost is None else result.cost
    axes.plot(own, held.selected, "k*", markersize=12, label="selected")
    _finish_sizes(axes, at, priced, f"held-out {metric_label(result.metric)}")


def sizing(axes: "Axes", result: Evolution) -> None:
    assert result.sizing is not None
    sizes = result.sizing.sizes
    at, scores = (
        [len(s.columns) if s.cost is None else s.cost for s in sizes],
        [s.score for s in sizes],
    )
    axes.plot(at, scores, "o", color=SEARCH, markersize=4, label="each size")
    if result.sizing.reason == "within margin":
        bar = max(scores) - result.sizing.margin
        axes.axhline(bar, color=BASELINE, linestyle="--", lw=1, label="least accepted")
    own = next(index for index, size in enumerate(sizes) if size.columns == result.selected)
    axes.plot(at[own], scores[own], "k*", markersize=12, label="selected")
    _finish_sizes(axes, at, result.cost is not None, "score on inner folds")


def residuals(axes: "Axes", found: Predictions) -> None:
    said, truth = (
        np.array(spaced(each[found.repeat == 1])) for each in (found.prediction, found.truth)
    )
    axes.plot(said, truth - said, ".", color=HELD_OUT, alpha=0.5, markersize=5)
    axes.axhline(0, color=BASELINE, lw=1)
    finish(axes, "held-out prediction", "truth less prediction", whole=None)


def groups(axes: "Axes", found: Predictions) -> None:
    scores = sorted(group.score for group in found.groups)
    axes.plot(range(1, len(scores) + 1), scores, ".", color=HELD_OUT)
    finish(axes, "groups, from the worst up", metric_label(found.group_metric))


def stability(axes: "Axes", result: Evolution) -> None:
    assert result.stability is not None
    shares, bar = np.array([*result.stability.frequency.values()][:40]), result.stability.threshold
    axes.bar(np.arange(1, len(shares) + 1), shares, color=np.where(shares >= bar, HELD_OUT, PALE))
    axes.axhline(bar, color=BASELINE, linestyle="--", lw=1)
    axes.set_ylim(0, 1.02)
    finish(axes, "columns, most often chosen first", "share of halves")


def _finish_sizes(axes: "Axes", at: list[float], priced: bool, label: str) -> None:
    finish(axes, "cost" if priced else "columns", label, whole=None if priced else "x")
    if max(at) > 15 * min(at):
        low = max(min(at), min([each for each in at if each >= max(at) / 1e5]))
        ticks = [
            m * 10.0**e for e in range(-6, 10) for m in (1, 2, 5) if low <= m * 10.0**e <= max(at)
        ]
        ticks = ticks[:: 1 + 2 * (len(ticks) > 9)]
        axes.set_xscale("log") if min(at) else axes.set_xscale("symlog", linthresh=low)
        axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
        axes.minorticks_off()
