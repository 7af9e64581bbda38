"""What searches are told before they start: rankings, paths, and the score to beat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.engine.jobs import STRONGEST
from jaxga.progress import OnProgress, reporter
from jaxga.ranking.elimination import Eliminator
from jaxga.ranking.interactions import product_leads
from jaxga.ranking.scouting import COVERAGE, Scouting, Scouts
from jaxga.ranking.survey import Survey
from jaxga.resampling.folds import Fold, View, make_folds, make_view, training_fold
from jaxga.resampling.resampler import InnerFolds
from jaxga.resampling.splits import Split, row_marks
from jaxga.scoring.chance import blind_outputs
from jaxga.scoring.evaluator import ScoringModel
from jaxga.search.hints import Hints, odds_of, seeds_of
from jaxga.search.space import Space


@dataclass(frozen=True)
class Adviser:
    scouts: Scouts | None
    """None where every subset is tried."""
    eliminator: Eliminator
    model: ScoringModel
    space: Space
    shares_views: bool
    """Whether the model's inputs suit the networks that rank."""

    def advise(
        self, problems: Sequence[InnerFolds], on_progress: OnProgress, *, nested: bool
    ) -> tuple[list[Hints], Sequence[Scouting | None]]:
        """Unless `nested`, the hints have nothing that only the finals need."""
        space, views = self.space, [self._view(problem) for problem in problems]
        found: Sequence[Scouting | None] = [None] * len(problems)
        whole = [training_fold(p.dataset, p.rows, v) for p, v in zip(problems, views, strict=True)]
        if self.scouts:
            found = self.scouts.scout(whole, reporter(on_progress, "scouting"))
        rankings = list(map(_rankings, problems, whole, found))
        orders = [np.argsort(-odds_of(each), kind="stable") for each in rankings]
        all_paths = self.eliminator.paths(
            [_training_folds(p, view) for p, view in zip(problems, views, strict=True)],
            orders,
            space.forced,
            space.prices,
            reporter(on_progress, "eliminating"),
            nested=nested,
        )
        hints = []
        for problem, fold, scouting, ranked, order, paths in zip(
            problems, whole, found, rankings, orders, all_paths, strict=True
        ):
            leads, fresh = [], problem.fresh if nested else []
            if scouting:
                covered = scouting.pair_coverage >= COVERAGE
                leads = [scouting.leads, product_leads(fold, order, covered)]
            tested = [fold.test.at for fold in fresh] or [np.zeros(1)]
            passes = sum(map(len, tested)) / len(np.unique(np.concatenate(tested)))
            hints.append(
                Hints(
                    odds_of([paths[0], *ranked]),
                    seeds_of(space, paths[0], ranked, leads),
                    paths[0],
                    paths[1 : 1 + len(fresh)],
                    chance=blind_outputs(self.model.metric, fresh, False)[0] if fresh else 0.0,
                    pass_folds=round(len(tested) / passes),
                    shrinkages=STRONGEST + 1 if self.model.shrinks else 1,
                )
            )
        return hints, found

    def _view(self, problem: InnerFolds) -> View:
        if self.shares_views:
            return problem.regular[0].view
        return make_view(problem.dataset, problem.rows, gaps=True, reshape=True)


def _rankings(problem: InnerFolds, fold: Fold, scouting: Scouting | None) -> list[np.ndarray]:
    # A row that is repeated exactly is no more evidence than one with a higher weight.
    distinct = len(np.unique(row_marks(problem.dataset, problem.rows)))
    by_scouts = [np.argsort(-scouting.score, kind="stable")] if scouting else []
    return [*Survey.of([fold], distinct).order, *by_scouts]


def _training_folds(problem: InnerFolds, view: View) -> list[Fold]:
    """The training rows of the fresh folds; where there are none, all the rows."""
    rows = [fold.view.rows[fold.train.at] for fold in problem.fresh] or [problem.rows]
    return make_folds(problem.dataset, view, [Split(each, each[:0]) for each in rows])
