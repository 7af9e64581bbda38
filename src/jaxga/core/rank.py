"""Order the columns, and measure what dropping the weakest costs."""

from dataclasses import dataclass

import numpy as np

from jaxga.assessment.plan import plan_splits
from jaxga.core.preset import preset_named
from jaxga.core.results import Ablation, AblationStep, RankedFeature, Ranking, provenance
from jaxga.core.setup import Surroundings, open_bench
from jaxga.errors import JaxgaError
from jaxga.fitness.bench import Bench
from jaxga.fitness.fitness import OnWork
from jaxga.options import ModelOptions, RankOptions, SplitOptions, check
from jaxga.ranking.correlation import Basis, redundant_with, target_correlation
from jaxga.ranking.magnitude import MagnitudeModel
from jaxga.ranking.scouting import scout
from jaxga.resampling.folds import Job, make_folds, make_view
from jaxga.resampling.splits import Rows, Split
from jaxga.stopwatch import timed
from jaxga.subsets import subset_of
from jaxga.tables.dataset import Dataset


@dataclass
class _Order:
    score: np.ndarray
    twin: np.ndarray
    spread: np.ndarray | None = None
    pair_coverage: float | None = None

    @property
    def strongest_first(self) -> np.ndarray:
        return np.argsort(-np.abs(self.score), kind="stable")

    @property
    def kept(self) -> np.ndarray:
        return self.strongest_first[self.twin[self.strongest_first] < 0]


def rank(
    dataset: Dataset,
    model: ModelOptions,
    options: RankOptions,
    splits: SplitOptions | None = None,
    surroundings: Surroundings | None = None,
) -> Ranking:
    with open_bench(dataset, model, surroundings) as bench:
        return rank_on(bench, dataset, model, options, splits or SplitOptions())


def rank_on(
    bench: Bench, dataset: Dataset, model: ModelOptions, options: RankOptions, splits: SplitOptions
) -> Ranking:
    """`rank` on a bench that is already open, whose scores other runs may share."""
    check(options)
    check(splits)
    names, preset = dataset.names, preset_named(model.preset)
    if options.ablate >= len(names):
        raise JaxgaError(f"--ablate must leave a column: at most {len(names) - 1} here.")
    if options.ablate and splits.outer_folds == 0:
        raise JaxgaError("--ablate needs held-out rows, which --outer-folds 0 leaves out.")
    if not options.ablate and (splits.outer_folds or splits.holdout or dataset.test_rows):
        raise JaxgaError("--outer-folds, --holdout and --test only matter with --ablate.")
    depth = options.depth or preset.depth
    with timed("ranking") as seconds:
        order = _order(
            bench, dataset, dataset.usable_rows, options, depth, bench.reporter("ranking")
        )
        ablation = None
        if options.ablate:
            held_out = bool(
                preset.assess or splits.outer_folds or splits.holdout or dataset.test_rows
            )
            ablation = _ablate(bench, dataset, order, options, depth, splits if held_out else None)
    ranking = [
        RankedFeature(
            names[gene],
            float(order.score[gene]),
            None if order.spread is None else float(order.spread[gene]),
            None if order.twin[gene] < 0 else names[order.twin[gene]],
        )
        for gene in order.strongest_first.tolist()
    ]
    origin = provenance(bench, seconds, model, options, splits)
    rows = len(dataset.usable_rows)
    return Ranking(options.method, rows, ranking, order.pair_coverage, ablation, origin)


def _order(
    bench: Bench, dataset: Dataset, rows: Rows, options: RankOptions, depth: str, on_work: OnWork
) -> _Order:
    no_twins = np.full(dataset.gene_count, -1)
    if options.method == "correlation" or options.redundant:
        basis = Basis.of(dataset, rows)
    if options.method == "correlation":
        order = _Order(target_correlation(dataset, rows, basis), no_twins)
    elif options.method == "scout":
        scouting = scout(bench, *bench.sample(dataset, rows), on_work)
        order = _Order(scouting.score, no_twins, pair_coverage=scouting.pair_coverage)
    else:
        magnitudes = _magnitudes(bench, dataset, rows, options.networks, depth, on_work)
        order = _Order(magnitudes.mean(axis=0), no_twins, magnitudes.std(axis=0))
    if options.redundant:
        order.twin = redundant_with(basis, order.strongest_first, options.redundant)
    return order


def _magnitudes(
    bench: Bench, dataset: Dataset, rows: Rows, networks: int, depth: str, on_work: OnWork
) -> np.ndarray:
    """One row for each network that trained, all on the same rows from different seeds."""
    dataset, rows = bench.sample(dataset, rows)
    view = make_view(dataset, rows, scale=bench.scale)
    (fold,) = make_folds(dataset, view, [Split(rows, rows[:0])])
    everything = subset_of(range(dataset.gene_count))
    jobs = [Job(everything, fold, bench.seed + run) for run in range(networks)]
    runs = np.array(bench.fitness.vectors(MagnitudeModel(bench.trainer, depth), jobs, on_work))
    runs = runs[np.isfinite(runs).all(axis=1)]
    if not len(runs):
        raise JaxgaError("Every network diverged. Lower the learning rate, or scale the columns.")
    return runs


def _ablate(
    bench: Bench,
    dataset: Dataset,
    order: _Order,
    options: RankOptions,
    depth: str,
    splits: SplitOptions | None,
) -> Ablation:
    """Without `splits`, as in the paper: the ranking on all rows, scored on the search's folds."""
    if splits is None:
        trials = bench.trials(dataset, dataset.usable_rows)
        folds, description = trials.folds[: trials.regular], "the paper's split"
        orders = [order] * len(folds)
    else:
        plan = plan_splits(bench, dataset, splits, resample=False)
        folds, description = plan.folds, plan.description
        orders = [
            _order(
                bench, dataset, split.train, options, depth, bench.reporter("folds", i, len(folds))
            )
            for i, split in enumerate(plan.splits)
        ]
    counts = range(min(options.ablate + 1, *(len(each.kept) for each in [order, *orders])))
    jobs = [
        Job(subset_of(each.kept[: len(each.kept) - count]), fold, bench.seed)
        for each, fold in zip(orders, folds, strict=True)
        for count in counts
    ]
    scores = bench.fitness.scores(bench.model, jobs, bench.reporter("ablating"))
    weakest = [dataset.names[gene] for gene in order.kept[::-1].tolist()]
    means = scores.reshape(len(folds), -1).mean(axis=0).tolist()
    steps = [AblationStep(weakest[:count], means[count]) for count in counts]
    return Ablation(bench.model.metric.name, splits is not None, description, steps)
