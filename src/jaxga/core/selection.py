"""The selection procedure: it joins searches to their folds, their hints and their scores."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from jaxga.engine.jobs import Jobs
from jaxga.errors import JaxgaError
from jaxga.progress import OnProgress, Progress, reporter
from jaxga.ranking.scouting import Scouting, Scouts
from jaxga.ranking.survey import Survey, survey
from jaxga.resampling.folds import training_fold
from jaxga.resampling.resampler import InnerFolds, Resampler
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.resampling.splits import Rows
from jaxga.scoring.chance import no_column_scores, scorable
from jaxga.scoring.evaluator import Evaluation, Evaluator, ScoringModel
from jaxga.search.asking import Ask, together
from jaxga.search.hints import SEED_SIZES, Hints
from jaxga.search.search import Cohort, Generation, Search, cohorts_of
from jaxga.search.space import Space
from jaxga.search.strategy import MOST_TO_ENUMERATE, Strategy
from jaxga.stopwatch import timed
from jaxga.subsets import subsets_of
from jaxga.tables.dataset import Dataset

MOST_UP_FRONT = 4096
"""Subsets that may be scored before a search asks for them."""
LONG_SEARCH = 50
"""A search that breeds this many individuals for each subset that there is reaches nearly all."""


@dataclass(frozen=True)
class Procedure:
    """The whole selection, ready to be repeated on any rows."""

    evaluator: Evaluator
    model: ScoringModel
    resampler: Resampler
    scouts: Scouts
    space: Space
    strategy: Strategy
    callback: Callable[[Generation], object] | None = None

    def inner_folds(self, dataset: Dataset, rows: Rows) -> InnerFolds:
        return scorable(self.model.metric, self.resampler.inner(dataset, rows))

    def evaluation(self, problems: Sequence[InnerFolds]) -> tuple[Evaluation, np.ndarray]:
        """The model on the folds of every problem in turn, and the seed that goes with each."""
        by_problem = [[*problem.regular, *problem.fresh] for problem in problems]
        seeds = model_seeds(self.resampler.seed, "inner", max(map(len, by_problem)))
        narrow = self.space.genes <= MOST_TO_ENUMERATE.bit_length()
        subsets = 2**self.space.genes - 1 if narrow else self.strategy.population
        expected = subsets * (self.resampler.cv if isinstance(self.resampler.cv, int) else 1)
        evaluation = self.evaluator.on(self.model, [f for own in by_problem for f in own], expected)
        return evaluation, np.concatenate([seeds[: len(own)] for own in by_problem])


@dataclass(eq=False)
class Selection:
    """Searches that advance together. Each sees the rows of its own problem, and nothing else."""

    procedure: Procedure
    problems: Sequence[InnerFolds]
    on_progress: OnProgress
    history: list[Generation] | None = None
    """If given, the first search is the user's own, and this is filled. Any other search gets its
    own copy of the callback, which may hold state."""
    searches: list[Search] = field(default_factory=list)
    surveys: list[Survey] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._evaluation, self._seeds = self.procedure.evaluation(self.problems)
        self._cohorts: list[Cohort] = []
        self._jobs_done = 0
        space = self.procedure.space
        if self.procedure.strategy.takes_hints:
            self._evaluation.runner.expect(
                np.clip(SEED_SIZES, space.smallest, space.largest).tolist()
            )

    def run(self) -> None:
        """Take every search to its winner. Progress names the leader of the first."""
        with timed("search"):
            self._start()
            steps = together([cohort.steps() for cohort in self._cohorts])
            with suppress(StopIteration):
                ask = next(steps)
                # A leader comes first, so that Ctrl-C has one to show.
                while self.searches[0].best < 0:
                    ask = steps.send(self._answer(ask))
                self._score_up_front()
                while True:
                    ask = steps.send(self._answer(ask))
        if any(search.winner < 0 for search in self.searches):
            raise JaxgaError(f"The model failed on every subset. {self.procedure.model.failure}")

    def _start(self) -> None:
        procedure, first_fold, searches = self.procedure, 0, list[Search]()
        for problem, hints in zip(self.problems, self._hints(), strict=True):
            own = self.history is not None and not searches
            callback = self._record if own else deepcopy(procedure.callback)
            counts = len(problem.regular), len(problem.fresh)
            searches.append(Search(hints, first_fold, *counts, callback))
            first_fold += sum(counts)
        streams = partial(stream, procedure.resampler.seed)
        self._cohorts = cohorts_of(searches, procedure.space, procedure.strategy, streams)
        self.searches = searches

    def _record(self, line: Generation) -> object:
        assert self.history is not None
        self.history.append(line)
        return self.procedure.callback and self.procedure.callback(line)

    def _hints(self) -> list[Hints]:
        procedure, problems = self.procedure, self.problems
        if not procedure.strategy.takes_hints:
            return [Hints.none(procedure.space.genes)] * len(problems)
        found: Sequence[Scouting | None] = [None] * len(problems)
        if not procedure.strategy.exhaustive:
            folds = [training_fold(p.dataset, p.rows, p.regular[0].view) for p in problems]
            found = procedure.scouts.scout(folds, reporter(self.on_progress, "scouting"))
        hints = []
        for problem, scouting in zip(problems, found, strict=True):
            self.surveys.append(seen := survey(problem.dataset, problem.rows, scouting))
            chance = float(no_column_scores(procedure.model.metric, problem.regular).mean())
            leads = scouting.leads if scouting else subsets_of([])
            hints.append(Hints.of(seen.orders, leads, seen.evident, chance))
        return hints

    def _score_up_front(self) -> None:
        """Score a small space in one request, where that is quicker than many thin ones.

        An accelerator does so in the time of a few generations. Any machine gains where a long
        search would ask for nearly every subset's first fold anyway. The scores only go into the
        store, so the searches take the same course either way.
        """
        space, strategy = self.procedure.space, self.procedure.strategy
        cheap = space.count * self.searches[0].regular <= 4 * self._evaluation.runner.batch
        long = strategy.population * (strategy.generations or 0) >= LONG_SEARCH * space.count
        if space.count <= MOST_UP_FRONT and (cheap or long):
            folds = [
                s.first_fold + f for s in self.searches for f in range(s.regular if cheap else 1)
            ]
            subsets = space.every_subset()
            self._answer(Ask(np.tile(subsets, (len(folds), 1)), np.repeat(folds, len(subsets))))

    def _answer(self, ask: Ask) -> np.ndarray:
        count, first, trained = len(ask.fold), self.searches[0], self.procedure.evaluator.trained

        def on_work(share: float) -> None:
            left = max(sum(cohort.jobs_left for cohort in self._cohorts), 1.05 * count)
            note = f"search score {first.score:.3f} from {len(first.genes)} columns"
            done = (self._jobs_done + share * count) / (self._jobs_done + left)
            self.on_progress(Progress("searching", done, note * (first.best >= 0)))

        scores = self._evaluation.scores(Jobs(*ask, self._seeds[ask.fold]), on_work)
        self._jobs_done += self.procedure.evaluator.trained - trained
        return scores
