"""The winner of each outer fold's search, refitted and tested beside three baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.assessment.plan import Plan
from jaxga.assessment.verdict import interval, margin_of, verdict
from jaxga.engine.jobs import Jobs
from jaxga.progress import OnWork
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.scoring.chance import no_column_scores
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.metrics import Metric
from jaxga.search.search import Search
from jaxga.search.space import Space
from jaxga.subsets import from_masks, joined, subsets_of, whole
from jaxga.tables.dataset import Dataset

RANDOM_SUBSETS = 5


@dataclass(frozen=True)
class FoldResult:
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
        self.metric, self.dataset, self.plan = model.metric, dataset, plan
        self.space, self.seed = space, seed
        self.evaluation = evaluator.on(model, plan.folds, len(plan.folds) * (2 + RANDOM_SUBSETS))
        self.evaluation.runner.expect([len(plan.folds[0].view.encoder.column)])

    def held_out(self, searches: Sequence[Search], on_work: OnWork) -> HeldOut:
        """`searches` have finished, one on the training rows of each split of the plan."""
        space, rng, parts = self.space, stream(self.seed, "random subsets"), []
        for search in searches:
            sizes = np.full(RANDOM_SUBSETS, len(search.genes))
            random = from_masks(space.draw(sizes, np.ones(space.genes), rng))
            parts += [subsets_of([search.genes]), whole(space.genes), random]
        fold = np.arange(len(searches)).repeat(2 + RANDOM_SUBSETS)
        jobs = Jobs.of(joined(parts), fold, model_seeds(self.seed, "refit", 1))
        scores = self.evaluation.results(jobs, on_work).reshape(
            len(searches), 2 + RANDOM_SUBSETS, -1
        )
        return _summed_up(scores, self.metric, self.dataset, self.plan, searches)


def _summed_up(
    scores: np.ndarray, metric: Metric, dataset: Dataset, plan: Plan, searches: Sequence[Search]
) -> HeldOut:
    """`scores` are by fold; by winner, all columns and random subset; and by resample."""
    chance = no_column_scores(metric, plan.folds)
    # A model that failed has learnt nothing, and scores as one with no columns does.
    failed = ~np.isfinite(scores[:, :, 0])
    scores = np.where(failed[:, :, None], chance[:, None], scores)
    selected, every = scores[:, 0], scores[:, 1]
    ratio = float(np.mean([len(split.test) / len(split.train) for split in plan.splits]))
    units = int(plan.folds[0].test.units.max()) + 1
    gain, subset_signal, all_signal = (
        interval(difference, ratio, units)
        for difference in (selected - every, selected - chance, every - chance)
    )
    table = np.stack([selected[:, 0], every[:, 0], chance[:, 0], scores[:, 2:, 0].mean(axis=1)], 1)
    means = table.mean(axis=0).tolist()
    margin = margin_of(metric, means[2])
    names = [dataset.names_of(search.genes) for search in searches]
    counts = Counter(name for chosen in names for name in chosen)
    return HeldOut(
        selected=means[0],
        all_features=means[1],
        no_features=means[2],
        random_subsets=means[3],
        gain=gain.mean,
        gain_low=gain.low,
        gain_high=gain.high,
        margin=margin,
        verdict=verdict(gain, subset_signal, all_signal, margin),
        splits=plan.description,
        frequency={name: count / len(searches) for name, count in counts.most_common()},
        folds=[
            FoldResult(chosen, search.score, *row)
            for chosen, search, row in zip(names, searches, table.tolist(), strict=True)
        ],
        failed_fits=int(failed.sum()),
    )
