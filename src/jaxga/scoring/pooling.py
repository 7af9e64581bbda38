"""Folds that cannot be scored alone, such as one row or one subject, have their answers pooled."""

from collections.abc import Sequence

import numpy as np

from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Fold, Labels, Side
from jaxga.resampling.resampler import InnerFolds
from jaxga.scoring.metrics import Metric

CERTAIN = 30.0
"""A logit that leaves no doubt."""


def trainable(fold: Fold) -> bool:
    """Whether the fold has rows on both sides, and two classes to learn."""
    if not len(fold.train.at) or not len(fold.test.at):
        return False
    return fold.classes is None or bool(np.ptp(fold.train.target))


def scorable(metric: Metric, fold: Labels) -> bool:
    """Whether the metric means anything on these test rows alone."""
    if metric.relative:
        return fold.test_variance > 0
    return metric.additive or bool(np.ptp(fold.test.target))


def pooled(folds: Sequence[Labels]) -> Labels:
    """The test rows of these folds, one fold's after another's."""
    test = Side(*map(np.concatenate, zip(*(fold.test for fold in folds), strict=True)))
    return Labels(folds[0].train, test, folds[0].classes, None, None)


def can_score(metric: Metric, folds: Sequence[Fold]) -> bool:
    """Whether those of the folds that can be trained have a score, if only together."""
    trained = [fold for fold in folds if trainable(fold)]
    return bool(trained) and scorable(metric, pooled(trained))


def perfect_score(metric: Metric, folds: Sequence[Labels]) -> float:
    """Of answers that are all right. NaN if the metric needs more than answers."""
    labels = pooled(folds)
    outputs = labels.test.target[None]
    if labels.classes is not None:
        outputs = CERTAIN * (outputs == np.arange(len(labels.classes))[:, None])
    return float(metric.on_fold(outputs[None], labels)[0])


def usable_folds(metric: Metric, folds: InnerFolds) -> InnerFolds:
    """Without those that cannot be trained; and pooled, if some of the rest cannot be scored."""
    search = [fold for fold in folds.search if trainable(fold)]
    if not can_score(metric, search):
        raise JaxgaError(
            f"No fold can be scored by {metric.name}: each lacks a class, or "
            "variation in the target, on one side. Use other splits or another metric."
        )
    pool = not all(scorable(metric, fold) for fold in search)
    if pool and metric.custom:  # A scorer that needs the model itself can only take fold by fold.
        pool = bool(np.isfinite(perfect_score(metric, search)))
    validation = [fold for fold in folds.validation if trainable(fold)]
    skipped = len(folds.search) - len(search)
    return folds._replace(
        search=search, validation=validation or search, skipped=skipped, pooled=pool
    )
