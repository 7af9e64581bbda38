"""The ROC curves and the calibration of the held-out predictions."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxga.assessment.predictions import Predictions
from jaxga.core.results import Evolution
from jaxga.report.labels import fitted, shown_classes
from jaxga.report.plots import BASELINE, HELD_OUT, MOST_POINTS, PALETTE, finish, spaced
from jaxga.report.words import some_names
from jaxga.tables.names import quote

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BINS = 10
_FEWEST_IN_BIN = 20
_DASHES = ("--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))


class Roc(NamedTuple):
    false: np.ndarray
    true: np.ndarray
    """The false and the true positive rates, from 0 to 1."""

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true, self.false))


def roc_of(found: Predictions, confidence: np.ndarray, code: int) -> Roc | None:
    """Of one class against the rest. None if either side has no row."""
    own = confidence[code] - confidence[1 - code] if len(confidence) == 2 else confidence[code]
    step = np.unique(-own, return_inverse=True)[1]
    false, true = (
        np.cumsum(np.append(0.0, np.bincount(step, found.weights * side)))
        for side in (found.truth != code, found.truth == code)
    )
    return Roc(false / false[-1], true / true[-1]) if false[-1] and true[-1] else None


def calibration_of(found: Predictions, code: int) -> tuple[np.ndarray, np.ndarray]:
    """In bins of equally many rows, a class's mean probability and its true share."""
    assert found.probabilities is not None
    said, rows = found.probabilities[code], len(np.unique(found.row))
    bins = int(np.clip(rows // _FEWEST_IN_BIN, 2, MOST_BINS))
    place = np.searchsorted(np.quantile(said, np.arange(1, bins) / bins), said)
    totals, expected, seen = (
        np.bincount(place, found.weights * each) for each in (1, said, found.truth == code)
    )
    filled = totals > 0
    return expected[filled] / totals[filled], seen[filled] / totals[filled]


def roc(axes: "Axes", result: Evolution) -> None:
    """A solid curve for each class, and for each baseline the mean of its classes' curves."""
    found, held = result.predictions, result.held_out
    assert found is not None
    assert found.classes is not None
    assert found.confidence is not None
    classes = shown_classes(found.classes, result.positive)
    for (code, name), colour in zip(classes.items(), _colours(classes), strict=False):
        if own := roc_of(found, found.confidence, code):
            label = f"{own.area:.3f} {fitted(name, 15) if len(classes) > 1 else 'selected'}"
            axes.plot(spaced(own.false), spaced(own.true), color=colour, label=label)
    baselines = held.baselines if held else []
    for baseline, confidence, dash in zip(baselines, found.baselines, _DASHES, strict=False):
        curves = [own for code in classes if (own := roc_of(found, confidence, code))]
        if not curves:
            continue
        false = np.linspace(0, 1, MOST_POINTS)
        true = np.mean([np.interp(false, *own) for own in curves], axis=0)
        names = some_names([fitted(name, 11) for name in baseline.columns], 20)
        label = f"{np.mean([own.area for own in curves]):.3f} baseline\n{names}"
        axes.plot([0, *false], [0, *true], color=BASELINE, linestyle=dash, lw=1, label=label)
    _finish_square(axes, "false positive rate", "true positive rate", "area under the curve")


def calibration(axes: "Axes", result: Evolution) -> None:
    found = result.predictions
    assert found is not None
    assert found.classes is not None
    classes = shown_classes(found.classes, result.positive)
    for (code, name), colour in zip(classes.items(), _colours(classes), strict=False):
        axes.plot(*calibration_of(found, code), "o-", color=colour, ms=4, label=fitted(name, 20))
    _finish_square(axes, "predicted probability", "observed share", "class")


def roc_caption(result: Evolution) -> str:
    assert result.predictions is not None
    classes = result.predictions.classes or ()
    shown = [*shown_classes(classes, result.positive).values()]
    what = f"The ROC curve of {quote(shown[0])}"
    if len(shown) > 1:
        which = "each class" if len(shown) == len(classes) else f"the first {len(shown)} classes"
        what = f"ROC curves of {which} against the rest"
    sentences = [f"{what}, from all folds' predictions together."]
    baselines = len(result.predictions.baselines)
    if baselines and len(shown) > 1:
        sentences.append("A baseline's curve is the mean over those classes.")
    if baselines > len(_DASHES):
        sentences.append(f"Only the first {len(_DASHES)} baselines are drawn.")
    return " ".join(sentences)


def _colours(classes: dict[int, str]) -> tuple[str, ...]:
    return PALETTE if len(classes) > 1 else (HELD_OUT,)


def _finish_square(axes: "Axes", x: str, y: str, title: str) -> None:
    """The legend stands to the right, where it hides no curve."""
    lines = list(axes.lines)
    names = [str(line.get_label()) for line in lines]
    for line in lines:
        line.set_label("")
    axes.plot([0, 1], [0, 1], ":", color=BASELINE, lw=1)
    axes.set_position((0.12, 0.16, 0.49, 0.78))
    finish(axes, x, y, whole=None)
    legend = axes.legend(
        lines,
        ["class"] * len(lines),
        title=title,
        alignment="left",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        fontsize=8,
        title_fontsize=8,
        frameon=False,
        borderaxespad=0.2,
        handlelength=1.6,
    )
    # Given at once, a name that starts with an underscore would be left out.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
