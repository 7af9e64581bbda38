"""Search for a subset on every row, and measure the procedure on rows that it never saw."""

import math
from collections.abc import Sequence

import numpy as np

from jaxga.assessment.held_out import HeldOut, Judge
from jaxga.assessment.permutation import PermutationTest, permutation_test
from jaxga.assessment.plan import plan_splits
from jaxga.core.examine import examined
from jaxga.core.results import Evolution, ScoredSubset, positive_of, provenance
from jaxga.core.selection import Procedure, Selection
from jaxga.core.setup import Run, kept_names, make_procedure, with_genes
from jaxga.options import AssessmentOptions, SearchOptions, check
from jaxga.progress import OnWork, reporter
from jaxga.ranking.survey import Survey
from jaxga.search.archive import SCORED, Archive
from jaxga.search.search import Generation
from jaxga.stopwatch import timed
from jaxga.tables.dataset import Dataset


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the best that the search had found by then."""

    def __init__(self, result: Evolution) -> None:
        super().__init__(f"best so far: {', '.join(result.selected)}")
        self.result = result


def evolve(
    run: Run, dataset: Dataset, options: SearchOptions, assessment: AssessmentOptions
) -> Evolution:
    return evolve_and_table(run, dataset, options, assessment)[0]


def evolve_and_table(
    run: Run, dataset: Dataset, options: SearchOptions, assessment: AssessmentOptions
) -> tuple[Evolution, Dataset]:
    """With the dataset as the run used it."""
    check(assessment)
    keep, assessed = kept_names(dataset, options), _assessed(run, dataset, assessment)
    dataset = with_genes(dataset, options)
    dataset = examined(run, dataset, keep, splits=assessed or run.preset.examines)
    procedure, history = make_procedure(run, dataset, options, keep), list[Generation]()
    held_out: HeldOut | None = None
    permutation: PermutationTest | None = None
    judge, interrupted = None, False
    with timed("preparing") as seconds:
        problems = []
        if assessed:
            plan = plan_splits(run.resampler, run.model.metric, dataset, assessment)
            judge = Judge(run.evaluator, run.model, dataset, plan, procedure.space, run.seed)
            for split, fold in zip(plan.splits, plan.folds, strict=True):
                problems.append(procedure.inner_folds(dataset, split.train, fold.view))
        problems.insert(0, procedure.inner_folds(dataset, dataset.usable_rows))
        selection = Selection(procedure, problems, run.on_progress, history)
        try:
            selection.run()
            search, *outer = selection.searches
            if judge:
                held_out = judge.held_out(outer, reporter(run.on_progress, "assessing"))
            if assessment.permutations:
                permutation = permutation_test(
                    lambda tables, on_work: _search_scores(procedure, tables, on_work),
                    dataset,
                    search.score,
                    assessment.permutations,
                    run.seed,
                    reporter(run.on_progress, "permuting"),
                )
        except KeyboardInterrupt:
            if not selection.searches or selection.searches[0].best < 0:
                raise
            interrupted = True
    search, survey = selection.searches[0], next(iter(selection.surveys), None)
    archive, entries = search.archive, search.archive.entries(search.place)
    subsets = _scored(dataset, archive, entries)
    best_by_size = archive.best_by_size(entries[archive.status[entries] == SCORED])
    result = Evolution(
        features=list(dataset.names),
        rows=len(dataset.usable_rows),
        selected=dataset.names_of(search.genes),
        metric=run.model.metric.name,
        positive=positive_of(run, dataset),
        findings=list(dataset.findings),
        search_score=search.score,
        search="exhaustive" if procedure.strategy.exhaustive else "genetic",
        generations=len(history),
        subsets_evaluated=len(subsets),
        subsets_failed=sum(subset.status == "failed" for subset in subsets),
        folds_skipped=problems[0].skipped,
        search_rows=len(problems[0].rows),
        pair_coverage=survey.scouting.pair_coverage if survey and survey.scouting else None,
        held_out=held_out,
        permutation=permutation,
        best_by_size=_scored(dataset, archive, best_by_size),
        rankings=_rankings(dataset, survey),
        history=history,
        subsets=subsets,
        interrupted=interrupted,
        provenance=provenance(
            run, seconds, options, assessment, search_settings=procedure.strategy
        ),
    )
    if interrupted:
        raise Interrupted(result)
    return result, dataset


def _assessed(run: Run, dataset: Dataset, assessment: AssessmentOptions) -> bool:
    if dataset.test_rows or assessment.outer_folds not in (None, 0) or assessment.holdout:
        return True
    return assessment.outer_folds is None and run.preset.assess


def _search_scores(procedure: Procedure, tables: Sequence[Dataset], on_work: OnWork) -> list[float]:
    problems = [procedure.inner_folds(table, table.usable_rows) for table in tables]
    selection = Selection(
        procedure, problems, lambda news: on_work(news.share * (news.stage == "searching"))
    )
    selection.run()
    return [search.score for search in selection.searches]


def _scored(dataset: Dataset, archive: Archive, entries: np.ndarray) -> list[ScoredSubset]:
    described = []
    for entry in entries.tolist():
        score, status = float(archive.estimate[entry]), "scored"
        if score == -math.inf or archive.status[entry] != SCORED:
            score, status = math.nan, "failed" if score == -math.inf else "dropped"
        described.append(ScoredSubset(dataset.names_of(archive.genes(entry)), score, status))
    return described


def _rankings(dataset: Dataset, survey: Survey | None) -> dict[str, list[float]]:
    by_gene = {}
    if survey:
        by_gene["correlation"] = survey.correlation
        if survey.scouting:
            by_gene["scout"] = survey.scouting.score
    return {name: scores[dataset.gene_of_column].tolist() for name, scores in by_gene.items()}
