"""Order the columns, and measure what dropping the weakest costs."""

from dataclasses import dataclass

import numpy as np

from jaxga.assessment.plan import plan_splits
from jaxga.checks import check
from jaxga.core.constraints import Constraints
from jaxga.core.examine import as_taken, examined
from jaxga.core.paths import eliminate, screen
from jaxga.core.results import (
    Ablation,
    AblationStep,
    RankedFeature,
    Ranking,
    positive_of,
    provenance,
)
from jaxga.core.setup import Run, make_procedure
from jaxga.engine.jobs import Jobs
from jaxga.engine.runner import CompiledModel
from jaxga.errors import JaxgaError
from jaxga.options import ModelOptions, RankOptions, SearchOptions, SplitOptions, as_options
from jaxga.progress import OnWork, ignore, reporter
from jaxga.ranking.correlation import Basis, redundant_with, target_correlation
from jaxga.ranking.magnitude import Magnitudes, feature_magnitudes
from jaxga.resampling.folds import training_fold
from jaxga.resampling.seeds import model_seeds
from jaxga.resampling.splits import Rows
from jaxga.scoring.pooling import pooled, usable_folds
from jaxga.stopwatch import timed
from jaxga.subsets import subsets_of, whole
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
    run: Run, dataset: Dataset, model: ModelOptions, options: RankOptions, splits: SplitOptions
) -> Ranking:
    check(options)
    check(splits)
    has_folds = bool(options.ablate) or options.method == "elimination"
    dataset = examined(run, dataset, splits=has_folds and run.preset.examines)
    dataset = as_taken(run, dataset)
    names, preset = dataset.names, run.preset
    if options.ablate >= len(names):
        raise JaxgaError(f"--ablate must leave a column: at most {len(names) - 1} here.")
    if options.ablate and splits.outer_folds == 0:
        raise JaxgaError("--ablate needs held-out rows, which --outer-folds 0 leaves out.")
    if not options.ablate and (splits.outer_folds or splits.holdout or dataset.test_rows):
        raise JaxgaError("--outer-folds, --holdout and --test only matter with --ablate.")
    with timed("ranking") as seconds:
        order = _order(
            run, dataset, dataset.usable_rows, model, options, reporter(run.on_progress, "ranking")
        )
        ablation = None
        if options.ablate:
            held_out = bool(
                preset.assess or splits.outer_folds or splits.holdout or dataset.test_rows
            )
            ablation = _ablate(run, dataset, order, model, options, splits if held_out else None)
    ranking = [
        RankedFeature(
            names[feature],
            float(order.score[feature]),
            None if order.spread is None else float(order.spread[feature]),
            None if order.twin[feature] < 0 else names[order.twin[feature]],
        )
        for feature in order.strongest_first.tolist()
    ]
    origin = provenance(run, seconds, model, options, splits)
    rows = len(dataset.usable_rows)
    return Ranking(
        options.method, rows, ranking, order.pair_coverage, ablation, origin, list(dataset.findings)
    )


def _order(
    run: Run,
    dataset: Dataset,
    rows: Rows,
    model: ModelOptions,
    options: RankOptions,
    on_work: OnWork,
) -> _Order:
    no_twins = np.full(dataset.feature_count, -1)
    if options.method == "correlation" or options.redundant:
        basis = Basis.of(dataset, rows)
    if options.method == "correlation":
        order = _Order(target_correlation(dataset, rows, basis), no_twins)
    elif options.method == "scout":
        (scouting,) = run.scouts(dataset, 1, options.pair_coverage).scout(
            [training_fold(*run.resampler.sample(dataset, rows))], on_work
        )
        order = _Order(scouting.score, no_twins, pair_coverage=scouting.pair_coverage)
    elif options.method == "elimination":
        order = _Order(_share_outlasted(run, dataset, rows, model), no_twins)
    else:
        depth = options.depth or run.preset.depth
        magnitudes = _magnitudes(run, dataset, rows, options.networks, depth, on_work)
        order = _Order(magnitudes.mean(axis=0), no_twins, magnitudes.std(axis=0))
    if options.redundant:
        order.twin = redundant_with(basis, order.strongest_first, options.redundant)
    return order


