"""Searches from start to winner. Those that advance together form a cohort."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from jaxga.search.archive import Archive
from jaxga.search.asking import Steps, together
from jaxga.search.breeding import Breeder
from jaxga.search.finals import Finals
from jaxga.search.hints import Hints
from jaxga.search.ladder import Choice
from jaxga.search.space import Space
from jaxga.search.strategy import Strategy
from jaxga.subsets import subsets_of

Streams = Callable[[str], np.random.Generator]
"""A random stream for a purpose, which starts the same at every call."""

_COHORT_GENES = 1 << 24
"""Bounds the memory that breeding takes: searches x individuals x genes."""
_FINALS_SUBSETS = 70
"""Roughly what the finals score; only the estimate of the time left uses it."""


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


@dataclass(eq=False)
class Search:
    """What one search is given, and where it stands."""

    hints: Hints
    first_fold: int
    """Its folds are numbered from this: first the regular ones, then the fresh."""
    regular: int
    """How many folds score every subset."""
    on_generation: Callable[[Generation], object] | None = None
    """A true result ends the search."""
    archive: Archive = field(init=False)
    place: int = field(init=False)
    """Its number in the archive."""
    winner: int = -1
    top_score: float = np.nan
    """The leader's search score when breeding ended."""
    choice: Choice = field(init=False)

    @property
    def best(self) -> int:
        """The winner's entry; while the search runs, the leader's; -1 if there is neither."""
        return self.winner if self.winner >= 0 else int(self.archive.leaders[self.place, 0])

    @property
    def genes(self) -> tuple[int, ...]:
        return self.archive.genes(self.best)

    @property
    def score(self) -> float:
        """The search score of the best."""
        return float(self.archive.estimate[self.best])


class Cohort:
    """Searches with equal numbers of folds, which share an archive and are bred together."""

    def __init__(
        self, searches: Sequence[Search], space: Space, strategy: Strategy, streams: Streams
    ) -> None:
        self.searches, self.space, self.strategy, self.streams = searches, space, strategy, streams
        first_folds = np.array([search.first_fold for search in searches])
        self.archive = Archive(first_folds, searches[0].regular, strategy.rules)
        for place, search in enumerate(searches):
            search.archive, search.place = self.archive, place
        self._to_breed = np.inf if strategy.exhaustive else len(searches) * strategy.population
        self._generations_left = self._end(np.zeros(len(searches), int))
        self._finals_left = _FINALS_SUBSETS * sum(
            len(search.hints.fold_paths) for search in searches
        )

    @property
    def jobs_left(self) -> float:
        archive = self.archive
        untried = len(self.searches) * self.space.count - archive.count
        subsets = (
            min(untried, self._to_breed * self._generations_left.mean()) if self._to_breed else 0
        )
        each = archive.jobs / archive.count if archive.jobs else archive.folds
        return subsets * each + self._finals_left

    def steps(self) -> Steps[None]:
        """Ends with a winner for each search, unless all its subsets failed."""
        archive = self.archive
        yield from self._enumerate() if self.strategy.exhaustive else self._evolve()
        self._to_breed = 0
        sound = [search for search in self.searches if search.best >= 0]
        for search in sound:
            search.top_score = search.score
        best = [archive.best_by_size(archive.entries(search.place)) for search in sound]
        yield from archive.complete(np.concatenate([np.zeros(0, int), *best]))
        yield from together([self._settle(search) for search in sound])

    def _settle(self, search: Search) -> Steps[None]:
        archive, fresh = self.archive, len(search.hints.fold_paths)
        finals = Finals(archive, search.place, self.space, search.hints, self.strategy.tolerance)
        search.choice = (yield from finals.choose()) if fresh else finals.top_score()
        ids, _ = archive.add(np.array([search.place]), subsets_of([search.choice.chosen.genes]))
        yield from archive.complete(ids)
        if not np.isfinite(archive.estimate[ids[0]]):
            search.choice, ids = finals.top_score(), archive.leaders[search.place]
        search.winner = int(ids[0])
        search.choice = replace(search.choice, search_score=search.score)
        self._finals_left -= _FINALS_SUBSETS * fresh

    def _enumerate(self) -> Steps[None]:
        # In random order, good leaders come early, and more of the rest are dropped early.
        subsets = self.streams("search").permutation(self.space.every_subset())
        start, places = 0, np.arange(len(self.searches))
        while start < len(subsets):
            some = subsets[start : (start := start + min(max(start, 64), 8192))]
            _, new = self.archive.add(places.repeat(len(some)), np.tile(some, (len(places), 1)))
            yield from self.archive.score(new)

    def _evolve(self) -> Steps[None]:
        archive, hints = self.archive, [search.hints for search in self.searches]
        breeder = Breeder(archive, self.space, self.strategy, hints, self.streams("search"))
        watched = [search for search in self.searches if search.on_generation]
        record, generation = np.full(len(hints), -1), 0
        last_gain, stopped = np.zeros(len(hints), int), np.zeros(len(hints), bool)
        everyone, ends = breeder.searches, self._end(last_gain)
        while True:
            self._to_breed += 0.3 * ((new := (yield from breeder.score())) - self._to_breed)
            generation += 1
            if new and not self.strategy.generations:
                leader = archive.leaders[:, 0]
                gained = (
                    archive.merit(leader, everyone)
                    > archive.merit(record, everyone) + archive.penalty
                )
                gained &= ~stopped
                record[gained], last_gain[gained] = leader[gained], generation
                ends = self._end(last_gain)
            for search in watched:
                if not stopped[search.place] and search.on_generation:
                    line = _summary(search, breeder, generation)
                    stopped[search.place] = bool(search.on_generation(line))
            stopped |= ends <= generation
            self._generations_left = (ends - generation) * ~stopped
            if (ended := stopped[breeder.searches]).any():
                if ended.all():
                    return
                breeder.keep(~ended)
            breeder.breed()

    def _end(self, last_gain: np.ndarray) -> np.ndarray:
        """The generation with which each search ends, unless it gains again."""
        strategy = self.strategy
        if strategy.generations:
            return np.full(len(last_gain), strategy.generations)
        return np.minimum(last_gain + strategy.patience, strategy.most_generations)


def cohorts_of(
    searches: Sequence[Search], space: Space, strategy: Strategy, streams: Streams
) -> list[Cohort]:
    alike, most = defaultdict(list), max(_COHORT_GENES // (strategy.population * space.genes), 1)
    for search in searches:
        alike[search.regular].append(search)
    return [
        Cohort(members[start : start + most], space, strategy, streams)
        for members in alike.values()
        for start in range(0, len(members), most)
    ]


def _summary(search: Search, breeder: Breeder, generation: int) -> Generation:
    archive, best, row = search.archive, search.best, breeder.searches.searchsorted(search.place)
    scores, size = archive.estimate[breeder.ids[row]], len(breeder.ids[row])
    scores, holders = scores[scores > -np.inf], breeder.masks[row].sum(axis=0)
    return Generation(
        generation=generation,
        best_score=search.score if best >= 0 else np.nan,
        best_size=int(archive.size[best]),
        mean_score=float(scores.sum() / len(scores)) if len(scores) else np.nan,
        diversity=2 * int(holders @ (size - holders)) / (size * (size - 1)),
        subsets_evaluated=int(archive.tried[search.place]),
    )
