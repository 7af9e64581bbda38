"""The evidence for each selected column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxga.assessment.intervals import Series
from jaxga.assessment.judge import Judge, Pick
from jaxga.ranking.stand_ins import Likely
from jaxga.tables.dataset import Dataset

MOST_LEFT_OUT = 100
"""Each column that is left out costs a fit in every fold, so only the most often chosen are."""
RECOVERED = 0.9
"""Of what dropping a column loses, the share that a stand-in must win back."""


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
    """Columns that were not selected, and can take its place: exact copies, and then those that
    recover nearly all that dropping it loses on held-out rows."""


def stand_ins_of(
    likely: dict[int, Likely], judge: Judge | None, final: Pick | None
) -> dict[int, list[int]]:
    """Put each likely feature in the place of a selected one, in the `final` model.

    Without a judge, only the copies are known.
    """
    found = {feature: list(own.copies) for feature, own in likely.items()}
    tried = [feature for feature, own in likely.items() if own.others][:MOST_LEFT_OUT]
    if judge is None or final is None or not tried:
        return found

    def scores(subsets: Sequence[set[int]]) -> list[Series]:
        picks = [replace(final, features=tuple(sorted(subset))) for subset in subsets]
        return judge.test([picks] * len(judge.plan.folds)).series if picks else []

    chosen = {*final.features}
    whole, *others = scores([chosen, *(chosen - {feature} for feature in tried)])
    without = dict(zip(tried, others, strict=True))
    # Where dropping a column loses nothing that is clear, there is nothing to win back.
    missed = [feature for feature in tried if judge.gain(whole - without[feature]).low > 0]
    swaps = [(feature, other) for feature in missed for other in likely[feature].others]
    swapped = scores([chosen - {feature} | {other} for feature, other in swaps])
    for (feature, other), series in zip(swaps, swapped, strict=True):
        gain = judge.gain(series - without[feature])
        if gain.low > 0 and gain.mean >= RECOVERED * (whole.mean - without[feature].mean):
            found[feature].append(other)
    return found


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
