"""From intervals to one verdict."""

from jaxga.assessment.intervals import Interval
from jaxga.scoring.metrics import Metric

MARGIN = 0.02
"""A subset is as good if it is at most this far behind; for a loss, this share of the baseline."""
ROOM = 0.2
"""`no signal` must rule out a score this share of the way from chance to a perfect one."""


def margin_of(metric: Metric, no_features: float) -> float:
    is_loss = metric.loss or (metric.custom and no_features < 0)
    return MARGIN * (abs(no_features) if is_loss else 1.0)


def verdict(gain: Interval, signals: tuple[bool, bool], hope: float, margin: float) -> str:
    """`gain` is the subset's over all columns, and `signals` say whether each of them shows one.

    `hope` is the highest score that is not ruled out, where chance is 0 and a perfect score 1.
    """
    if not any(signals):
        return "no signal" if hope < ROOM else "too few rows"
    if signals[0] and gain.low > 1e-9 * margin:
        return "better"
    if gain.low >= -margin:
        return "as good"
    return "worse" if gain.high < 0 else "inconclusive"
