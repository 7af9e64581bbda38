"""Connects searches to scores. Several advance in step, so that their jobs share the chunks."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from jaxga.errors import JaxgaError
from jaxga.fitness.bench import Bench, Progress, Trials
from jaxga.fitness.chance import no_column_scores
from jaxga.fitness.fitness import OnWork
from jaxga.ranking.survey import Survey, survey
from jaxga.resampling.splits import Rows
from jaxga.search.hints import hints_from
from jaxga.search.ledger import Ask
from jaxga.search.search import Generation, Search
from jaxga.search.settings import Hints, SearchSettings
from jaxga.search.space import Space
from jaxga.stopwatch import timed
from jaxga.subsets import size_of
from jaxga.tables.dataset import Dataset

MOST_JOBS_UP_FRONT = 4096
LONG_SEARCH = 50
"""Individuals bred for each subset that there is."""


@dataclass(frozen=True, eq=False)
class Task:
    """A search with the folds that answer it."""

    search: Search
    trials: Trials
    survey: Survey | None


@dataclass(frozen=True)
class Searcher:
    """The whole selection procedure, ready to be repeated on any rows."""

    bench: Bench
    space: Space
    settings: SearchSettings
    callback: Callable[[Generation], object] | None = None

    def prepare(self, dataset: Dataset, rows: Rows, on_work: OnWork, *, repeat: bool) -> Task:
        """Set up a search that will see `rows` and nothing else.

        A `repeat` of the user's search gets its own copy of the callback, which may hold state.
        """
        trials = self.bench.trials(dataset, rows)
        found, hints = None, Hints.none(self.space.genes)
        if not self.settings.plain:
            scouting = not self.settings.exhaustive
            found = survey(self.bench, trials.dataset, trials.rows, on_work, scouting=scouting)
            chance = no_column_scores(self.bench.model.metric, trials.folds[: trials.regular])
            hints = hints_from(found, float(chance.mean()))
        fresh = len(trials.folds) - trials.regular
        rng = self.bench.rng("search")
        callback = deepcopy(self.callback) if repeat else self.callback
        search = Search(self.space, self.settings, hints, trials.regular, fresh, rng, callback)
        return Task(search, trials, found)

    def run(self, tasks: Sequence[Task]) -> None:
        """Take every search to its winner. Progress names the leader of the first."""
        with timed("search"):
            if self._cheaper_up_front(tasks[0].trials):
                everything = list(self.space)
                self._answer({t: Ask(everything, range(t.trials.regular)) for t in tasks}, 0)
            steps = {task: task.search.steps() for task in tasks}
            asks = {task: ask for task in tasks if (ask := next(steps[task], None))}
            done = 0
            while asks:
                answers = self._answer(asks, done, tasks[0].search)
                done += sum(answer.size for answer in answers.values())
                for task, answer in answers.items():
                    try:
                        asks[task] = steps[task].send(answer)
                    except StopIteration:
                        del asks[task]
                        if task.search.winner is None:
                            cause = self.bench.model.failure
                            raise JaxgaError(f"The model failed on every subset. {cause}") from None

    def _cheaper_up_front(self, trials: Trials) -> bool:
        """An accelerator scores a small space in the time of one thin generation.

        A CPU gains too where a long search would reach most subsets anyway, a few at a time.
        The scores only go into the store, so the search takes the same course either way.
        """
        on_accelerator = self.bench.trainer.devices.platform != "cpu"
        networks = getattr(self.bench.model, "trainer", None) is not None
        small = self.space.count * trials.regular <= MOST_JOBS_UP_FRONT
        draws = self.settings.population * (self.settings.generations or 0)
        long = self.settings.plain and draws >= LONG_SEARCH * self.space.count
        return (on_accelerator or long) and networks and small

    def _answer(
        self, asks: dict[Task, Ask], done: int, shown: Search | None = None
    ) -> dict[Task, np.ndarray]:
        batches = [task.trials.jobs(*ask) for task, ask in asks.items()]
        jobs = [job for batch in batches for job in batch]
        total = done + max(sum(task.search.jobs_left for task in asks), 1.05 * len(jobs))
        note = ""
        if shown and (best := shown.best):
            note = f"search score {shown.ledger.estimate[best]:.3f} from {size_of(best)} columns"

        def on_work(share: float) -> None:
            self.bench.on_progress(Progress("searching", (done + share * len(jobs)) / total, note))

        scores = self.bench.fitness.scores(self.bench.model, jobs, on_work)
        parts = np.split(scores, np.cumsum([len(batch) for batch in batches])[:-1])
        return {
            task: np.ascontiguousarray(part.reshape(len(ask.trials), -1).T)
            for (task, ask), part in zip(asks.items(), parts, strict=True)
        }
