"""From held-out predictions to scores, and from scores to 95% intervals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxga.assessment.plan import Plan
from jaxga.resampling.folds import Labels, Side
from jaxga.scoring.metrics import Metric, Outputs
from jaxga.scoring.pooling import pooled, scorable

_JACKKNIFE_REPEATS = 3
SHARED_TRAINING = 1.5
"""Each fold's test rows train the other folds' models, so their errors are not independent. In
benchmarks/calibration.py, this many times the jackknife's variance makes up for that."""


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Series:
    """One statistic of the held-out predictions, and how it varies. Series can be subtracted."""

    mean: float
    by_fold: Float[np.ndarray, " folds"]
    """NaN for a fold that cannot be scored alone."""
    left_out: list[Float[np.ndarray, " parts"]]
    """For a few repeats, the statistic of the pooled folds without each part of the units."""

    def __sub__(self, other: "Series") -> "Series":
        left_out = [
            ours - theirs for ours, theirs in zip(self.left_out, other.left_out, strict=True)
        ]
        return Series(self.mean - other.mean, self.by_fold - other.by_fold, left_out)

    @classmethod
    def mean_of(cls, several: Sequence["Series"]) -> "Series":
        left_out = [
            np.mean(each, axis=0) for each in zip(*(s.left_out for s in several), strict=True)
        ]
        by_fold = np.mean([series.by_fold for series in several], axis=0)
        return cls(float(np.mean([series.mean for series in several])), by_fold, left_out)


def score_series(
    metric: Metric,
    plan: Plan,
    outputs: Sequence[Outputs],
    inputs: Sequence | None = None,
    *,
    spread: bool = True,
) -> list[Series]:
    """`outputs` has each fold's answers, from as many models as there are series to be."""
    models = len(outputs[0])
    by_fold = np.full((len(plan.folds), models), np.nan)
    for index, fold in enumerate(plan.folds):
        if not plan.pooled or (scorable(metric, fold) and metric.formula is not None):
            by_fold[index] = metric.on_fold(outputs[index], fold, inputs and inputs[index])
    wholes, left_out = [], []
    for number, members in enumerate(plan.repeats):
        labels = pooled([plan.folds[index] for index in members])
        answers = np.concatenate([outputs[index] for index in members], axis=-1)
        if plan.pooled:
            wholes.append(metric.on_fold(answers, labels))
        if spread and number < _JACKKNIFE_REPEATS:
            left_out.append(_jackknife(plan, members, partial(_on_some, metric, answers, labels)))
    means = np.mean(wholes if plan.pooled else by_fold, axis=0).tolist()
    return [
        Series(means[m], by_fold[:, m], [each.reshape(-1, models)[:, m] for each in left_out])
        for m in range(models)
    ]


def _on_some(metric: Metric, answers: Outputs, labels: Labels, rows: np.ndarray) -> np.ndarray:
    if metric.relative and metric.formula is not None:
        # Without one huge target, R2's denominator can all but vanish. So the other rows only lose
        # half their weight, which moves a score half as far.
        halved = labels.test._replace(weights=labels.test.weights * np.where(rows, 1, 0.5))
        return 2 * metric.on_fold(answers, replace(labels, test=halved))
    some = replace(labels, test=Side(*(array[rows] for array in labels.test)))
    if not scorable(metric, some):
        return np.full(len(answers), np.nan)
    return metric.on_fold(answers.compress(rows, axis=-1), some)


def rank_series(plan: Plan, outputs: Sequence[Outputs]) -> Series:
    """The rank correlation of a regression's predictions with the target: no outlier sways it."""
    targets = [fold.test.target for fold in plan.folds]
    alone = all(len(target) >= 5 and np.ptp(target) for target in targets)
    by_fold, wholes, left_out = np.full(len(targets), np.nan), [], []
    for members in plan.repeats:
        parts = []
        for some in [[index] for index in members] if alone else [members]:
            said = np.concatenate([outputs[index][0, 0] for index in some])
            parts.append(_ranks(said) * _ranks(np.concatenate([targets[index] for index in some])))
            by_fold[some] = parts[-1].mean() if alone else np.nan
        products = np.concatenate(parts)
        wholes.append(products.mean())
        left_out.append(_jackknife(plan, members, lambda rows, all=products: all[rows].mean()))  # type: ignore[misc]
    return Series(float(np.mean(wholes)), by_fold, left_out)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Standardised."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[which]
    return (ranks - ranks.mean()) / (ranks.std() or 1.0)


def _jackknife(
    plan: Plan, members: Sequence[int], statistic: Callable[[np.ndarray], Any]
) -> np.ndarray:
    part = plan.part_of_row[np.concatenate([plan.splits[index].test for index in members])]
    parts = np.unique(part)
    return np.array([statistic(part != each) for each in parts if len(parts) > 1])


def tail_share(plan: Plan) -> float:
    """How much more of the target's variance rests on a single row than under a normal curve.

    New rows reach further into a long tail than these do, where a model can lose that much.
    """
    target = pooled([plan.folds[index] for index in plan.repeats[0]]).test.target
    squares = ((target - target.mean()) / (np.ptp(target) or 1)) ** 2
    return max(float((squares**2).sum() / max(squares.sum() ** 2, 1e-300)) - 3 / len(target), 0.0)


def interval(series: Series, plan: Plan, slack: float = 0.0) -> Interval:
    """A t interval from a jackknife of the units. `slack` is a standard error to add to its own.

    In a difference of two series, what both models make of a unit cancels.
    """
    from scipy.special import stdtrit  # a quarter of a second that `jaxga rank` need not pay

    samples = [sample[np.isfinite(sample)] for sample in series.left_out]
    parts = min(map(len, samples))
    if parts < 2 or not math.isfinite(series.mean):
        return Interval(series.mean, -math.inf, math.inf)
    variance = np.mean([(len(sample) - 1) * sample.var() for sample in samples])
    if len(plan.folds) > 1:
        variance *= SHARED_TRAINING
    freedom = max(min(parts - 1, 2 * (plan.fewest_units - 1)), 1)
    reach = stdtrit(freedom, 0.975) * math.sqrt(variance + slack**2)
    return Interval(series.mean, float(series.mean - reach), float(series.mean + reach))