def _share_outlasted(run: Run, dataset: Dataset, rows: Rows, model: ModelOptions) -> np.ndarray:
    """For each feature, the share of them that the elimination drops no later than it."""
    procedure = make_procedure(run, dataset, Constraints(as_options(SearchOptions, model)))
    problems = [procedure.inner_folds(dataset, rows)]
    tasks, validator = screen(problems, procedure), procedure.validator(problems)
    (path,) = eliminate(tasks, procedure, validator, ignore)
    return 1 - np.argsort(path.order) / len(path.order)


def _magnitudes(
    run: Run, dataset: Dataset, rows: Rows, networks: int, depth: str, on_work: OnWork
) -> np.ndarray:
    """One row for each network that trained, all on the same rows from different seeds."""
    fold = training_fold(*run.resampler.sample(dataset, rows), scale=run.resampler.scale)
    jobs = Jobs.of(whole(dataset.feature_count), 0, model_seeds(run.seed, "magnitude", networks))
    evaluation = run.evaluator.on(
        CompiledModel(run.engine, run.networks, Magnitudes(depth)), [fold], networks
    )
    runs = feature_magnitudes(evaluation.results(jobs, on_work), jobs.subsets, fold.view.encoder)
    runs = runs[np.isfinite(runs).all(axis=1)]
    if not len(runs):
        raise JaxgaError("Every network diverged. Lower the learning rate, or scale the columns.")
    return runs


def _ablate(
    run: Run,
    dataset: Dataset,
    order: _Order,
    model: ModelOptions,
    options: RankOptions,
    splits: SplitOptions | None,
) -> Ablation:
    """Without `splits`, as in the paper: the ranking on all rows, scored on the search's folds."""
    if splits is None:
        inner = usable_folds(run.model.metric, run.resampler.inner(dataset, dataset.usable_rows))
        folds, description = inner.search, "the paper's split"
        rounds = [[index] for index in range(len(folds))]
        seeds = model_seeds(run.seed, "inner", len(folds))
        orders = [order] * len(folds)
    else:
        plan = plan_splits(run.resampler, run.model.metric, dataset, splits)
        folds, description = plan.folds, plan.description
        rounds = plan.repeats if plan.pooled else [[index] for index in range(len(folds))]
        seeds = model_seeds(run.seed, "refit", 1).repeat(len(folds))
        orders = [
            _order(
                run,
                dataset,
                split.train,
                model,
                options,
                reporter(run.on_progress, "folds", i, len(folds)),
            )
            for i, split in enumerate(plan.splits)
        ]
    counts = range(min(options.ablate + 1, *(len(each.kept) for each in [order, *orders])))
    subsets = subsets_of(each.kept[: len(each.kept) - count] for each in orders for count in counts)
    jobs = Jobs.of(subsets, np.arange(len(folds)).repeat(len(counts)), seeds.repeat(len(counts)))
    evaluation = run.evaluator.on(run.model.predicting, folds, len(jobs))
    results = np.split(evaluation.results(jobs, reporter(run.on_progress, "ablating")), len(folds))
    outputs = [run.model.predicting.read(*pair) for pair in zip(results, folds, strict=True)]
    scores = [
        run.model.metric.on_fold(
            np.concatenate([outputs[index] for index in members], axis=-1),
            pooled([folds[index] for index in members]) if members[1:] else folds[members[0]],
        )
        for members in rounds
    ]
    weakest = [dataset.names[feature] for feature in order.kept[::-1].tolist()]
    means = np.mean(scores, axis=0).tolist()
    steps = [AblationStep(weakest[:count], means[count]) for count in counts]
    return Ablation(
        run.model.metric.name,
        splits is not None,
        description,
        steps,
        positive_of(run.model.metric, dataset),
    )
