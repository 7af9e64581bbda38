"""The winner of each outer fold's search, refitted and tested beside its baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from jaxga.assessment.curve import CurvePoint, curve_of
from jaxga.assessment.intervals import Series, interval, rank_series
from jaxga.assessment.judge import Judge, Pick, Picks, Tested
from jaxga.assessment.predictions import Predictions, predictions_of
from jaxga.assessment.verdict import margin_of, verdict
from jaxga.errors import JaxgaError
from jaxga.progress import OnWork
from jaxga.scoring.metrics import Outputs
from jaxga.search.space import Space
from jaxga.tables.dataset import Dataset

RANDOM_SUBSETS = 5


@dataclass(frozen=True)
class FoldResult:
    """Scores are NaN for a fold that cannot be scored alone."""

    columns: list[str]
    search_score: float
    selected: float
    all_features: float
    no_features: float
    random_subsets: float


@dataclass(frozen=True)
class OtherSplits:
    """The score of all columns under the second way to split the rows."""

    by: str
    all_features: float


@dataclass(frozen=True)
class Baseline:
    """Columns that the user named, tested on the same rows as the selection."""

    columns: list[str]
    score: float
    gain: float
    """The selection's score less this one, with its 95% interval below."""
    gain_low: float
    gain_high: float


class TestedBaseline(NamedTuple):
    columns: list[str]
    series: Series
    outputs: list[Outputs]
    """On each outer fold."""


@dataclass(frozen=True)
class HeldOut:
    """How the whole procedure does on rows that it never saw."""

    selected: float
    """The score of each fold's own winner, with its 95% interval below."""
    selected_low: float
    selected_high: float
    all_features: float
    no_features: float
    random_subsets: float
    """The mean score of random subsets as large as each fold's winner."""
    gain: float
    """`selected` less `all_features`, with its 95% interval below."""
    gain_low: float
    gain_high: float
    margin: float
    verdict: str
    splits: str
    frequency: dict[str, float]
    """For each column that was ever chosen, the share of outer folds that chose it."""
    folds: list[FoldResult]
    failed_fits: int
    curve: list[CurvePoint] = field(default_factory=list)
    other_splits: OtherSplits | None = None
    subset_has_signal: bool = False
    """Whether the folds' own subsets show a signal. The verdict also counts that of all columns."""
    baselines: list[Baseline] = field(default_factory=list)
    """The kept columns alone, if there are any, and then those that were named as baselines."""

    @property
    def has_signal(self) -> bool:
        return self.verdict not in ("no signal", "too few rows")

    def differs_from(self, other: OtherSplits) -> bool:
        """Whether all columns score otherwise under those splits, by more than new folds would."""
        return abs(other.all_features - self.all_features) > 1.5 * self.margin


def assess_choices(
    judge: Judge,
    dataset: Dataset,
    space: Space,
    final: Picks,
    outer: Sequence[Picks],
    baselines: Sequence[TestedBaseline],
    rng: np.random.Generator,
    on_work: OnWork,
) -> tuple[HeldOut, Predictions]:
    """`outer` has a choice from the training rows of each split of the judge's plan."""
    plan, chance = judge.plan, judge.chance
    tested = judge.test([[c.chosen, c.whole] for c in outer], lambda share: on_work(share / 4))
    _refuse_failures(judge, tested, outer)
    draws = judge.test([_random_like(c.chosen, space, rng) for c in outer], spread=False)
    (selected, every), random = tested.series, Series.mean_of(draws.series)
    signals = _has_signal(judge, tested, 0), _has_signal(judge, tested, 1)
    score, gain = judge.score(selected, any(signals)), judge.gain(selected - every)
    span = judge.perfect - chance.mean
    hope = max(judge.lead(selected).high, every.mean - chance.mean) / span if span > 0 else 0.0
    margin = margin_of(judge.metric, chance.mean)
    names = [dataset.names_of(choice.chosen.features) for choice in outer]
    counts = Counter(name for chosen in names for name in chosen)
    table = np.stack([each.by_fold for each in (selected, every, chance, random)], axis=1)
    held_out = HeldOut(
        selected=selected.mean,
        selected_low=score.low,
        selected_high=score.high,
        all_features=every.mean,
        no_features=chance.mean,
        random_subsets=random.mean,
        gain=gain.mean,
        gain_low=gain.low,
        gain_high=gain.high,
        margin=margin,
        verdict=verdict(gain, signals, min(hope, dataset.most_signal), margin),
        subset_has_signal=signals[0],
        splits=plan.description,
        frequency={name: count / len(outer) for name, count in counts.most_common()},
        folds=[
            FoldResult(chosen, choice.search_score, *row)
            for chosen, choice, row in zip(names, outer, table.tolist(), strict=True)
        ],
        failed_fits=int(tested.failed.sum() + draws.failed.sum()),
        curve=curve_of(
            judge, dataset, space, final, outer, any(signals), lambda s: on_work((1 + 3 * s) / 4)
        ),
        baselines=[
            Baseline(each.columns, each.series.mean, *judge.gain(selected - each.series))
            for each in baselines
        ],
    )
    own = [each[:1] for each in tested.outputs]
    return held_out, predictions_of(judge, dataset, own, [each.outputs for each in baselines])


def _random_like(winner: Pick, space: Space, rng: np.random.Generator) -> list[Pick]:
    masks = space.draw(np.full(RANDOM_SUBSETS, len(winner.features)), np.ones(space.features), rng)
    return [replace(winner, features=tuple(np.flatnonzero(mask).tolist())) for mask in masks]


def _refuse_failures(judge: Judge, tested: Tested, outer: Sequence[Picks]) -> None:
    """A failed fit scores as no columns, which must not pass for a finding."""

    def cause(fold: int, pick: Pick) -> str | None:
        return judge.model.failure(judge.plan.folds[fold], np.array(pick.features), judge.seed)

    winners, wholes = (np.flatnonzero(failed).tolist() for failed in tested.failed.T)
    if wholes and (why := cause(wholes[0], outer[0].whole)):
        raise JaxgaError(f"The model failed on all columns, which the verdict needs. {why}")
    if 2 * len(winners) > len(outer) and (why := cause(winners[0], outer[winners[0]].chosen)):
        raise JaxgaError(f"The judge failed on the columns that most folds chose. {why}")


def _has_signal(judge: Judge, tested: Tested, pick: int) -> bool:
    plan = judge.plan
    if interval(tested.series[pick] - judge.chance, plan, judge.step).low > 0:
        return True
    if plan.folds[0].classes is not None:
        return False
    # A few large values of a regression target can hide any gain in its score.
    return interval(rank_series(plan, [each[pick:] for each in tested.outputs]), plan).low > 0
