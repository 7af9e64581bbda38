"""The genetic algorithm, for several searches at once. Each takes the course it would alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from jaxtyping import Float, Int

from jaxga.progress import OnProgress, OnWork, Progress, ignore, reporter
from jaxga.search import operators
from jaxga.search.archive import Archive, Evolved, Generation
from jaxga.search.operators import Populations, picked
from jaxga.search.prior import Prior
from jaxga.search.space import Space
from jaxga.search.strategy import Strategy
from jaxga.subsets import Subsets, to_masks

MOST_UP_FRONT = 4096
"""Subsets that may be scored before a search asks for them."""
LONG_SEARCH = 50
"""A search that breeds this many individuals for each subset that there is reaches nearly all."""
_BRED_AT_ONCE = 1 << 24
"""Bounds the memory that breeding takes: searches x individuals x features."""

Callback = Callable[[Generation], object]
"""Told of each generation. A true result ends the search."""


class Scorer(Protocol):
    """All that a search knows of the model."""

    @property
    def folds(self) -> Sequence[int]:
        """How many folds each search has."""

    @property
    def batch(self) -> int:
        """How many scores take about as long as one."""

    def __call__(
        self, subsets: Subsets, search: np.ndarray, fold: np.ndarray, /, on_work: OnWork = ignore
    ) -> Float[np.ndarray, " subsets"]:
        """Each subset's score on that fold of that search. NaN is a failure."""


def evolve(
    score: Scorer,
    space: Space,
    priors: Sequence[Prior],
    strategy: Strategy,
    random: Callable[[], np.random.Generator],
    callbacks: Sequence[Callback | None] = (),
    on_progress: OnProgress = ignore,
    on_start: Callable[[Archive], None] = ignore,
) -> list[Evolved]:
    """One search for each prior. Those with a callback keep a history.

    `random` makes a generator that starts the same at every call. `on_start` gets the archive
    whose first search is the first of all, and which always holds its best subset so far.
    """
    results: dict[int, Evolved] = {}
    for members in _bred_together(score.folds, strategy.population * space.features):
        archive = Archive(score, members, strategy.rules)
        if members[0] == 0:
            on_start(archive)
        if strategy.exhaustive:
            _enumerate(archive, space, random(), on_progress)
        else:
            algorithm = GeneticAlgorithm(archive, space, strategy, priors, random())
            own = {at: callbacks[m] for at, m in enumerate(members) if m < len(callbacks)}
            _run(algorithm, {at: call for at, call in own.items() if call}, on_progress)
        results |= zip(members.tolist(), archive.finished(), strict=True)
    return [results[search] for search in range(len(priors))]


class GeneticAlgorithm:
    """`ask` for a generation of each population, and `tell` their entries in the archive."""

    def __init__(
        self,
        archive: Archive,
        space: Space,
        strategy: Strategy,
        priors: Sequence[Prior],
        rng: np.random.Generator,
    ) -> None:
        self.archive, self.space, self.strategy, self.rng = archive, space, strategy, rng
        self.priors = [priors[member] for member in archive.members]
        self.running = np.arange(len(self.priors))
        """The searches that have not ended."""
        self._chances = np.array([prior.chances for prior in self.priors], np.float32)
        self._last: tuple[Populations, np.ndarray] | None = None
        self._hall_of_fame: list[np.ndarray] = []

    def ask(self) -> Populations:
        """The best so far, children of the last generation, and random newcomers."""
        space, strategy, rng = self.space, self.strategy, self.rng
        if self._last is None:
            return space.repair(strategy.first(space, self.priors, rng), rng)
        elites = self._masks_of(self.archive.leaders[self.running, : strategy.elites])
        newcomers = strategy.immigrants(space, self._chances, rng)
        parents = self._parents(
            *self._last, strategy.population - strategy.elites - newcomers.shape[1]
        )
        children = operators.uniform_crossover(*parents, strategy.crossover_rate, rng)
        if strategy.mutation_rate is None:
            children = strategy.mutate(children, self._chances, rng)
        else:
            children = operators.flip_bits(children, strategy.mutation_rate, rng)
        return space.repair(np.concatenate([elites, children, newcomers], axis=1), rng)

    def tell(self, masks: Populations, entries: np.ndarray, go_on: np.ndarray) -> None:
        """Only the searches that `go_on` have a next generation."""
        self._last = masks[go_on], entries[go_on]
        self.running, self._chances = self.running[go_on], self._chances[go_on]

    def _parents(
        self, masks: Populations, entries: np.ndarray, count: int
    ) -> tuple[Populations, Populations]:
        strategy, rng = self.strategy, self.rng
        fitness = self.archive.fitness(entries, self.running[:, None])
        if strategy.selection == "tournament":
            winners = operators.tournament(fitness, 2 * count, strategy.entrants, rng)
            return picked(masks, winners[:, :count]), picked(masks, winners[:, count:])
        by_share = picked(masks, operators.proportional(fitness, count, rng))
        if strategy.selection == "proportional":
            return by_share, masks[:, rng.integers(strategy.population, size=count)]
        best = np.full(len(self.priors), -1)
        best[self.running] = entries[np.arange(len(fitness)), fitness.argmax(axis=1)]
        self._hall_of_fame.append(best)
        famous = [self._hall_of_fame[i] for i in rng.integers(len(self._hall_of_fame), size=count)]
        return self._masks_of(np.array(famous).T[self.running]), by_share

    def _masks_of(self, entries: np.ndarray) -> Populations:
        masks = to_masks(self.archive.subsets.take(entries.ravel(), axis=0), self.space.features)
        return masks.reshape(*entries.shape, -1)


