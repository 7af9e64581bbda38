"""The selection procedure: it joins searches to their folds, their hints and their scores."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from jaxga.core.advice import Adviser
from jaxga.errors import JaxgaError
from jaxga.progress import OnProgress, OnWork, Progress
from jaxga.ranking.scouting import Scouting
from jaxga.resampling.folds import View
from jaxga.resampling.resampler import INNER_FOLDS, InnerFolds, Resampler
from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import Rows
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.inner import InnerScores
from jaxga.scoring.pooling import can_score, usable_folds
from jaxga.search.asking import Ask, together
from jaxga.search.finals import SEARCHED
from jaxga.search.hints import Hints
from jaxga.search.ladder import WIDE
from jaxga.search.search import Cohort, Generation, Search, cohorts_of
from jaxga.search.space import Space
from jaxga.search.strategy import MOST_TO_ENUMERATE, Strategy
from jaxga.stopwatch import timed
from jaxga.subsets import Subsets
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import listing

MOST_UP_FRONT = 4096
"""Subsets that may be scored before a search asks for them."""
LONG_SEARCH = 50
"""A search that breeds this many individuals for each subset that there is reaches nearly all."""
_WAVE = 100
_WAVE_CELLS = 50_000_000

T = TypeVar("T")


@dataclass(frozen=True)
class Procedure:
    """The whole selection, ready to be repeated on any rows."""

    evaluator: Evaluator
    model: ScoringModel
    resampler: Resampler
    adviser: Adviser | None
    """None for a strategy that takes no hints."""
    space: Space
    strategy: Strategy
    callback: Callable[[Generation], object] | None = None
    settles: bool = True
    """Whether the finals choose the winner. Breeding takes the same course either way."""

    def inner_folds(self, dataset: Dataset, rows: Rows, view: View | None = None) -> InnerFolds:
        metric, folds = self.model.metric, self.resampler.inner(dataset, rows, view)
        if dataset.order is not None and not can_score(metric, folds.regular):
            # A class may come too late for any forward split of these rows. Other splits can only
            # mislead the search, and never the held-out score.
            folds = self.resampler.inner(replace(dataset, order=None), rows, view)
        folds = usable_folds(metric, folds)
        if folds.pooled and not isinstance(self.resampler.cv, int | float):
            # The finals compare folds, so those must be large enough to have scores of their own.
            own = replace(self.resampler, cv=INNER_FOLDS).inner(
                dataset, rows, folds.regular[0].view
            )
            folds = usable_folds(metric, folds._replace(fresh=own.fresh))
        return folds

    def scores_on(self, problems: Sequence[InnerFolds]) -> InnerScores:
        narrow = self.space.genes <= MOST_TO_ENUMERATE.bit_length()
        subsets = 2**self.space.genes - 1 if narrow else self.strategy.population
        expected = subsets * (self.resampler.cv if isinstance(self.resampler.cv, int) else 1)
        return InnerScores(self.evaluator, self.model, problems, expected, self.resampler.seed)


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
    scoutings: Sequence[Scouting | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        scored = (
            self.problems
            if self.procedure.settles
            else [p._replace(fresh=[]) for p in self.problems]
        )
        self._scores, self._counts = self.procedure.scores_on(scored), [p.counts for p in scored]
        self._cohorts: list[Cohort] = []
        self._jobs_done = 0
        space = self.procedure.space
        if self.procedure.adviser:
            # Wider programs may never be needed, and on a processor they take training's cores.
            widest = SEARCHED if self._scores.runner.batch == 1 else WIDE
            sizes = np.clip(2 ** np.arange(widest.bit_length()), space.smallest, space.largest)
            self._scores.runner.expect(sizes.tolist())

    def run(self) -> None:
        """Take every search to its winner. Progress names the leader of the first."""
        with timed("search"):
            self._start()
            steps = together([cohort.steps() for cohort in self._cohorts])
            with suppress(StopIteration):
                first = next(steps)
                scores = self._answer(first)
                # Later generations have been bred away from whatever fails.
                self._refuse_failures(first.subsets, first.fold, scores)
                ask = steps.send(scores)
                # A leader comes first, so that Ctrl-C has one to show.
                while self.searches[0].best < 0:
                    ask = steps.send(self._answer(ask))
                self._score_up_front()
                while True:
                    ask = steps.send(self._answer(ask))
        for search in self.searches:
            entries = search.archive.entries(search.place)
            self._refuse_failures(
                search.archive.subsets[entries], search.first_fold, search.archive.estimate[entries]
            )
            if search.winner < 0:
                raise JaxgaError(
                    "The model failed on every subset. "
                    "If it diverged, lower the learning rate, or let jaxga scale the columns."
                )

    def _refuse_failures(
        self, subsets: Subsets, fold: np.ndarray | int, scores: np.ndarray
    ) -> None:
        """Where an estimator or scorer fails on most subsets, the winner is only what was left."""
        (failed,) = np.nonzero(~np.isfinite(scores))
        if 2 * len(failed) <= len(scores):
            return
        job = self._scores.jobs(subsets, np.broadcast_to(fold, len(scores)))[failed[:1]]
        fold_, genes = self._scores.runner.folds[job.fold[0]], job.subsets[job.subsets >= 0]
        if cause := self.procedure.model.failure(fold_, genes, int(job.seed[0])):
            share = "every subset" if len(failed) == len(scores) else "most subsets"
            names = listing(self.problems[0].dataset.names_of(genes.tolist()))
            raise JaxgaError(f"The model failed on {share}, first on {names}. {cause}")

    def _start(self) -> None:
        procedure, first_fold, searches = self.procedure, 0, list[Search]()
        all_hints = [Hints.none(procedure.space)] * len(self.problems)
        if procedure.adviser:
            all_hints, self.scoutings = procedure.adviser.advise(
                self.problems, self.on_progress, nested=procedure.settles
            )
        for counts, hints in zip(self._counts, all_hints, strict=True):
            own = self.history is not None and not searches
            callback = self._record if own else deepcopy(procedure.callback)
            searches.append(Search(hints, first_fold, counts[0], callback))
            first_fold += sum(counts)
        streams = partial(stream, procedure.resampler.seed)
        self._cohorts = cohorts_of(searches, procedure.space, procedure.strategy, streams)
        self.searches = searches

    def _record(self, line: Generation) -> object:
        assert self.history is not None
        self.history.append(line)
        return self.procedure.callback and self.procedure.callback(line)

    def _score_up_front(self) -> None:
        """Score a small space in one request, where that is quicker than many thin ones.

        An accelerator does so in the time of a few generations. Any machine gains where a long
        search would ask for nearly every subset's first fold anyway. The scores only go into the
        store, so the searches take the same course either way.
        """
        space, strategy = self.procedure.space, self.procedure.strategy
        cheap = space.count * self.searches[0].regular <= 4 * self._scores.runner.batch
        long = strategy.population * (strategy.generations or 0) >= LONG_SEARCH * space.count
        if space.count <= MOST_UP_FRONT and (cheap or long):
            folds = [
                s.first_fold + f for s in self.searches for f in range(s.regular if cheap else 1)
            ]
            subsets = space.every_subset()
            fold = np.repeat(folds, len(subsets))
            self._answer(Ask(np.tile(subsets, (len(folds), 1)), fold, np.zeros_like(fold)))

    def _answer(self, ask: Ask) -> np.ndarray:
        count, first, trained = len(ask.fold), self.searches[0], self.procedure.evaluator.trained

        def on_work(share: float) -> None:
            left = max(sum(cohort.jobs_left for cohort in self._cohorts), 1.05 * count)
            note = f"search score {first.score:.3f} from {len(first.genes)} columns"
            done = (self._jobs_done + share * count) / (self._jobs_done + left)
            self.on_progress(Progress("searching", done, note * (first.best >= 0)))

        scores = self._scores(*ask, on_work)
        self._jobs_done += self.procedure.evaluator.trained - trained
        return scores


def in_waves(
    procedure: Procedure,
    sources: Sequence[T],
    problem_of: Callable[[T], InnerFolds],
    on_work: OnWork,
) -> list[Search]:
    """A finished search for each source. As many advance together as memory allows."""
    searches: list[Search] = []

    def report(news: Progress) -> None:
        if news.stage == "searching":
            on_work((len(searches) + news.share * len(problems)) / len(sources))

    while len(searches) < len(sources):
        problems = [problem_of(sources[len(searches)])]
        wave = int(np.clip(_WAVE_CELLS // problems[0].regular[0].view.x.size, 1, _WAVE))
        problems += map(problem_of, sources[len(searches) :][1:wave])
        (selection := Selection(procedure, problems, report)).run()
        searches += selection.searches
    return searches
