"""The steps of `evolve`: select, assess, permute, repeat on halves, and refit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga.assessment.columns import ColumnEvidence, column_evidence
from jaxga.assessment.held_out import HeldOut, assess_choices
from jaxga.assessment.judge import Judge
from jaxga.assessment.permutation import PermutationTest, permutation_test
from jaxga.assessment.plan import plan_splits
from jaxga.assessment.predictions import Predictions
from jaxga.assessment.stability import Stability, halves_of, stability_of, trimmed
from jaxga.core.constraints import Constraints, with_genes
from jaxga.core.examine import as_taken, examined, without_constants
from jaxga.core.judging import reshrunk
from jaxga.core.predictor import Predictor, refit
from jaxga.core.selection import Selection, in_waves
from jaxga.core.setup import Run, make_procedure
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.progress import OnWork, reporter
from jaxga.ranking.stand_ins import find_stand_ins
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.search.ladder import Choice
from jaxga.tables.dataset import Dataset


class Study:
    """Making one draws the splits. Each step then fills in what it finds."""

    def __init__(
        self, run: Run, given: Dataset, options: SearchOptions, assessment: AssessmentOptions
    ) -> None:
        self.run, self.given, self.assessment = run, given, assessment
        self.constraints = Constraints.of(given, options)
        assessed, keep = _is_assessed(run, given, assessment), self.constraints.keep
        dataset = with_genes(given, options)
        if not run.model.in_place:
            dataset = without_constants(dataset, keep, options.min_features or 1)
        dataset = examined(run, dataset, keep, splits=assessed or run.preset.examines)
        self.judging = run.judged_by(assessment.judge, options)
        self.dataset = as_taken(run, dataset)
        self.judged = self.dataset if self.judging is run else as_taken(self.judging, dataset)
        pairs = assessment.stability
        self.halves = halves_of(dataset, pairs, run.seed) if pairs else []
        self.judge = self._judge() if assessed else None
        self.selection = self._selection()
        self.procedure = self.selection.procedure
        self.held_out: HeldOut | None = None
        self.predictions: Predictions | None = None
        self.columns: list[ColumnEvidence] = []
        self.permutation: PermutationTest | None = None
        self.stability: Stability | None = None

    def _judge(self) -> Judge:
        judging, model = self.judging, self.judging.model
        plan = plan_splits(judging.resampler, model.metric, self.judged, self.assessment)
        return Judge(judging.evaluator, model, plan, int(model_seeds(judging.seed, "refit", 1)[0]))

    def _selection(self) -> Selection:
        """The search on all the rows, and then one for each outer fold."""
        run, dataset, plan = self.run, self.dataset, self.judge.plan if self.judge else None
        outer = list(zip(plan.splits, plan.folds, strict=True)) if plan else []
        searches = 1 + len(outer) + self.assessment.permutations + len(self.halves)
        procedure = make_procedure(run, dataset, self.constraints, searches)
        problems = [procedure.inner_folds(dataset, dataset.usable_rows)]
        for split, fold in outer:
            view = fold.view if self.judging is run else None
            problems.append(procedure.inner_folds(dataset, split.train, view))
        return Selection(procedure, problems, run.on_progress, history=[])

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
            self.held_out, self.predictions = assess_choices(
                self.judge,
                dataset,
                self.procedure.space,
                final,
                outer,
                stream(run.seed, "random subsets"),
                reporter(run.on_progress, "assessing"),
            )
        stand_ins, winners = find_stand_ins(dataset, final.chosen.genes), [c.chosen for c in outer]
        self.columns = column_evidence(dataset, stand_ins, self.judge, winners)

    def permute(self) -> None:
        procedure = replace(self.procedure, settles=False)

        def top_scores(tables: Sequence[Dataset], on_work: OnWork) -> list[float]:
            searches = in_waves(
                procedure, tables, lambda t: procedure.inner_folds(t, t.usable_rows), on_work
            )
            return [search.top_score for search in searches]

        if self.assessment.permutations:
            self.permutation = permutation_test(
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
            if procedure.space.costs is not None:
                # A half with no signal takes the cheapest genes, which is no vote for them.
                blind = [search.choice.reason == "no signal" for search in searches]
                ranked = [[] if no else own for no, own in zip(blind, ranked, strict=True)]
            # Without an adviser there is no elimination, so nothing says which genes are the best.
            chosen = trimmed(ranked, dataset.gene_count) if procedure.adviser else ranked
            self.stability = stability_of(dataset, chosen, procedure.space.forced)

    def refit(self) -> Predictor:
        """The judge, since the held-out scores are its own."""
        self.run.engine.expected.clear()  # A run that only replayed has no more use for them.
        model, resampler = self.judging.model, self.judging.resampler
        chosen = self.choices[0].chosen
        names = self.dataset.names_of(chosen.genes)
        return refit(model, resampler, self.judged, self.given, names, chosen.shrinkage)


def _is_assessed(run: Run, dataset: Dataset, assessment: AssessmentOptions) -> bool:
    if dataset.test_rows or assessment.outer_folds not in (None, 0) or assessment.holdout:
        return True
    return assessment.outer_folds is None and (run.preset.assess or assessment.judge is not None)