def _run(
    algorithm: GeneticAlgorithm, callbacks: dict[int, Callback], on_progress: OnProgress
) -> None:
    """Breed until each search has had its generations, has stalled, or is told to stop."""
    archive, strategy = algorithm.archive, algorithm.strategy
    most = strategy.generations or strategy.most_generations
    record, last_gain = np.full(len(archive.members), -1), np.zeros(len(archive.members), int)
    share = 0.0
    for generation in range(1, most + 1):
        running, masks = algorithm.running, algorithm.ask()
        entries, go_on = archive.score_masks(running, masks), np.ones(len(running), bool)
        if not strategy.generations:
            leader = archive.leaders[running, 0]
            bar = archive.fitness(record[running], running) + archive.penalty[running]
            gained = archive.fitness(leader, running) > bar
            record[running[gained]], last_gain[running[gained]] = leader[gained], generation
            go_on = generation < last_gain[running] + strategy.patience
        for row, search in enumerate(running.tolist()):
            if search in callbacks:
                line = archive.log_generation(search, masks[row], entries[row])
                go_on[row] &= not callbacks[search](line)
        # A search that runs until it stalls seldom reaches the most generations that it may have.
        expected = strategy.generations or min(last_gain.max() + strategy.patience, most)
        share = max(share, generation / expected)
        on_progress(Progress("searching", share, archive.note))
        if not go_on.any():
            break
        algorithm.tell(masks, entries, go_on)
        if generation == 1:  # By now Ctrl-C has a leader to show.
            _score_up_front(archive, algorithm.space, strategy, on_progress)


def _enumerate(
    archive: Archive, space: Space, rng: np.random.Generator, on_progress: OnProgress
) -> None:
    # In random order, good leaders come early, and more of the rest are dropped early.
    subsets, start = rng.permutation(space.every_subset()), 0
    searches = np.arange(len(archive.members))
    while start < len(subsets):
        some = subsets[start : start + min(max(start, 64), 8192)]
        archive.score_subsets(searches.repeat(len(some)), np.tile(some, (len(searches), 1)))
        if start == 0:
            _score_up_front(archive, space, None, on_progress)
        start += len(some)
        on_progress(Progress("searching", start / len(subsets), archive.note))


def _score_up_front(
    archive: Archive, space: Space, strategy: Strategy | None, on_progress: OnProgress
) -> None:
    """Score a small space in one request, where that is quicker than many thin ones.

    An accelerator does so in the time of a few generations. Any machine gains where a long search
    would ask for nearly every subset's first fold anyway. The scores only go into the scorer's
    store, so the searches take the same course either way.
    """
    bred = strategy.population * (strategy.generations or 0) if strategy else 0
    cheap = space.count * archive.folds <= 4 * archive.scorer.batch
    if space.count <= MOST_UP_FRONT and (cheap or bred >= LONG_SEARCH * space.count):
        subsets, folds = space.every_subset(), range(archive.folds if cheap else 1)
        search, fold, row = np.meshgrid(archive.members, folds, range(len(subsets)), indexing="ij")
        on_work = reporter(on_progress, "scoring every subset")
        archive.scorer(subsets[row.ravel()], search.ravel(), fold.ravel(), on_work)


def _bred_together(folds: Sequence[int], cells: int) -> list[Int[np.ndarray, " searches"]]:
    """Searches with equal numbers of folds share an archive, as many as memory allows."""
    alike, most = defaultdict(list), max(_BRED_AT_ONCE // cells, 1)
    for search, count in enumerate(folds):
        alike[count].append(search)
    return [
        np.array(members[start : start + most])
        for members in alike.values()
        for start in range(0, len(members), most)
    ]
