"""The plots. Each draws on the axes it is given, and none touches pyplot or the global style.

These hold no text from the table, so they need no fonts for it in any format.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from jaxga.assessment.held_out import HeldOut
from jaxga.core.results import AblationStep, Evolution
from jaxga.paper.results import Control, GeneticRun
from jaxga.report.words import metric_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

HELD_OUT, SEARCH, BASELINE, PALE = "#1f6fb5", "#d9730d", "#4b5563", "#b6bdc7"
"""Blue is always a held-out score, and orange a search score."""
PALETTE = ("#009e73", "#8e44ad", "#e6b800", "#56b4e9", "#d6456b", "#7a5230", BASELINE)
"""For classes and settings. Classes beyond these share the last colour."""
PANEL = (4.6, 3.1)
MOST_POINTS = 600

T = TypeVar("T")


def search_figure(result: Evolution) -> "Figure":
    """Convergence, diversity and score against size. An exhaustive search has only the last."""
    from matplotlib.figure import Figure

    panels = [convergence, diversity] * bool(result.history) + [score_by_size]
    figure = Figure(figsize=(PANEL[0] * len(panels), PANEL[1] + 0.4), layout="constrained")
    for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        draw(axes, result)
    return figure


def panel(draw: Callable[..., None], *data: Any, wide: bool = False) -> "Figure":
    """One plot on a figure of its own. Fixed margins take half the time of a layout engine."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.4, 3.5) if wide else PANEL)
    draw(figure.add_axes((0.1, 0.14, 0.88, 0.76) if wide else (0.16, 0.16, 0.82, 0.7)), *data)
    return figure


def convergence(axes: "Axes", result: Evolution) -> None:
    history = spaced(result.history)
    generations, marker = [line.generation for line in history], "." * (len(history) < 30)
    best, mean = [line.best_score for line in history], [line.mean_score for line in history]
    axes.plot(generations, best, color=SEARCH, marker=marker, label="leader so far")
    axes.plot(generations, mean, color=PALE, marker=marker, label="population mean")
    finish(axes, "generation", _search_label(result.metric))


def diversity(axes: "Axes", result: Evolution) -> None:
    history = spaced(result.history)
    points = zip(*((line.generation, line.diversity) for line in history), strict=True)
    axes.plot(*points, color=BASELINE, marker="." * (len(history) < 30), label="diversity")
    axes.update_datalim([(1, 0)])
    finish(axes, "generation", "columns in which two subsets differ")


def score_by_size(axes: "Axes", result: Evolution) -> None:
    scored = [subset for subset in result.subsets if subset.status == "scored"]
    some = "sample of subsets" if len(scored) > MOST_POINTS else "subsets"
    for subsets, style, colour, name in (
        (scored, ".", PALE, some),
        (result.best_by_size, ".-", SEARCH, "best of its size"),
    ):
        shown = spaced(subsets)
        sizes, scores = [len(s.columns) for s in shown], [s.search_score for s in shown]
        axes.plot(sizes, scores, style, color=colour, markersize=4, label=name)
    axes.plot(len(result.selected), result.search_score, "k*", markersize=11, label="selected")
    finish(axes, "columns in the subset", _search_label(result.metric))


def folds(axes: "Axes", held_out: HeldOut, metric: str) -> None:
    search, selected, every = np.array(
        [(fold.search_score, fold.selected, fold.all_features) for fold in held_out.folds]
    ).T
    numbers = np.arange(1, len(search) + 1)
    _fall(axes, numbers, search, selected, every)
    axes.axhline(held_out.no_features, color=BASELINE, linestyle=":", label="no columns")
    axes.set_xlim(0.5, len(numbers) + 0.5)
    finish(axes, "outer fold" if len(numbers) > 1 else "hold-out", metric_label(metric))


