"""Choosing the winner. The leaders owe some of their lead to their folds, so they get new ones."""

import math
from collections.abc import Iterable

import numpy as np

from jaxga.search.ledger import Ask, Ledger, Steps, fold_noise
from jaxga.search.settings import Hints
from jaxga.search.space import Space
from jaxga.subsets import Subset, from_masks, genes_of, subset_of, to_masks

FINALISTS = 12
PENALTY = 0.4
"""What a gene must add to a finalist's score, in standard errors."""
STRANGER_PENALTY = 1.5
"""Likewise for a gene with no other evidence of signal: the luckiest of many gains this much,
and more past 500 genes."""
PRUNING_ROUNDS = 4
MOST_TO_PRUNE = 48
TRUSTED = 0.01
"""A winner needs no backing if the standard error is under this share of its lead over chance."""
USEFUL = 0.25
"""Backing must, on its own, reach this share of the winner's lead over chance."""
MOST_OPTIMISM = 14.0
"""In standard errors: a winner that leads its backed self by more does not owe that to luck."""
MOST_BACKED = 100
DRAWS = 4
PLATEAU = 0.03
"""More columns have stopped helping once they add under this share of the lead."""


class Finals:
    def __init__(
        self, ledger: Ledger, space: Space, hints: Hints, fresh: range, rng: np.random.Generator
    ) -> None:
        self.ledger, self.space, self.hints = ledger, space, hints
        self.fresh, self.rng = fresh, rng
        self.by_fold: dict[Subset, np.ndarray] = {}
        self.error = 0.0
        self.cost = np.full(space.genes, STRANGER_PENALTY * max(math.log(space.genes, 500), 1))
        self.cost[[gene for copies in hints.reserve for gene in copies]] = PENALTY

    def choose(self) -> Steps[Subset]:
        ledger = self.ledger
        smaller = [
            s for s in ledger.best_by_size(ledger.by_fold) if len(s) < len(ledger.leaders[0])
        ]
        finalists = ledger.leaders[:FINALISTS]
        yield from self._score(finalists + smaller[-FINALISTS:])
        scores = np.array([self.by_fold[subset] for subset in finalists])
        # Repeats reuse the same rows, so they do not narrow the error as new rows would.
        self.error = fold_noise(scores[np.isfinite(scores).all(axis=1)]) / math.sqrt(ledger.trials)
        winner = max(self.by_fold, key=self._merit)
        for _ in range(PRUNING_ROUNDS):
            pruned = yield from self._prune(winner)
            if pruned == winner:
                break
            winner = pruned
        return (yield from self._back(winner))

    def _score(self, subsets: Iterable[Subset]) -> Steps[None]:
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self.by_fold]
        if new:
            self.by_fold.update(zip(new, (yield Ask(new, self.fresh)), strict=True))

    def _mean(self, subset: Subset) -> float:
        mean = float(self.by_fold[subset].mean())
        return mean if math.isfinite(mean) else -math.inf

    def _merit(self, subset: Subset) -> tuple[float, int]:
        return self._mean(subset) - self.error * self.cost[genes_of(subset)].sum(), -len(subset)

    def _prune(self, subset: Subset) -> Steps[Subset]:
        """Try the subset without each gene, then without the two, three or more least missed."""
        genes = set(genes_of(subset).tolist())
        spare = len(genes) - self.space.smallest
        if not spare or len(genes) > MOST_TO_PRUNE:
            return subset
        without = {gene: subset_of(genes - {gene}) for gene in sorted(genes - {*self.space.forced})}
        yield from self._score(without.values())
        idle = [gene for gene in without if self._merit(without[gene]) > self._merit(subset)]
        idle.sort(key=lambda gene: -self._mean(without[gene]))
        shorter = [subset_of(genes - {*idle[:n]}) for n in range(1, min(len(idle), spare) + 1)]
        yield from self._score(shorter)
        return max([subset, *shorter], key=self._merit)

    def _back(self, winner: Subset) -> Steps[Subset]:
        """Add columns that have signal of their own, where rows are too few to trust the winner.

        Among many useful columns, a search keeps the few that were lucky on these rows, and new
        folds of the same rows cannot show that. Random subsets have no such luck, so they say how
        many of those columns a model really needs.
        """
        genes, space = genes_of(winner).tolist(), self.space
        lead = self._mean(winner) - self.hints.chance
        room = min(space.largest, space.genes // 2, MOST_BACKED) - len(genes)
        spare = [copies[0] for copies in self.hints.reserve if set(copies).isdisjoint(genes)]
        if room <= 0 or not spare or not self.error > TRUSTED * lead:
            return winner
        pool = genes + spare[:room]
        backing, backed = self._allowed(spare[:room]), subset_of(pool)
        yield from self._score([backing, backed])
        if self._mean(backing) - self.hints.chance < USEFUL * lead:
            return winner
        size, slack = len(genes), self.error / 2
        while size < len(pool):
            draws = [self._allowed(self.rng.permutation(pool)[:size]) for _ in range(DRAWS)]
            yield from self._score(draws)
            if np.mean([self._mean(draw) for draw in draws]) >= self._mean(backed) - slack:
                break
            size, slack = 2 * size, max(self.error, PLATEAU * lead)
        # The plateau is found roughly, and too few columns cost more than too many.
        backed = subset_of(pool[: size if size == len(genes) else 2 * size])
        yield from self._score([backed])
        lost = self._mean(winner) - self._mean(backed)
        return winner if lost > MOST_OPTIMISM * self.error else backed

    def _allowed(self, genes: Iterable[int]) -> Subset:
        """These genes, brought within the size limits and given the kept ones."""
        masks = to_masks([subset_of(genes)], self.space.genes)
        return from_masks(self.space.repair(masks, self.rng))[0]
