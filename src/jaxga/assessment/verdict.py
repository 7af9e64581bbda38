"""From held-out scores to intervals, and from intervals to one verdict."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxga.scoring.metrics import Metric

MARGIN = 0.02
"""A subset is as good if it is at most this far behind; for a loss, this share of the baseline."""

Differences = Float[np.ndarray, "folds 1+resamples"]


class Interval(NamedTuple):
    """A mean difference and its 95% interval."""

    mean: float
    low: float
    high: float


def interval(differences: Differences, test_to_train: float, units: int) -> Interval:
    """A corrected resampled t over folds, or a bootstrap over the test units of one hold-out.

    `units` counts the independent units among one fold's test rows. A failed fold is left out.
    """
    from scipy.special import stdtrit  # a quarter of a second that `jaxga rank` need not pay

    values = differences[:, 0][np.isfinite(differences[:, 0])]
    if not len(values):
        return Interval(math.nan, -math.inf, math.inf)
    mean = float(values.mean())
    if len(differences) > 1:
        # Nadeau and Bengio's correction: folds share training rows, so their scores correlate.
        sample, factor, freedom = values, 1 / len(values) + test_to_train, len(values) - 1
    else:
        # With few units a bootstrap's spread is too small, by this factor and t's wider tails.
        sample = differences[0, 1:][np.isfinite(differences[0, 1:])]
        factor, freedom = units / max(units - 1, 1), units - 1
    if len(sample) < 2 or freedom < 1:
        return Interval(mean, -math.inf, math.inf)
    reach = float(stdtrit(freedom, 0.975) * math.sqrt(factor * sample.var(ddof=1)))
    return Interval(mean, mean - reach, mean + reach)


def margin_of(metric: Metric, no_features: float) -> float:
    is_loss = metric.loss or (metric.custom and no_features < 0)
    return MARGIN * (abs(no_features) if is_loss else 1.0)


def verdict(gain: Interval, subset_signal: Interval, all_signal: Interval, margin: float) -> str:
    """`gain` is the subset over all columns; the signals are each of them over no columns."""
    rounding = 1e-5 * margin  # scores are float32
    if subset_signal.low <= rounding and all_signal.low <= rounding:
        return "no signal"
    if subset_signal.low > rounding and gain.low > rounding:
        return "better"
    if gain.low >= -margin:
        return "as good"
    return "worse" if gain.high < 0 else "inconclusive"
