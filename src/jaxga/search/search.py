"""One search from start to winner, as a generator of requests for scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxga.search.finals import Finals
from jaxga.search.genetic import Population
from jaxga.search.ledger import Ledger, Steps
from jaxga.search.settings import Hints, SearchSettings
from jaxga.search.space import Space
from jaxga.subsets import Subset, size_of

_FINALS_JOBS = 400
"""Roughly what the finals train; only the estimate of the time left uses it."""


class Generation(NamedTuple):
    """One line of a search's history."""

    generation: int
    best_score: float
    """The search score of the leading subset so far."""
    best_size: int
    mean_score: float
    diversity: float
    """The mean number of genes in which two individuals differ."""
    subsets_evaluated: int


@dataclass
class Search:
    space: Space
    settings: SearchSettings
    hints: Hints
    regular: int
    """How many trials score every subset."""
    fresh: int
    """How many more there are for the finals."""
    rng: np.random.Generator
    callback: Callable[[Generation], object] | None = None
    """Called after each generation. A true result ends the search."""

    def __post_init__(self) -> None:
        self.ledger = Ledger(self.regular, self.settings.plain)
        self.history: list[Generation] = []
        self.winner: Subset | None = None
        self._subsets_left = min(self.space.count, self.settings.population * self._expected_end(0))
        if self.settings.exhaustive:
            self._subsets_left = self.space.count

    @property
    def best(self) -> Subset | None:
        """The winner, or while the search runs, the leader."""
        return self.winner or next(iter(self.ledger.leaders), None)

    @property
    def result(self) -> Subset:
        assert self.best is not None, "no subset has been scored yet"
        return self.best

    @property
    def score(self) -> float:
        """The result's search score."""
        return self.ledger.estimate[self.result]

    @property
    def jobs_left(self) -> float:
        if self.winner:
            return 0.0
        ledger = self.ledger
        each = ledger.jobs / len(ledger.estimate) if ledger.estimate else self.regular
        return self._subsets_left * each + _FINALS_JOBS * (not self.settings.plain)

    def steps(self) -> Steps[None]:
        """Ends with a winner, unless every subset failed."""
        ledger = self.ledger
        yield from self._enumerate() if self.settings.exhaustive else self._evolve()
        self._subsets_left = 0
        if not ledger.leaders:
            return
        winner = ledger.leaders[0]
        yield from ledger.complete(ledger.best_by_size(ledger.estimate))
        if not self.settings.plain and self.fresh:
            fresh = range(self.regular, self.regular + self.fresh)
            winner = yield from Finals(ledger, self.space, self.hints, fresh, self.rng).choose()
            yield from ledger.complete([winner])
        self.winner = winner if np.isfinite(ledger.estimate[winner]) else ledger.leaders[0]

    def _enumerate(self) -> Steps[None]:
        subsets = list(self.space)
        if not self.settings.plain:
            # In random order, good leaders come early, and more of the rest are dropped early.
            subsets = [subsets[index] for index in self.rng.permutation(len(subsets))]
        start = 0
        while start < len(subsets):
            end = start + min(max(start, 64), 8192)
            self._subsets_left -= yield from self.ledger.score(subsets[start:end])
            start = end

    def _evolve(self) -> Steps[None]:
        ledger = self.ledger
        population = Population(self.space, self.settings, self.hints, self.rng)
        record: Subset | None = None
        last_gain, pace = 0, float(self.settings.population)
        while True:
            pace += 0.3 * ((yield from population.score(ledger)) - pace)
            self.history.append(self._summary(population))
            generation, leader = len(self.history), self.best
            if leader and (
                not record or ledger.merit(leader) > ledger.merit(record) + ledger.penalty
            ):
                record, last_gain = leader, generation
            left = self._expected_end(last_gain) - generation
            if (self.callback and self.callback(self.history[-1])) or left <= 0:
                return
            self._subsets_left = min(self.space.count - len(ledger.estimate), pace * left)
            population.breed(ledger.leaders)

    def _expected_end(self, last_gain: int) -> int:
        settings = self.settings
        return settings.generations or min(last_gain + settings.patience, settings.most_generations)

    def _summary(self, population: Population) -> Generation:
        best, size = self.best, len(population.masks)
        scores = population.scores[np.isfinite(population.scores)]
        holders = np.count_nonzero(population.masks, axis=0)
        return Generation(
            generation=len(self.history) + 1,
            best_score=self.ledger.estimate[best] if best else np.nan,
            best_size=size_of(best) if best else 0,
            mean_score=float(scores.sum() / len(scores)) if len(scores) else np.nan,
            diversity=float(2 * holders @ (size - holders)) / (size * (size - 1)),
            subsets_evaluated=len(self.ledger.estimate),
        )
