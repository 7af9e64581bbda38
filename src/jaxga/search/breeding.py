"""The populations of several searches, bred together a generation at a time."""

from collections.abc import Sequence

import numpy as np

from jaxga.search import operators
from jaxga.search.archive import Archive
from jaxga.search.asking import Steps
from jaxga.search.hints import Hints
from jaxga.search.operators import Populations, picked
from jaxga.search.space import Space
from jaxga.search.strategy import Strategy
from jaxga.subsets import from_masks, mask_keys, to_masks


class Breeder:
    def __init__(
        self,
        archive: Archive,
        space: Space,
        strategy: Strategy,
        hints: Sequence[Hints],
        rng: np.random.Generator,
    ) -> None:
        self.archive, self.space, self.strategy, self.rng = archive, space, strategy, rng
        self.searches = np.arange(len(hints))
        """Those that are still running."""
        self.odds = np.array([each.odds for each in hints], np.float32)
        self.masks = space.repair(strategy.first(space, hints, rng), rng)
        self.ids = np.full(self.masks.shape[:2], -1)
        """Each individual's entry in the archive, once it has been scored."""
        self._hall_of_fame: list[np.ndarray] = []

    def score(self) -> Steps[int]:
        """Score the present generation. Returns how many of its subsets were new."""
        archive, (_, size, genes) = self.archive, self.masks.shape
        keys = mask_keys(self.masks) + archive.salts[self.searches][:, None]
        ids, new = archive.find(keys.ravel())
        if len(new):
            subsets = from_masks(self.masks.reshape(-1, genes)[new])
            archive.enter(ids[new], self.searches[new // size], subsets)
            yield from archive.score(ids[new])
        self.ids = ids.reshape(keys.shape)
        return len(new)

    def keep(self, running: np.ndarray) -> None:
        self.searches, self.odds = self.searches[running], self.odds[running]
        self.masks, self.ids = self.masks[running], self.ids[running]

    def breed(self) -> None:
        """Replace each population: the best so far, their generation's children, and immigrants."""
        strategy, rng = self.strategy, self.rng
        elites = self._masks_of(self.archive.leaders[self.searches, : strategy.elites])
        immigrants = strategy.immigrants(self.space, self.odds, rng)
        parents = self._parents(strategy.population - strategy.elites - immigrants.shape[1])
        children = operators.uniform_crossover(*parents, strategy.crossover_rate, rng)
        if strategy.mutation_rate is None:
            children = strategy.mutate(children, self.odds, rng)
        else:
            children = operators.flip_bits(children, strategy.mutation_rate, rng)
        self.masks = self.space.repair(np.concatenate([elites, children, immigrants], axis=1), rng)

    def _parents(self, count: int) -> tuple[Populations, Populations]:
        strategy, rng, masks = self.strategy, self.rng, self.masks
        merit = self.archive.merit(self.ids, self.searches[:, None])
        if strategy.selection == "tournament":
            winners = operators.tournament(merit, 2 * count, strategy.entrants, rng)
            return picked(masks, winners[:, :count]), picked(masks, winners[:, count:])
        by_share = picked(masks, operators.proportional(merit, count, rng))
        if strategy.selection == "proportional":
            return by_share, masks[:, rng.integers(strategy.population, size=count)]
        best = np.full(len(self.archive.leaders), -1)
        best[self.searches] = self.ids[np.arange(len(merit)), merit.argmax(axis=1)]
        self._hall_of_fame.append(best)
        famous = [self._hall_of_fame[i] for i in rng.integers(len(self._hall_of_fame), size=count)]
        return self._masks_of(np.array(famous).T[self.searches]), by_share

    def _masks_of(self, ids: np.ndarray) -> Populations:
        masks = to_masks(self.archive.subsets.take(ids.ravel(), axis=0), self.space.genes)
        return masks.reshape(*ids.shape, -1)
