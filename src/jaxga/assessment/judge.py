"""A model on the outer folds: subsets in, held-out predictions and their scores out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jaxga.assessment.intervals import Interval, Series, interval, score_series, tail_share
from jaxga.assessment.plan import Plan
from jaxga.progress import OnWork, ignore
from jaxga.scoring.candidates import Blend, Candidate, Fit, Fitter
from jaxga.scoring.chance import blind_outputs
from jaxga.scoring.evaluator import Evaluator
from jaxga.scoring.metrics import Outputs
from jaxga.scoring.pooling import perfect_score
from jaxga.search.space import Features
from jaxga.subsets import size_grid, subsets_of

_USUAL_INPUTS = 128
"""The curve nearly always has subsets of each width up to this."""
_CLOSING, _TAIL = 0.25, 3.0
"""Allowances that benchmarks/calibration.py supports: a share of a gain, and a multiple of the
share of the target's variance that rests on one row."""


@dataclass(frozen=True)
class Pick:
    """A subset, and the model to fit on it."""

    features: Features
    blend: Blend = Blend()


@dataclass(frozen=True)
class Picks:
    """What one selection has to be tested on."""

    chosen: Pick
    whole: Pick
    """All the columns, whether or not they are allowed."""
    curve: list[Pick]
    search_score: float


@dataclass(frozen=True)
class Tested:
    outputs: list[Outputs]
    """Each fold's. A fit that failed has learnt nothing, and answers as if it had no columns."""
    series: list[Series]
    """The scores of every fold's first pick, of its second, and so on."""
    failed: np.ndarray
    """(folds, picks)."""


class Judge:
    """It is made early, so that its programs compile meanwhile."""

    def __init__(
        self, evaluator: Evaluator, candidates: Sequence[Candidate], plan: Plan, seed: int
    ) -> None:
        """`seed` starts every model."""
        self.model, self.plan, self.seed = candidates[0].model, plan, seed
        self.metric = self.model.metric
        self._fitter = Fitter(evaluator, candidates, plan.folds, seed, 8 * len(plan.folds))
        inputs = len(plan.folds[0].view.encoder.column)
        self._fitter.expect([*size_grid(1, min(inputs, _USUAL_INPUTS)), inputs])

    @cached_property
    def blind(self) -> list[Outputs]:
        return blind_outputs(self.metric, self.plan.folds, self.plan.pooled)[1]

    @cached_property
    def chance(self) -> Series:
        """The score of a model with no columns."""
        guesses = score_series(self.metric, self.plan, self.blind, spread=False)
        # A few guesses show how the score varies, and cost less than all.
        few = score_series(self.metric, self.plan, [each[:4] for each in self.blind])
        return replace(Series.mean_of(guesses), left_out=Series.mean_of(few).left_out)

    @cached_property
    def perfect(self) -> float:
        return perfect_score(self.metric, self.plan.folds)

    @property
    def step(self) -> float:
        """What one independent row can change of a score."""
        # Each class but one holds a share of the lead over chance.
        shares = max(len(self.plan.folds[0].classes or ()) - 1, 1)
        return abs(self.perfect - self.chance.mean) / (shares * self.plan.fewest_rows)

    def test(
        self, picks: Sequence[Sequence[Pick]], on_work: OnWork = ignore, *, spread: bool = True
    ) -> Tested:
        """Refit and test the same number of picks on each outer fold.

        Without `spread`, the series have what their means need, and no interval.
        """
        folds = self.plan.folds
        fits = [
            Fit(fold, pick.features, member)
            for fold, own in enumerate(picks)
            for pick in own
            for member in pick.blend.members
        ]
        members, classes = iter(self._fitter(fits, on_work)), len(folds[0].classes or ())
        outputs, failed = [], []
        for guess, asked in zip(self.blind, picks, strict=True):
            blends = [pick.blend for pick in asked]
            said = np.array([b([next(members) for _ in b.members], classes) for b in blends])
            failed.append(lost := ~np.isfinite(said).all(axis=(1, 2)))
            said[lost | [not pick.features for pick in asked]] = np.tile(
                guess[0], (said.shape[1] // guess.shape[1], 1)
            )
            outputs.append(said)
        inputs = None
        if self.metric.custom:
            subsets = (subsets_of(pick.features for pick in own) for own in picks)
            inputs = [fold.test_inputs(own) for fold, own in zip(folds, subsets, strict=True)]
        series = score_series(self.metric, self.plan, outputs, inputs, spread=spread)
        return Tested(outputs, series, np.array(failed))

    def lead(self, series: Series) -> Interval:
        """Over a model with no columns."""
        return interval(series - self.chance, self.plan, self._slack(series))

    def score(self, series: Series, has_signal: bool) -> Interval:
        score = interval(series, self.plan, self._slack(series))
        if self.metric.relative and not has_signal:
            # Folds share R2's denominator, so one with large targets scores low under any model.
            score = Interval(*(self.chance.mean + bound for bound in self.lead(series)))
        highest = np.inf if self.metric.custom else max(self.perfect, score.mean)
        lowest = 0.0 if self.metric.share else -np.inf
        return Interval(series.mean, max(score.low, lowest), min(score.high, highest))

    def gain(self, difference: Series) -> Interval:
        """Of one model over another. Where they answer alike throughout, it is exactly zero."""
        differ = any(np.any(each) for each in difference.left_out)
        # The saved model has more rows than a fold's, which closes some of a gap between the two.
        slack = np.hypot(self.step, _CLOSING * difference.mean)
        return interval(difference, self.plan, slack if differ else 0.0)

    def _slack(self, series: Series) -> float:
        lead = max(series.mean - self.chance.mean, 0)
        return self.step + (
            lead * min(_TAIL * tail_share(self.plan), 0.5) if self.metric.relative else 0
        )
