"""The genetic algorithm: one population, bred a generation at a time."""

import numpy as np

from jaxga.search import operators
from jaxga.search.ledger import Ledger, Steps
from jaxga.search.settings import Hints, SearchSettings
from jaxga.search.space import Masks, Space
from jaxga.subsets import Subset, from_masks, to_masks

ELITE_SHARE = 0.125
IMMIGRANT_SHARE = 0.2
"""Random newcomers in each generation. They find columns that only matter together."""
LARGEST_NEWCOMER = 16


class Population:
    def __init__(
        self, space: Space, settings: SearchSettings, hints: Hints, rng: np.random.Generator
    ) -> None:
        self.space, self.settings, self.hints, self.rng = space, settings, hints, rng
        self.hall_of_fame: list[Subset] = []
        self.merit = np.zeros(settings.population)
        self.scores = np.zeros(settings.population)
        if settings.plain:
            masks = rng.random((settings.population, space.genes), np.float32) < 0.5
        else:
            seeds = to_masks(hints.seeds[: settings.population * 2 // 3], space.genes)
            masks = np.concatenate([seeds, self._newcomers(settings.population - len(seeds))])
        self.masks = space.repair(masks, rng)

    def score(self, ledger: Ledger) -> Steps[int]:
        """Score the present generation. Returns how many of its subsets were new."""
        subsets = from_masks(self.masks)
        new = yield from ledger.score(subsets)
        self.scores = np.array([ledger.estimate[subset] for subset in subsets])
        self.merit = self.scores - ledger.penalty * np.count_nonzero(self.masks, axis=1)
        self.hall_of_fame.append(subsets[int(self.merit.argmax())])
        return new

    def breed(self, leaders: list[Subset]) -> None:
        """Replace the population: the best so far, their generation's children, and immigrants."""
        settings, rng, size = self.settings, self.rng, self.settings.population
        elites = leaders[: 1 if settings.plain else max(int(size * ELITE_SHARE), 1)]
        immigrants = 0 if settings.plain else int(size * IMMIGRANT_SHARE)
        first, second = self._parents(size - len(elites) - immigrants)
        children = operators.uniform_crossover(first, second, settings.crossover_rate, rng)
        if settings.mutation_rate is not None:
            children = operators.flip_bits(children, settings.mutation_rate, rng)
        elif settings.plain:
            children = operators.flip_bits(children, 1 / self.space.genes, rng)
        else:
            children = operators.add_and_drop(children, self.hints.odds, rng)
        parts = [to_masks(elites, self.space.genes), children]
        if immigrants:
            parts.append(self._newcomers(immigrants))
        self.masks = self.space.repair(np.concatenate(parts), rng)

    def _parents(self, count: int) -> tuple[Masks, Masks]:
        settings, rng, masks = self.settings, self.rng, self.masks
        if settings.selection == "tournament":
            share = settings.tournament_share
            entrants = 3 if share is None else max(round(share * len(masks)), 1)
            winners = masks[operators.tournament(self.merit, 2 * count, entrants, rng)]
            return winners[:count], winners[count:]
        by_share = masks[operators.proportional(self.merit, count, rng)]
        if settings.selection == "proportional":
            return by_share, masks[rng.integers(len(masks), size=count)]
        famous = [self.hall_of_fame[i] for i in rng.integers(len(self.hall_of_fame), size=count)]
        return to_masks(famous, self.space.genes), by_share

    def _newcomers(self, count: int) -> Masks:
        largest = min(LARGEST_NEWCOMER, max(self.space.genes * 2 // 3, 2))
        sizes = self.rng.integers(2, largest, size=count, endpoint=True)
        return self.space.draw(sizes, self.hints.odds, self.rng)
