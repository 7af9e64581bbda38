"""The evidence for each selected column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxga.assessment.judge import Judge, Pick
from jaxga.tables.dataset import Dataset

MOST_LEFT_OUT = 100
"""Each column that is left out costs a fit in every fold, so only the most often chosen are."""


@dataclass(frozen=True)
class ColumnEvidence:
    """Without an assessment, its numbers are NaN."""

    name: str
    frequency: float
    """The share of outer folds that chose this column or a stand-in."""
    own_frequency: float
    loss_without: float
    """How much the held-out score falls when each fold's winner loses it, or its stand-ins."""
    stand_ins: list[str]
    """Columns that were not selected and say nearly the same, the closest first."""


def column_evidence(
    dataset: Dataset,
    stand_ins: dict[int, list[int]],
    judge: Judge | None,
    winners: Sequence[Pick],
) -> list[ColumnEvidence]:
    """`stand_ins` has each selected feature's, and `winners` each outer fold's choice."""
    held = {
        feature: [{feature} & {*w.features} or {*others} & {*w.features} for w in winners]
        for feature, others in stand_ins.items()
    }
    often = sorted(held, key=lambda feature: -sum(map(bool, held[feature])))
    losses = _losses(judge, winners, [held[g] for g in often[:MOST_LEFT_OUT]]) if judge else []
    loss_of, folds = dict(zip(often, losses, strict=False)), len(winners) or math.nan
    return [
        ColumnEvidence(
            name,
            sum(map(bool, held[feature])) / folds,
            sum(feature in each for each in held[feature]) / folds,
            loss_of.get(feature, math.nan),
            [other for each in others for other in dataset.names_of([each])],
        )
        for feature, others in stand_ins.items()
        for name in dataset.names_of([feature])
    ]


def _losses(judge: Judge, winners: Sequence[Pick], taken: list[list[set[int]]]) -> list[float]:
    """A winner with no column left gets the score of a model with no columns.

    There are many fits, so each is of the ensemble's heaviest member alone.
    """
    winners = [replace(winner, blend=winner.blend.heaviest) for winner in winners]
    picks = [
        [replace(winner, features=tuple(sorted({*winner.features} - each[fold]))) for each in taken]
        for fold, winner in enumerate(winners)
    ]
    whole, *others = judge.test(
        [[winner, *own] for winner, own in zip(winners, picks, strict=True)], spread=False
    ).series
    return np.subtract(whole.mean, [series.mean for series in others]).tolist()
