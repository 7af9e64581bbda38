"""Choosing the winner. The leaders owe some of their lead to their folds, so they get new ones."""

import math
from collections.abc import Iterable

import numpy as np

from jaxga.search.archive import SCORED, Archive, fold_noise
from jaxga.search.asking import Steps, scores_on
from jaxga.search.hints import Hints
from jaxga.search.space import Space
from jaxga.subsets import subsets_of, to_masks

Subset = frozenset[int]

FINALISTS = 12
PENALTY = 0.4
"""What a gene must add to a finalist's score, in standard errors."""
STRANGER_PENALTY = 1.5
"""Likewise for a gene with no other evidence of signal: the luckiest of many gains this much,
and more past 500 genes."""
PRUNING_ROUNDS = 4
MOST_TO_PRUNE = 48
TRUSTED = 0.01
"""A winner stands if the standard error is under this share of its lead over chance."""
USEFUL = 0.25
"""Added columns must, alone, reach this share of the winner's lead over chance."""
MOST_OPTIMISM = 14.0
"""In standard errors: a winner that leads its widened self by more does not owe that to luck."""
MOST_WIDENED = 100
DRAWS = 4
PLATEAU = 0.03
"""More columns have stopped helping once they add under this share of the lead."""


class Finals:
    def __init__(
        self,
        archive: Archive,
        search: int,
        space: Space,
        hints: Hints,
        fresh: int,
        rng: np.random.Generator,
    ) -> None:
        self.archive, self.search, self.space, self.hints = archive, search, space, hints
        self.fresh, self.rng = range(archive.folds, archive.folds + fresh), rng
        self.means: dict[Subset, float] = {}
        self.error = 0.0
        self.cost = np.full(space.genes, STRANGER_PENALTY * max(math.log(space.genes, 500), 1))
        self.cost[[gene for copies in hints.evident for gene in copies]] = PENALTY

    def choose(self) -> Steps[Subset]:
        archive, entries = self.archive, self.archive.entries(self.search)
        leaders = archive.leaders[self.search, :FINALISTS]
        leaders, best = (
            leaders[leaders >= 0],
            archive.best_by_size(entries[archive.status[entries] == SCORED]),
        )
        smaller = best[archive.size[best] < archive.size[leaders[0]]][-FINALISTS:]
        scores = yield from self._score(frozenset(archive.genes(e)) for e in (*leaders, *smaller))
        scores = scores[: len(leaders)]
        # Repeats reuse the same rows, so they do not narrow the error as new rows would.
        self.error = fold_noise(scores[np.isfinite(scores).all(axis=1)]) / math.sqrt(archive.folds)
        winner = max(self.means, key=self._merit)
        for _ in range(PRUNING_ROUNDS):
            pruned = yield from self._prune(winner)
            if pruned == winner:
                break
            winner = pruned
        return (yield from self._widen(winner))

    def _score(self, subsets: Iterable[Subset]) -> Steps[np.ndarray]:
        """Returns the scores, by fold, of those that had none."""
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self.means]
        first_fold = self.archive.first_fold[self.search]
        scores = yield from scores_on(subsets_of(new), first_fold, self.fresh)
        means = scores.mean(axis=1)
        self.means.update(
            zip(new, np.where(np.isfinite(means), means, -np.inf).tolist(), strict=True)
        )
        return scores

    def _merit(self, subset: Subset) -> tuple[float, int]:
        return self.means[subset] - self.error * self.cost[sorted(subset)].sum(), -len(subset)

    def _prune(self, subset: Subset) -> Steps[Subset]:
        """Try the subset without each gene, then without the two, three or more least missed."""
        spare = len(subset) - self.space.smallest
        if not spare or len(subset) > MOST_TO_PRUNE:
            return subset
        without = {gene: subset - {gene} for gene in sorted(subset - {*self.space.forced})}
        yield from self._score(without.values())
        idle = [gene for gene in without if self._merit(without[gene]) > self._merit(subset)]
        idle.sort(key=lambda gene: -self.means[without[gene]])
        shorter = [subset - {*idle[:n]} for n in range(1, min(len(idle), spare) + 1)]
        yield from self._score(shorter)
        return max([subset, *shorter], key=self._merit)

    def _widen(self, winner: Subset) -> Steps[Subset]:
        """Add columns that have signal of their own, where rows are too few to trust the winner.

        Among many useful columns, a search keeps the few that were lucky on these rows, and new
        folds of the same rows cannot show that. Random subsets have no such luck, so they say how
        many of those columns a model really needs.
        """
        genes, space = sorted(winner), self.space
        lead = self.means[winner] - self.hints.chance
        room = min(space.largest, space.genes // 2, MOST_WIDENED) - len(genes)
        spare = [copies[0] for copies in self.hints.evident if set(copies).isdisjoint(genes)]
        if room <= 0 or not spare or not self.error > TRUSTED * lead:
            return winner
        pool = genes + spare[:room]
        added, widened = self._allowed(spare[:room]), frozenset(pool)
        yield from self._score([added, widened])
        if self.means[added] - self.hints.chance < USEFUL * lead:
            return winner
        size, slack = len(genes), self.error / 2
        while size < len(pool):
            draws = [self._allowed(self.rng.permutation(pool)[:size]) for _ in range(DRAWS)]
            yield from self._score(draws)
            if np.mean([self.means[draw] for draw in draws]) >= self.means[widened] - slack:
                break
            size, slack = 2 * size, max(self.error, PLATEAU * lead)
        # The plateau is found roughly, and too few columns cost more than too many.
        widened = frozenset(pool[: size if size == len(genes) else 2 * size])
        yield from self._score([widened])
        lost = self.means[winner] - self.means[widened]
        return winner if lost > MOST_OPTIMISM * self.error else widened

    def _allowed(self, genes: Iterable[int]) -> Subset:
        """These genes, brought within the size limits and given the kept ones."""
        masks = to_masks(subsets_of([list(genes)]), self.space.genes)
        return frozenset(np.flatnonzero(self.space.repair(masks, self.rng)).tolist())
