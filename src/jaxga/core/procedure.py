"""What a selection works with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from jaxga.progress import OnProgress
from jaxga.ranking.elimination import Eliminator
from jaxga.ranking.scouting import Scouts
from jaxga.resampling.folds import View
from jaxga.resampling.resampler import InnerFolds, Resampler
from jaxga.resampling.splits import Rows
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.inner import InnerScores
from jaxga.scoring.pooling import can_score, scorable, usable_folds
from jaxga.scoring.validator import Validator, has_row_errors
from jaxga.search.archive import Archive
from jaxga.search.genetic import Callback
from jaxga.search.prior import SMALL
from jaxga.search.space import Space
from jaxga.search.strategy import MOST_TO_ENUMERATE, Strategy
from jaxga.tables.dataset import Dataset


@dataclass
class Monitor:
    """How a selection is followed while it runs."""

    on_progress: OnProgress
    first_is_users: bool = False
    """Whether the first problem is the user's own, which keeps a history."""
    archive: Archive | None = None
    """Once the search has begun, its first search holds that problem's best so far."""


@dataclass(frozen=True)
class Procedure:
    """The parts of a selection, ready to be used on any rows."""

    evaluator: Evaluator
    model: ScoringModel
    resampler: Resampler
    space: Space
    strategy: Strategy
    eliminators: Mapping[str, Eliminator]
    scouts: Scouts | None
    """None where every subset is tried."""
    model_validates: bool
    """Whether the user's model scores the sizes. If not, each elimination's own models do."""
    callback: Callback | None = None

    def inner_folds(self, dataset: Dataset, rows: Rows, view: View | None = None) -> InnerFolds:
        metric, folds = self.model.metric, self.resampler.inner(dataset, rows, view)
        if dataset.order is not None and not can_score(metric, folds.search):
            # A class may come too late for any forward split of these rows. Other splits can only
            # mislead the search, and never the held-out score.
            folds = self.resampler.inner(replace(dataset, order=None), rows, view)
        folds = usable_folds(metric, folds)
        if not has_row_errors(self.model):
            scored = [fold for fold in folds.validation if scorable(metric, fold)]
            folds = folds._replace(validation=scored or folds.validation)
        return folds

    def scorer(self, problems: Sequence[InnerFolds]) -> InnerScores:
        narrow = self.space.features <= MOST_TO_ENUMERATE.bit_length()
        subsets = 2**self.space.features - 1 if narrow else self.strategy.population
        expected = subsets * (self.resampler.cv if isinstance(self.resampler.cv, int) else 1)
        scores = InnerScores(self.evaluator, self.model, problems, expected, self.resampler.seed)
        if self.strategy.eliminates:  # Its search is of small subsets, and comes after other work.
            scores.runner.expect([SMALL, 2 * SMALL])
        return scores

    def validator(self, problems: Sequence[InnerFolds]) -> Validator:
        return Validator(self.evaluator, self.model, problems, self.resampler.seed)
