"""What searches are told before they start: rankings, paths, and the score to beat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jaxga.arrays import side_by_side
from jaxga.engine.jobs import STRONGEST
from jaxga.progress import OnProgress, reporter
from jaxga.ranking.elimination import Eliminator
from jaxga.ranking.interactions import product_leads
from jaxga.ranking.scouting import COVERAGE, Scouting, Scouts
from jaxga.ranking.survey import Survey, survey
from jaxga.resampling.folds import Fold, View, make_folds, make_view, training_fold
from jaxga.resampling.resampler import InnerFolds
from jaxga.resampling.splits import Split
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
    ) -> tuple[list[Hints], list[Survey]]:
        """Unless `nested`, the hints have nothing that only the finals need."""
        space, views = self.space, [self._view(problem) for problem in problems]
        found: Sequence[Scouting | None] = [None] * len(problems)
        whole = [training_fold(p.dataset, p.rows, v) for p, v in zip(problems, views, strict=True)]
        if self.scouts:
            found = self.scouts.scout(whole, reporter(on_progress, "scouting"))
        looks = [(p.dataset, p.rows, f) for p, f in zip(problems, found, strict=True)]
        surveys = side_by_side(lambda look: survey(*look), looks, views[0].x.size)
        orders = [np.argsort(-odds_of(each.orders), kind="stable") for each in surveys]
        all_paths = self.eliminator.paths(
            [_training_folds(p, view) for p, view in zip(problems, views, strict=True)],
            orders,
            space.forced,
            space.prices,
            reporter(on_progress, "eliminating"),
            nested=nested,
        )
        hints = []
        for problem, fold, seen, order, paths in zip(
            problems, whole, surveys, orders, all_paths, strict=True
        ):
            leads, fresh = [], problem.fresh if nested else []
            if scouting := seen.scouting:
                covered = scouting.pair_coverage >= COVERAGE
                leads = [scouting.leads, product_leads(fold, order, covered)]
            tested = [fold.test.at for fold in fresh] or [np.zeros(1)]
            passes = sum(map(len, tested)) / len(np.unique(np.concatenate(tested)))
            hints.append(
                Hints(
                    odds_of([paths[0], *seen.orders]),
                    seeds_of(space, paths[0], seen.orders, leads),
                    paths[0],
                    paths[1 : 1 + len(fresh)],
                    chance=blind_outputs(self.model.metric, fresh, False)[0] if fresh else 0.0,
                    pass_folds=round(len(tested) / passes),
                    shrinkages=STRONGEST + 1 if self.model.shrinks else 1,
                )
            )
        return hints, surveys

    def _view(self, problem: InnerFolds) -> View:
        if self.shares_views:
            return problem.regular[0].view
        return make_view(problem.dataset, problem.rows, gaps=True, reshape=True)


def _training_folds(problem: InnerFolds, view: View) -> list[Fold]:
    """The training rows of the fresh folds; where there are none, all the rows."""
    rows = [fold.view.rows[fold.train.at] for fold in problem.fresh] or [problem.rows]
    return make_folds(problem.dataset, view, [Split(each, each[:0]) for each in rows])
