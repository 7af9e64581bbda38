"""Search for a subset on every row, and measure the procedure on rows that it never saw."""

import math

from jaxga.assessment.held_out import HeldOut, judge
from jaxga.assessment.permutation import PermutationTest, permutation_test
from jaxga.assessment.plan import plan_splits
from jaxga.core.preset import preset_named
from jaxga.core.results import Evolution, ScoredSubset, provenance
from jaxga.core.setup import Surroundings, make_searcher, open_bench, with_genes
from jaxga.fitness.bench import Bench
from jaxga.options import AssessmentOptions, SearchOptions, check
from jaxga.search.driver import Task
from jaxga.stopwatch import timed
from jaxga.subsets import Subset
from jaxga.tables.dataset import Dataset


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the best that the search had found by then."""

    def __init__(self, result: Evolution) -> None:
        super().__init__(f"best so far: {', '.join(result.selected)}")
        self.result = result


def evolve(
    dataset: Dataset,
    options: SearchOptions,
    assessment: AssessmentOptions,
    surroundings: Surroundings | None = None,
) -> Evolution:
    with open_bench(dataset, options, surroundings) as bench:
        return evolve_on(bench, dataset, options, assessment)


def evolve_on(
    bench: Bench, dataset: Dataset, options: SearchOptions, assessment: AssessmentOptions
) -> Evolution:
    """`evolve` on a bench that is already open, whose scores other runs may share."""
    check(assessment)
    dataset = with_genes(dataset, options)
    searcher = make_searcher(bench, dataset, options)
    held_out: HeldOut | None = None
    permutation: PermutationTest | None = None
    tasks: list[Task] = []
    interrupted = False
    with timed("preparing") as seconds:
        plan = (
            plan_splits(bench, dataset, assessment)
            if _assessed(dataset, options, assessment)
            else None
        )
        row_sets = [dataset.usable_rows, *(split.train for split in (plan.splits if plan else ()))]
        try:
            for index, rows in enumerate(row_sets):
                on_work = bench.reporter("scouting", index, len(row_sets))
                tasks.append(searcher.prepare(dataset, rows, on_work, repeat=index > 0))
            searcher.run(tasks)
            if plan:
                held_out = judge(searcher, dataset, plan, tasks[1:])
            if assessment.permutations:
                observed = tasks[0].search.score
                permutation = permutation_test(searcher, dataset, observed, assessment.permutations)
        except KeyboardInterrupt:
            if not tasks or tasks[0].search.best is None:
                raise
            interrupted = True
    task = tasks[0]
    search, ledger = task.search, task.search.ledger
    subsets = [_scored(dataset, task, subset) for subset in ledger.estimate]
    scouting = task.survey.scouting if task.survey else None
    result = Evolution(
        features=list(dataset.names),
        rows=len(dataset.usable_rows),
        selected=dataset.names_of(search.result),
        metric=bench.model.metric.name,
        search_score=search.score,
        search="exhaustive" if searcher.settings.exhaustive else "genetic",
        generations=len(search.history),
        subsets_evaluated=len(subsets),
        subsets_failed=sum(subset.status == "failed" for subset in subsets),
        folds_skipped=task.trials.skipped,
        search_rows=len(task.trials.rows),
        pair_coverage=scouting.pair_coverage if scouting else None,
        held_out=held_out,
        permutation=permutation,
        best_by_size=[_scored(dataset, task, s) for s in ledger.best_by_size(ledger.by_fold)],
        rankings=_rankings(dataset, task),
        history=search.history,
        subsets=subsets,
        interrupted=interrupted,
        provenance=provenance(
            bench, seconds, options, assessment, search_settings=searcher.settings
        ),
    )
    if interrupted:
        raise Interrupted(result)
    return result


def _assessed(dataset: Dataset, options: SearchOptions, assessment: AssessmentOptions) -> bool:
    if dataset.test_rows or assessment.outer_folds or assessment.holdout:
        return True
    return assessment.outer_folds is None and preset_named(options.preset).assess


def _scored(dataset: Dataset, task: Task, subset: Subset) -> ScoredSubset:
    ledger = task.search.ledger
    score = ledger.estimate[subset]
    status = "failed" if score == -math.inf else "scored" if subset in ledger.by_fold else "dropped"
    return ScoredSubset(dataset.names_of(subset), score if status == "scored" else math.nan, status)


def _rankings(dataset: Dataset, task: Task) -> dict[str, list[float]]:
    by_gene = {}
    if task.survey:
        by_gene["correlation"] = task.survey.correlation
        if task.survey.scouting:
            by_gene["scout"] = task.survey.scouting.score
    return {name: scores[dataset.gene_of_column].tolist() for name, scores in by_gene.items()}
