"""Choosing the winner. The leaders owe some of their lead to their folds, so they get fresh ones."""

import math
from collections.abc import Iterable

import numpy as np

from jaxga.data.subsets import Subset, genes_of, size_of, subset_of
from jaxga.search.ledger import Ask, Ledger, Steps, fold_noise
from jaxga.search.settings import Hints
from jaxga.search.space import Space

FINALISTS = 12
PENALTY = 0.4
"""What a gene must add to a finalist's score, in standard errors."""
PRUNING_ROUNDS = 4
MOST_TO_PRUNE = 48


class Finals:
    def __init__(self, ledger: Ledger, space: Space, hints: Hints, fresh: range) -> None:
        self.ledger, self.space, self.hints, self.fresh = ledger, space, hints, fresh
        self.by_fold: dict[Subset, np.ndarray] = {}
        self.error = 0.0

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
        return winner

    def _score(self, subsets: Iterable[Subset]) -> Steps[None]:
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self.by_fold]
        if new:
            self.by_fold.update(zip(new, (yield Ask(new, self.fresh)), strict=True))

    def _mean(self, subset: Subset) -> float:
        mean = float(self.by_fold[subset].mean())
        return mean if math.isfinite(mean) else -math.inf

    def _merit(self, subset: Subset) -> tuple[float, int]:
        return self._mean(subset) - PENALTY * self.error * size_of(subset), -len(subset)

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
