"""What one search has learnt of every subset that it tried."""

import math
from collections.abc import Generator, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float

from jaxga.subsets import Subset, size_of

LEADERS = 24
PENALTY = 0.15
"""What a gene costs while searching, in standard errors of a score."""
HOPELESS = 3.0
"""A subset is dropped if its first fold is this many standard deviations behind the leaders'."""


class Ask(NamedTuple):
    """A request for scores. The answer is a (subsets, trials) array, with NaN for a failure."""

    subsets: Sequence[Subset]
    trials: range


T = TypeVar("T")
Steps = Generator[Ask, Float[np.ndarray, "subsets trials"], T]
"""A piece of a search: it yields requests, is sent their answers, and returns its result."""


def fold_noise(scores: Float[np.ndarray, "subsets trials"]) -> float:
    """The standard deviation of a score on one fold, less what its subset and its fold explain."""
    subsets, trials = scores.shape
    if min(subsets, trials) < 2:
        return 0.0
    residual = scores - scores.mean(axis=0) - scores.mean(axis=1, keepdims=True) + scores.mean()
    return math.sqrt((residual**2).sum() / ((subsets - 1) * (trials - 1)))


class Ledger:
    def __init__(self, trials: int, plain: bool) -> None:
        self.trials, self.plain = trials, plain
        self.estimate: dict[Subset, float] = {}
        """Every subset tried: its score, a guess if it was dropped, minus infinity if it failed."""
        self.by_fold: dict[Subset, np.ndarray] = {}
        """The subsets that were scored on every fold."""
        self.leaders: list[Subset] = []
        self.noise = 0.0
        self.jobs = 0

    @property
    def penalty(self) -> float:
        return 0.0 if self.plain else PENALTY * self.noise / math.sqrt(self.trials)

    def merit(self, subset: Subset) -> float:
        return self.estimate[subset] - self.penalty * size_of(subset)

    def ranked(self, subsets: Iterable[Subset]) -> list[Subset]:
        """Best first. A tie goes to the smaller, or under the paper's rules to the earlier."""
        if self.plain:
            return sorted(subsets, key=lambda subset: -self.estimate[subset])
        return sorted(subsets, key=lambda subset: (-self.merit(subset), len(subset)))

    def score(self, subsets: Iterable[Subset]) -> Steps[int]:
        """Score those that are new, sparing the hopeless all but one fold. Returns how many."""
        new = [subset for subset in dict.fromkeys(subsets) if subset not in self.estimate]
        hopeful = new
        if new and not self.plain and self.trials > 1 and len(self.leaders) == LEADERS:
            first = (yield Ask(new, range(1)))[:, 0]
            ahead = np.array([self.by_fold[leader] for leader in self.leaders])
            behind = np.median(ahead[:, 0]) - np.nan_to_num(first, nan=-np.inf)
            self.estimate.update(
                zip(new, (np.median(ahead.mean(1)) - behind).tolist(), strict=True)
            )
            hopeful = [new[i] for i in np.flatnonzero(behind <= HOPELESS * self.noise)]
            self.jobs += len(new) - len(hopeful)
        yield from self.complete(hopeful)
        return len(new)

    def complete(self, subsets: Iterable[Subset]) -> Steps[None]:
        """Score on every fold, however poor."""
        wanted = [subset for subset in dict.fromkeys(subsets) if subset not in self.by_fold]
        if not wanted:
            return
        scores = yield Ask(wanted, range(self.trials))
        self.jobs += scores.size
        means = np.nan_to_num(scores.mean(axis=1), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
        self.by_fold.update(zip(wanted, scores, strict=True))
        self.estimate.update(zip(wanted, means.tolist(), strict=True))
        sound = [wanted[i] for i in np.flatnonzero(np.isfinite(means))]
        self.leaders = self.ranked(self.leaders + sound)[:LEADERS]
        if self.leaders:
            self.noise = fold_noise(np.array([self.by_fold[leader] for leader in self.leaders]))

    def best_by_size(self, subsets: Iterable[Subset]) -> list[Subset]:
        """The highest-scoring of each size that has one, smallest first."""
        best: dict[int, Subset] = {}
        for subset in subsets:
            rival = best.get(len(subset))
            if self.estimate[subset] > (-math.inf if rival is None else self.estimate[rival]):
                best[len(subset)] = subset
        return [best[size] for size in sorted(best)]
