"""The steps of `evolve`: select, assess, permute, repeat on halves, and refit."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxga.assessment.columns import ColumnEvidence, column_evidence, stand_ins_of
from jaxga.assessment.held_out import HeldOut, OtherSplits, assess_choices
from jaxga.assessment.judge import Judge, Pick, Picks
from jaxga.assessment.permutation import PermutationTest, permutation_test
from jaxga.assessment.plan import plan_splits
from jaxga.assessment.predictions import Predictions
from jaxga.assessment.stability import Stability, halves_of, stability_of, trimmed
from jaxga.core.baselines import Baselines
from jaxga.core.constraints import Constraints, with_features
from jaxga.core.effects import Effects, effects_of
from jaxga.core.examine import as_taken, examined, without_constants
from jaxga.core.predictor import Predictor
from jaxga.core.procedure import Monitor, Procedure
from jaxga.core.refitting import refit
from jaxga.core.results import FinalModel
from jaxga.core.selection import Selection, in_waves, select, top_scores
from jaxga.core.setup import Run, make_procedure
from jaxga.core.training import Training, training_of
from jaxga.core.tuning import tune
from jaxga.errors import JaxgaError
from jaxga.options import AssessmentOptions, SearchOptions, SplitOptions
from jaxga.progress import OnWork, ignore, reporter
from jaxga.ranking.stand_ins import likely_stand_ins
from jaxga.resampling.resampler import InnerFolds
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.tables.dataset import PLAIN, Dataset


class Study:
    """Making one draws the splits. Each step then fills in what it finds."""

    def __init__(
        self,
        run: Run,
        given: Dataset,
        options: SearchOptions,
        assessment: AssessmentOptions,
        with_dropped: Dataset,
    ) -> None:
        self.run, self.given, self.assessment = run, given, assessment
        self.constraints = Constraints.of(given, options)
        assessed, keep = _is_assessed(run, given, assessment), self.constraints.keep
        self.baselines = Baselines.of(with_dropped, keep, assessment.baselines)
        dataset = with_features(given, options)
        if not run.model.in_place:
            dataset = without_constants(dataset, keep, options.min_features or 1)
        dataset = examined(run, dataset, keep, splits=assessed or run.preset.examines)
        self.judging = run.judged_by(assessment.judge, options)
        self.dataset = as_taken(run, dataset)
        self.judged = self.dataset if self.judging is run else as_taken(self.judging, dataset)
        pairs = assessment.stability
        self.halves = halves_of(dataset, pairs, run.seed) if pairs else []
        self.judge = self._judge(self.judged, assessment) if assessed else None
        outer = len(self.judge.plan.splits) if self.judge else 0
        searches = 1 + outer + assessment.permutations + len(self.halves)
        self.procedure = make_procedure(run, self.dataset, self.constraints, searches)
        self.problems = self._problems()
        self.monitor = Monitor(run.on_progress, first_is_users=True)
        self.selections: list[Selection] = []
        self.final: Pick | None = None
        """The model of the selected columns, once it has been tuned."""
        self.held_out: HeldOut | None = None
        self.predictions: Predictions | None = None
        self.columns: list[ColumnEvidence] = []
        self.permutation: PermutationTest | None = None
        self.stability: Stability | None = None

    def _judge(self, dataset: Dataset, splits: SplitOptions) -> Judge:
        judging = self.judging
        plan = plan_splits(judging.resampler, judging.model.metric, dataset, splits)
        seed = int(model_seeds(judging.seed, "refit", 1)[0])
        return Judge(judging.evaluator, judging.candidates, plan, seed)

    def _problems(self) -> list[InnerFolds]:
        """All the rows, and then each outer fold's training rows."""
        procedure, dataset = self.procedure, self.dataset
        problems = [procedure.inner_folds(dataset, dataset.usable_rows)]
        if self.judge:
            for split, fold in zip(self.judge.plan.splits, self.judge.plan.folds, strict=True):
                view = fold.view if self.judging is self.run else None
                problems.append(procedure.inner_folds(dataset, split.train, view))
        return problems

    def select(self) -> None:
        self.selections = select(self.problems, self.procedure, self.monitor)

    def assess(self) -> None:
        run, dataset, choice = self.run, self.dataset, self.selections[0].choice
        outer: list[Picks] = []
        if self.judge:
            final, *outer = self._tuned()
            self.final = final.chosen
            self.held_out, self.predictions = assess_choices(
                self.judge,
                dataset,
                self.procedure.space,
                final,
                outer,
                self.baselines.tested(self.judging, self._for_judge, self.judged, self.judge),
                stream(run.seed, "random subsets"),
                reporter(run.on_progress, "assessing"),
            )
            self.held_out = self._with_second_score(self.held_out, outer[0].whole)
        stand_ins = stand_ins_of(likely_stand_ins(dataset, choice.chosen), self.judge, self.final)
        self.columns = column_evidence(dataset, stand_ins, self.judge, [c.chosen for c in outer])

    def _with_second_score(self, held_out: HeldOut, whole: Pick) -> HeldOut:
        """Beside a cautious headline, that of plain folds. Beside theirs, any that is lower."""
        if (other := self.judged.other_splits) is None or self.judged.test_rows:
            return held_out
        try:
            split_so = replace(self.judged, groups=other.groups, order=other.order)
            judge = self._judge(split_so, SplitOptions())
        except JaxgaError:  # A grouping that cannot be split gives way.
            return held_out
        # The decay that suits the headline's splits may be far too strong for these.
        models = [whole, Pick(whole.features)]
        tested = judge.test([models] * len(judge.plan.folds), spread=False)
        second = OtherSplits(other.by, max(series.mean for series in tested.series))
        lower = second.all_features < held_out.all_features and held_out.differs_from(second)
        return replace(held_out, other_splits=second) if lower or other.by == PLAIN else held_out

    @property
    def _for_judge(self) -> Procedure:
        return replace(self.procedure, model=self.judging.model, resampler=self.judging.resampler)

    def _tuned(self) -> list[Picks]:
        """For the judge, since the held-out scores and the saved model are its own."""
        judging, problems = self.judging, self.problems
        if judging is not self.run and judging.is_tuned:
            problems = [self._for_judge.inner_folds(each.dataset, each.rows) for each in problems]
        space, assessed = self.procedure.space, self.judge is not None
        return tune(judging, problems, self.selections, space, everything=assessed)

    def permute(self) -> None:
        procedure = self.procedure

        def scores_of(tables: Sequence[Dataset], on_work: OnWork) -> list[float]:
            return in_waves(
                top_scores,
                procedure,
                tables,
                lambda table: procedure.inner_folds(table, table.usable_rows),
                on_work,
            )

        if self.assessment.permutations:
            self.permutation = permutation_test(
                scores_of,
                self.dataset,
                scores_of([self.dataset], ignore)[0],
                self.assessment.permutations,
                self.run.seed,
                reporter(self.run.on_progress, "permuting"),
            )

    def repeat_on_halves(self) -> None:
        if not self.halves:
            return
        dataset, procedure = self.dataset, self.procedure
        selections = in_waves(
            select,
            procedure,
            self.halves,
            lambda rows: procedure.inner_folds(dataset, rows),
            reporter(self.run.on_progress, "repeating on halves"),
        )
        chosen: list[Sequence[int]] = []
        for choice in (selection.choice for selection in selections):
            # A half with no signal takes the cheapest features, which is no vote for them.
            votes = choice.reason != "no signal" or procedure.space.costs is None
            chosen.append(choice.order[np.isin(choice.order, choice.chosen) & votes].tolist())
        if procedure.strategy.eliminates:  # Otherwise nothing says which features are the best.
            chosen = trimmed(chosen, dataset.feature_count)
        self.stability = stability_of(dataset, chosen, procedure.space.forced)

    @property
    def final_model(self) -> FinalModel | None:
        if self.final is None:
            return None
        return FinalModel.of(self.final.blend, self.judging.candidates, self.dataset.classes)

    def refit(self) -> Predictor:
        self.run.engine.expected.clear()  # A run that only replayed has no more use for them.
        judging = self.judging
        self.final = self.final or self._tuned()[0].chosen
        names = self.dataset.names_of(self.final.features)
        return refit(judging, self.judged, self.given, names, self.final.blend)

    def explain(self, predictor: Predictor) -> Effects | None:
        """The most useful columns come first, since only so many are looked at."""
        choice, dataset = self.selections[0].choice, self.dataset
        place = np.argsort(choice.order)
        features = sorted(choice.chosen, key=place.__getitem__)
        names = [name for feature in features for name in dataset.names_of([feature])]
        try:
            return effects_of(predictor, self.judged, names, stream(self.run.seed, "effects"))
        except (JaxgaError, ValueError) as error:  # An estimator may refuse rows that never were.
            logging.getLogger("jaxga").warning("The columns' effects are left out. %s", error)
            return None

    @property
    def search_training(self) -> Training:
        return training_of(self.run, self.dataset, self.problems[0].search[0])

    @property
    def held_out_training(self) -> Training | None:
        if self.judge is None:
            return None
        return training_of(self.judging, self.judged, self.judge.plan.folds[0])


def _is_assessed(run: Run, dataset: Dataset, assessment: AssessmentOptions) -> bool:
    if dataset.test_rows or assessment.outer_folds not in (None, 0) or assessment.holdout:
        return True
    asked = assessment.judge is not None or assessment.baselines is not None
    return assessment.outer_folds is None and (run.preset.assess or asked)
