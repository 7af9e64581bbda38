"""Search for a subset on every row, and measure the procedure on rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from jaxga.assessment.columns import column_evidence
from jaxga.assessment.held_out import assess_choices
from jaxga.assessment.judge import Judge
from jaxga.assessment.permutation import permutation_test
from jaxga.assessment.plan import plan_splits
from jaxga.assessment.stability import halves_of, stability_of, trimmed
from jaxga.core.constraints import Constraints, with_genes
from jaxga.core.describe import described
from jaxga.core.examine import as_taken, examined, without_constants
from jaxga.core.judging import reshrunk
from jaxga.core.predictor import Predictor, refit
from jaxga.core.results import Evolution, provenance
from jaxga.core.selection import Selection, in_waves
from jaxga.core.setup import Run, make_procedure
from jaxga.options import AssessmentOptions, SearchOptions, check
from jaxga.progress import OnWork, reporter
from jaxga.ranking.stand_ins import find_stand_ins
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.search.ladder import Choice
from jaxga.stopwatch import timed
from jaxga.tables.dataset import Dataset


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the best that the search had found by then."""

    def __init__(self, result: Evolution) -> None:
        super().__init__(f"best so far: {', '.join(result.selected)}")
        self.result = result


def evolve(
    run: Run,
    dataset: Dataset,
    options: SearchOptions,
    assessment: AssessmentOptions,
    *,
    refitted: bool = False,
) -> Evolution:
    """With `refitted`, the result holds a model of the selected columns, fitted on every row."""
    check(assessment)
    with timed("preparing") as seconds:
        study = _Study(run, dataset, options, assessment)
        try:
            study.select()
            study.assess()
            study.permute()
            study.repeat_on_halves()
            if refitted:
                study.found["predictor"] = study.refit()
        except KeyboardInterrupt:
            if not study.selection.searches or study.selection.searches[0].best < 0:
                raise
            study.found["interrupted"] = True
    origin = provenance(run, seconds, options, assessment, search_settings=study.procedure.strategy)
    origin.settings["keep"] = list(study.keep) or None
    result = replace(described(study.selection, origin), **study.found)
    if result.interrupted:
        raise Interrupted(result)
    return result


@dataclass
class _Study:
    """The steps of a run. Each adds fields of the result to `found`."""

    run: Run
    given: Dataset
    options: SearchOptions
    assessment: AssessmentOptions
    found: dict = field(default_factory=dict)

    def __post_init__(self) -> None:
        run, assessment, constraints = (
            self.run,
            self.assessment,
            Constraints.of(self.given, self.options),
        )
        assessed = _is_assessed(run, self.given, assessment)
        dataset = with_genes(self.given, self.options)
        if not run.model.in_place:
            dataset = without_constants(dataset, constraints.keep, self.options.min_features or 1)
        dataset = examined(run, dataset, constraints.keep, splits=assessed or run.preset.examines)
        self.dataset = self.judged = as_taken(run, dataset)
        self.judging = run.judged_by(assessment.judge, self.options)
        if self.judging is not run:
            self.judged = as_taken(self.judging, dataset)
        self.keep, plan, pairs = constraints.keep, None, assessment.stability
        self.halves = halves_of(self.dataset, pairs, run.seed) if pairs else []
        if assessed:
            plan = plan_splits(self.judging.resampler, run.model.metric, self.judged, assessment)
        others = (
            (len(plan.splits) if plan else 0) + assessment.permutations + 2 * assessment.stability
        )
        self.procedure = make_procedure(run, self.dataset, constraints, 1 + others)
        self.judge, problems = None, [self.procedure.inner_folds(self.dataset, dataset.usable_rows)]
        if plan:
            seed = int(model_seeds(run.seed, "refit", 1)[0])
            self.judge = Judge(run.evaluator, self.judging.model, plan, seed)
            for split, fold in zip(plan.splits, plan.folds, strict=True):
                view = fold.view if self.judging is run else None
                problems.append(self.procedure.inner_folds(self.dataset, split.train, view))
        self.selection = Selection(self.procedure, problems, run.on_progress, history=[])

    def select(self) -> None:
        self.selection.run()
        self.choices: Sequence[Choice] = [search.choice for search in self.selection.searches]
        judging, problems = self.judging, self.selection.problems
        if judging is not self.run and judging.model.shrinks:
            procedure = replace(self.procedure, model=judging.model, resampler=judging.resampler)
            problems = [
                procedure.inner_folds(problem.dataset, problem.rows) for problem in problems
            ]
            self.choices = reshrunk(
                judging.evaluator, judging.model, problems, self.choices, judging.seed
            )

    def assess(self) -> None:
        run, dataset, (final, *outer) = self.run, self.dataset, self.choices
        if self.judge:
            self.found["held_out"], self.found["predictions"] = assess_choices(
                self.judge,
                dataset,
                self.procedure.space,
                final,
                outer,
                stream(run.seed, "random subsets"),
                reporter(run.on_progress, "assessing"),
            )
        stand_ins, winners = find_stand_ins(dataset, final.chosen.genes), [c.chosen for c in outer]
        self.found["columns"] = column_evidence(dataset, stand_ins, self.judge, winners)

    def permute(self) -> None:
        procedure = replace(self.procedure, settles=False)

        def top_scores(tables: Sequence[Dataset], on_work: OnWork) -> list[float]:
            searches = in_waves(
                procedure, tables, lambda t: procedure.inner_folds(t, t.usable_rows), on_work
            )
            return [search.top_score for search in searches]

        if self.assessment.permutations:
            self.found["permutation"] = permutation_test(
                top_scores,
                self.dataset,
                self.selection.searches[0].top_score,
                self.assessment.permutations,
                self.run.seed,
                reporter(self.run.on_progress, "permuting"),
            )

    def repeat_on_halves(self) -> None:
        if self.halves:
            run, dataset, procedure = self.run, self.dataset, self.procedure
            searches = in_waves(
                procedure,
                self.halves,
                lambda rows: procedure.inner_folds(dataset, rows),
                reporter(run.on_progress, "repeating on halves"),
            )
            ranked = [s.hints.path[np.isin(s.hints.path, s.genes)].tolist() for s in searches]
            chosen = trimmed(ranked, dataset.gene_count)
            self.found["stability"] = stability_of(dataset, chosen, procedure.space.forced)

    def refit(self) -> Predictor:
        """The judge, since the held-out scores are its own."""
        model, resampler, chosen = (
            self.judging.model,
            self.judging.resampler,
            self.choices[0].chosen,
        )
        names = self.dataset.names_of(chosen.genes)
        return refit(model, resampler, self.judged, self.given, names, chosen.shrinkage)


def _is_assessed(run: Run, dataset: Dataset, assessment: AssessmentOptions) -> bool:
    if dataset.test_rows or assessment.outer_folds not in (None, 0) or assessment.holdout:
        return True
    return assessment.outer_folds is None and (run.preset.assess or assessment.judge is not None)
