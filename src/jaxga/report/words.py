"""Numbers, metrics and lists as a reader sees them."""

import math
from collections.abc import Sequence

from jaxga.tables.names import quote


def metric_label(metric: str, positive: str | None = None) -> str:
    words = metric.replace("neg_", "negative_").replace("_", " ")
    words = words.replace("roc auc", "ROC AUC").replace("f1", "F1").replace("r2", "R2")
    return words if positive is None else f"{words} of {quote(positive)}"


def number(value: float, sign: str = "") -> str:
    if math.isnan(value):
        return "n/a"
    return f"{value:{sign}.3f}" if value == 0 or 5e-4 <= abs(value) < 1e6 else f"{value:{sign}.3g}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 1e4 else f"{value:,.5g}"


def interval_text(low: float, high: float, sign: str = "") -> str:
    if not math.isfinite(high - low):
        return "too little held-out data for an interval"
    return f"95% interval {number(low, sign)} to {number(high, sign)}"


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
