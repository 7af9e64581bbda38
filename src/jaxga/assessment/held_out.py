"""The winner of each outer fold's search, refitted and tested beside three baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.assessment.intervals import (
    Interval,
    Series,
    interval,
    rank_series,
    score_series,
    tail_share,
)
from jaxga.assessment.plan import Plan
from jaxga.assessment.verdict import margin_of, verdict
from jaxga.engine.jobs import Jobs
from jaxga.errors import JaxgaError
from jaxga.progress import OnWork
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.scoring.chance import blind_outputs
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.metrics import Outputs
from jaxga.scoring.pooling import perfect_score
from jaxga.search.search import Search
from jaxga.search.space import Space
from jaxga.subsets import Subsets, from_masks, joined, subsets_of, whole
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


class Judge:
    """The model on the outer folds. It is made early, so that its programs compile meanwhile."""

    def __init__(
        self,
        evaluator: Evaluator,
        model: ScoringModel,
        dataset: Dataset,
        plan: Plan,
        space: Space,
        seed: int,
    ) -> None:
        self.model, self.dataset, self.plan, self.space = model, dataset, plan, space
        self.seed, self.model_seed = seed, int(model_seeds(seed, "refit", 1)[0])
        expected = len(plan.folds) * (2 + RANDOM_SUBSETS)
        self.evaluation = evaluator.on(model.predicting, plan.folds, expected)
        self.evaluation.runner.expect([len(plan.folds[0].view.encoder.column)])

    def held_out(self, searches: Sequence[Search], on_work: OnWork) -> HeldOut:
        """`searches` have finished, one on the training rows of each split of the plan."""
        metric, plan = self.model.metric, self.plan
        subsets = self._subsets(searches)
        _, blind = blind_outputs(metric, plan.folds, plan.pooled)
        outputs, failed = self._predictions(subsets, blind, on_work)

        def series(jobs: slice, spread: bool = True) -> Series:
            inputs = None
            if metric.custom:
                inputs = [f.test_inputs(s[jobs]) for f, s in zip(plan.folds, subsets, strict=True)]
            return score_series(
                metric, plan, [each[jobs] for each in outputs], inputs, spread=spread
            )

        selected, every, random = (
            series(slice(1)),
            series(slice(1, 2)),
            series(slice(2, None), False),
        )
        chance, perfect = score_series(metric, plan, blind), perfect_score(metric, plan.folds)
        span = perfect - chance.mean
        step = abs(span) / plan.fewest_units

        def has_signal(job: int, own: Series) -> bool:
            if interval(own - chance, plan, step).low > 0:
                return True
            # A few large values of a regression target can hide any gain in its score.
            ranks = self.dataset.classes is None and rank_series(plan, [o[job:] for o in outputs])
            return bool(ranks and interval(ranks, plan).low > 0)

        signals = has_signal(0, selected), has_signal(1, every)
        tail = max(selected.mean - chance.mean, 0) * tail_share(plan) * metric.relative
        lead, gain = (
            interval(selected - chance, plan, step + tail),
            interval(selected - every, plan),
        )
        score = interval(selected, plan, step + tail)
        if metric.relative and not any(signals):
            # Folds share R2's denominator, so one with large targets scores low under any model.
            score = Interval(*(chance.mean + bound for bound in lead))
        hope = max(lead.high, every.mean - chance.mean) / span if span > 0 else 0.0
        margin = margin_of(metric, chance.mean)
        names = [self.dataset.names_of(search.genes) for search in searches]
        counts = Counter(name for chosen in names for name in chosen)
        table = np.stack([each.by_fold for each in (selected, every, chance, random)], axis=1)
        return HeldOut(
            selected=selected.mean,
            selected_low=score.low,
            selected_high=score.high
            if metric.custom
            else min(score.high, max(perfect, score.mean)),
            all_features=every.mean,
            no_features=chance.mean,
            random_subsets=random.mean,
            gain=gain.mean,
            gain_low=gain.low,
            gain_high=gain.high,
            margin=margin,
            verdict=verdict(gain, signals, hope, margin),
            splits=plan.description,
            frequency={name: count / len(searches) for name, count in counts.most_common()},
            folds=[
                FoldResult(chosen, search.score, *row)
                for chosen, search, row in zip(names, searches, table.tolist(), strict=True)
            ],
            failed_fits=failed,
        )

    def _subsets(self, searches: Sequence[Search]) -> list[Subsets]:
        """For each fold: its winner, all columns, and random subsets of the winner's size."""
        space, rng, subsets = self.space, stream(self.seed, "random subsets"), []
        for search in searches:
            sizes = np.full(RANDOM_SUBSETS, len(search.genes))
            random = from_masks(space.draw(sizes, np.ones(space.genes), rng))
            subsets.append(joined([subsets_of([search.genes]), whole(space.genes), random]))
        return subsets

    def _predictions(
        self, subsets: list[Subsets], blind: list[Outputs], on_work: OnWork
    ) -> tuple[list[Outputs], int]:
        """Each fold's, and how many fits failed. Those have learnt nothing, and answer blind."""
        folds, outputs, failed = self.plan.folds, [], 0
        which = np.arange(len(folds)).repeat(2 + RANDOM_SUBSETS)
        results = self.evaluation.results(Jobs.of(joined(subsets), which, self.model_seed), on_work)
        for fold, own, guess in zip(folds, np.split(results, len(folds)), blind, strict=True):
            said = np.array(self.model.predicting.read(own, fold))
            lost = ~np.isfinite(said).all(axis=(1, 2))
            everything = np.arange(self.space.genes)
            if lost[1] and (cause := self.model.failure(fold, everything, self.model_seed)):
                raise JaxgaError(
                    f"The model failed on all columns, which the verdict needs. {cause}"
                )
            said[lost] = np.tile(guess[0], (said.shape[1] // guess.shape[1], 1))
            outputs.append(said)
            failed += int(lost.sum())
        return outputs, failed
