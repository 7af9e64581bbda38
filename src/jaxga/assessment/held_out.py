"""The winner of each outer fold's search, refitted and tested beside three baselines."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.assessment.plan import Plan
from jaxga.assessment.verdict import interval, margin_of, verdict
from jaxga.fitness.chance import no_column_scores
from jaxga.resampling.folds import Job
from jaxga.search.driver import Searcher, Task
from jaxga.search.settings import Hints
from jaxga.subsets import Subset, from_masks, size_of, subset_of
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


def judge(searcher: Searcher, dataset: Dataset, plan: Plan, tasks: Sequence[Task]) -> HeldOut:
    """`tasks` are the finished searches, one on the training rows of each split of the plan."""
    bench, space = searcher.bench, searcher.space
    rng, everything = bench.rng("random subsets"), subset_of(range(space.genes))
    winners: list[Subset] = [task.search.result for task in tasks]
    jobs = []
    for winner, fold in zip(winners, plan.folds, strict=True):
        sizes = np.full(RANDOM_SUBSETS, size_of(winner))
        random = from_masks(space.draw(sizes, Hints.none(space.genes).odds, rng))
        jobs += [Job(subset, fold, bench.seed) for subset in (winner, everything, *random)]
    vectors = bench.fitness.vectors(bench.model, jobs, bench.reporter("assessing"))
    scores = np.array(vectors).reshape(len(tasks), 2 + RANDOM_SUBSETS, -1)
    chance = no_column_scores(bench.model.metric, plan.folds)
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
    margin = margin_of(bench.model.metric.name, means[2])
    names = [dataset.names_of(winner) for winner in winners]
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
        frequency={name: count / len(tasks) for name, count in counts.most_common()},
        folds=[
            FoldResult(chosen, task.search.score, *row)
            for chosen, task, row in zip(names, tasks, table.tolist(), strict=True)
        ],
        failed_fits=int(failed.sum()),
    )