def permutations(axes: "Axes", scores: Sequence[float], observed: float, metric: str) -> None:
    # Rounding keeps scores that differ in the last bit from asking for impossibly narrow bins.
    finite = np.array([float(f"{score:.9g}") for score in scores if np.isfinite(score)])
    axes.hist(finite, bins=min(len(finite) // 3 + 3, 30), color=PALE, label="shuffled labels")
    axes.axvline(observed, color=SEARCH, linewidth=2, label="true labels")
    finish(axes, _search_label(metric), "searches", whole="y")


def ablation(
    axes: "Axes", lines: dict[str, list[AblationStep]], metric: str, held_out: bool
) -> None:
    for (name, steps), style in zip(lines.items(), ("o-", "s--"), strict=False):
        points = zip(*((len(step.dropped), step.score) for step in spaced(steps)), strict=True)
        colour = HELD_OUT if held_out else SEARCH
        axes.plot(
            *points, style, color=colour, markersize=4 * (len(steps) < 60), label=name.upper()
        )
    kind = f"held-out {metric_label(metric)}" if held_out else _search_label(metric)
    finish(axes, "weakest columns dropped", kind)


def projection(axes: "Axes", points: list[list[float]], labels: list[int], method: str) -> None:
    colours = np.array(PALETTE)[np.minimum(labels, len(PALETTE) - 1)]
    x, y = np.array(points).T
    for colour in dict.fromkeys(colours):
        axes.plot(x[colours == colour], y[colours == colour], ".", color=colour, alpha=0.6, ms=5)
    finish(axes, f"{method} 1", f"{method} 2", whole=None)


def settings(axes: "Axes", runs: Sequence[GeneticRun]) -> None:
    """The GA's progress under each of one model's settings."""
    for run, colour in zip(runs, PALETTE, strict=False):
        generations = range(1, len(run.best_scores) + 1)
        axes.plot(generations, run.best_scores, color=colour, label=run.paper.label)
    axes.axhline(runs[0].baseline, color=BASELINE, linestyle=":", label="all columns")
    finish(axes, "generation", _search_label("accuracy"), inside=True)


def controls(axes: "Axes", runs: Sequence[Control]) -> None:
    numbers = np.arange(1, len(runs) + 1)
    chance = np.array([run.shuffled_search_scores for run in runs])
    beside = np.repeat(numbers + 0.25, chance.shape[1])
    held = [(r.fold_search_score, r.held_out.selected, r.held_out.all_features) for r in runs]
    _fall(axes, numbers, *np.array(held).T)
    axes.plot(beside, chance.ravel(), ".", color=PALE, label="search score, shuffled labels")
    finish(axes, "setting, as numbered in the tables", "accuracy")


def _fall(axes: "Axes", at: np.ndarray, *scores: np.ndarray) -> None:
    """From search scores down to held-out scores, beside those of all columns."""
    search, selected, every = scores
    axes.vlines(at, search, selected, color=PALE, zorder=1)
    axes.plot(at, search, "o", color=SEARCH, markerfacecolor="white", label="search score")
    axes.plot(at, selected, "o", color=HELD_OUT, label="held-out, selected")
    axes.plot(at, every, "_", color=BASELINE, ms=12, mew=2, label="held-out, all columns")


def _search_label(metric: str) -> str:
    words = metric_label(metric)
    return f"search score ({words})" if len(words) < 20 else "search score"


def spaced(items: Sequence[T] | np.ndarray) -> list[T]:
    """Few enough to draw, evenly spaced, with the first and the last."""
    positions = np.linspace(0, len(items) - 1, min(len(items), MOST_POINTS)).round()
    return [items[int(position)] for position in positions]


def finish(axes: "Axes", x: str, y: str, whole: Any = "x", inside: bool = False) -> None:
    """`whole` is the axis that counts something."""
    axes.set_xlabel(x, fontsize=9)
    axes.set_ylabel(y, fontsize=9)
    axes.locator_params(nbins=6)
    if whole:
        axes.locator_params(whole, nbins=8, integer=True, min_n_ticks=1)
    axes.tick_params(labelsize=9, color=PALE)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(PALE)
    axes.grid(axis="y", color="#eceef1")
    axes.set_axisbelow(True)
    count = len(axes.get_legend_handles_labels()[1])
    if inside:
        axes.legend(fontsize=8, loc="best", edgecolor="none")
    elif count > 1:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=2 if count == 4 and axes.bbox.width < 5 * axes.figure.dpi else count,
            fontsize=8.5,
            frameon=False,
            borderaxespad=0.1,
            columnspacing=1.2,
            handletextpad=0.4,
        )
