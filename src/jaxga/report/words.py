"""Numbers, metrics and lists as a reader sees them."""

import math
from collections.abc import Sequence

from jaxga.assessment.verdict import MARGIN
from jaxga.core.results import Evolution
from jaxga.tables.names import decimal, quote


def metric_label(metric: str, positive: str | None = None) -> str:
    words = metric.replace("neg_", "negative_").replace("_", " ")
    words = words.replace("roc auc", "ROC AUC").replace("f1", "F1").replace("r2", "R2")
    return words if positive is None else f"{words} of {quote(positive)}"


def scale_for(metric: str, score: float) -> float:
    """The size of a metric's scores: 1, unless it is a loss in the target's own unit."""
    return abs(score) if metric.startswith("neg_") and 0 < abs(score) < math.inf else 1.0


def scale_of(result: Evolution) -> float:
    if (held := result.held_out) and 0 < held.margin < math.inf:
        return held.margin / MARGIN
    return scale_for(result.metric, result.search_score)


def number(value: float, sign: str = "", scale: float = 1.0) -> str:
    """A score, with the decimals that show about a thousandth of `scale`.

    >>> number(-0.0000433), number(-0.0000433, scale=0.0001), number(52031.8, scale=80_000)
    ('0.000', '-0.0000433', '52,032')
    """
    if math.isnan(value):
        return "n/a"
    return f"{value:{sign}z,.{max(3 - round(math.log10(scale)), 0)}f}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 1e4 else decimal(value, 5)


def interval_text(low: float, high: float, sign: str = "", scale: float = 1.0) -> str:
    if not math.isfinite(high - low):
        return "too little held-out data for an interval"
    return f"95% interval {number(low, sign, scale)} to {number(high, sign, scale)}"


def some_names(names: Sequence[str], width: int) -> str:
    """As many as fit, and at least one.

    >>> some_names(["age", "dose", "weight", "height", "pulse"], 24)
    'age, dose and 3 more'
    """
    shown = min(len(names), width)
    while True:
        text = ", ".join(names[:shown]) + f" and {len(names) - shown:,} more" * (shown < len(names))
        if len(text) <= width or shown <= 1:
            return text
        shown -= 1
