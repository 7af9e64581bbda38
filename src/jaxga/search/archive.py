"""What some searches have learnt of every subset that they tried. No search sees another's."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from jaxga.arrays import Ids, KeyIndex, Keys, grown, mixed
from jaxga.search.asking import Steps, scores_on
from jaxga.subsets import Subsets, keys_of, sizes_of

LEADERS = 24
PENDING, DROPPED, SCORED = range(3)

Searches = Int[np.ndarray, " subsets"]


@dataclass(frozen=True)
class Rules:
    """How subsets are compared. By default the top score leads, and a tie goes to the earlier."""

    gene_cost: float = 0.0
    """In standard errors of a score. With any cost, a tie goes to the smaller subset."""
    hopeless: float = math.inf
    """A first fold this many standard deviations behind the leaders' gets a subset dropped."""


def fold_noise(scores: Float[np.ndarray, "subsets folds"]) -> float:
    """The standard deviation of a score on one fold, less what its subset and its fold explain."""
    subsets, folds = scores.shape
    if min(subsets, folds) < 2:
        return 0.0
    residual = scores - scores.sum(axis=0) / subsets
    residual -= residual.sum(axis=1, keepdims=True) / folds
    return math.sqrt((residual**2).sum() / ((subsets - 1) * (folds - 1)))


class Archive:
    """An entry is a subset in one search. Entries are rows of arrays, and the id -1 is no entry."""

    def __init__(self, first_fold: Int[np.ndarray, " searches"], folds: int, rules: Rules) -> None:
        self.first_fold, self.folds, self.rules = first_fold, folds, rules
        searches = len(first_fold)
        self.salts = mixed(mixed(np.arange(searches)))
        """A subset's key plus its search's salt is the key of its entry."""
        self._index = KeyIndex()
        self.subsets = np.full((1, 1), -1, np.int32)
        self.search, self.size, self.status = np.zeros((3, 1), np.int32)
        self.estimate = np.full(1, -np.inf)
        """An entry's score; a guess if it was dropped; minus infinity if it failed."""
        self.by_fold = np.full((1, folds), np.nan)
        self.leaders = np.full((searches, LEADERS), -1)
        self.tried = np.zeros(searches, int)
        self.penalty = np.zeros(searches)
        """What a gene costs in each search."""
        self.jobs = 0
        self._dropping = folds > 1 and rules.hopeless < math.inf
        self._first_bar = np.full(searches, -np.inf)
        self._first_to_mean = np.zeros(searches)

    @property
    def count(self) -> int:
        return self._index.count

    def merit(self, ids: Ids, search: Searches | int) -> np.ndarray:
        return self.estimate[ids] - self.penalty[search] * self.size[ids]

    def entries(self, search: int) -> Ids:
        """In the order tried."""
        return np.flatnonzero((self.search == search) & (self.status != PENDING))

    def genes(self, entry: int) -> tuple[int, ...]:
        return tuple(self.subsets[entry, : self.size[entry]].tolist())

    def find(self, keys: Keys) -> tuple[Ids, Ids]:
        """Each key's entry, and the positions of the new ones, which must now be `enter`ed."""
        return self._index.add(keys)

    def enter(self, ids: Ids, search: Searches, subsets: Subsets) -> None:
        if self.count >= len(self.size) or subsets.shape[1] > self.subsets.shape[1]:
            self.subsets = grown(self.subsets, -1, self.count, subsets.shape[1])
            self.estimate = grown(self.estimate, -np.inf, self.count)
            self.by_fold = grown(self.by_fold, np.nan, self.count)
            self.search, self.size, self.status = (
                grown(array, 0, self.count) for array in (self.search, self.size, self.status)
            )
        self.subsets[ids, : subsets.shape[1]] = subsets
        self.search[ids], self.size[ids] = search, sizes_of(subsets)
        self.tried += np.bincount(search, minlength=len(self.tried))

    def add(self, search: Searches, subsets: Subsets) -> tuple[Ids, Ids]:
        """These subsets' entries, and those of them that are new."""
        ids, new = self.find(keys_of(subsets) + self.salts[search])
        self.enter(ids[new], search[new], subsets[new])
        return ids, ids[new]

    def score(self, new: Ids) -> Steps[None]:
        """Score new entries, sparing the hopeless all but one fold."""
        if not self._dropping:
            yield from self.complete(new)
            return
        first, search = (yield from self._ask(new, range(1)))[:, 0], self.search[new]
        first = np.where(np.isfinite(first), first, -np.inf)
        self.estimate[new], self.status[new] = first + self._first_to_mean[search], DROPPED
        yield from self.complete(new[first >= self._first_bar[search]])

    def complete(self, ids: Ids) -> Steps[None]:
        """Score these distinct entries on every fold, however poor they are."""
        ids = ids[self.status[ids] != SCORED]
        if not len(ids):
            return
        known = int((self.status[ids] == DROPPED).all())
        yield from self._ask(ids, range(known, self.folds))
        means = self.by_fold[ids].mean(axis=1)
        sound = np.isfinite(means)
        self.estimate[ids], self.status[ids] = np.where(sound, means, -np.inf), SCORED
        self._promote(ids[sound])

    def best_by_size(self, ids: Ids) -> Ids:
        """The highest-scoring of each size that has one, smallest first."""
        ids = ids[self.estimate[ids] > -np.inf]
        ids = ids[np.lexsort((-self.estimate[ids], self.size[ids]))]
        return ids[np.diff(self.size[ids], prepend=0) > 0]

    def _ask(self, ids: Ids, folds: range) -> Steps[np.ndarray]:
        scores = yield from scores_on(self.subsets[ids], self.first_fold[self.search[ids]], folds)
        self.by_fold[ids, folds.start : folds.stop] = scores
        self.jobs += scores.size
        return scores

    def _promote(self, ids: Ids) -> None:
        """Rank these beside the leaders of their searches."""
        (touched,) = np.bincount(self.search[ids]).nonzero()
        before = self.leaders[touched]
        ids = np.concatenate([before[before >= 0], ids])
        search, tie = self.search[ids], self.size[ids] * bool(self.rules.gene_cost)
        order = np.lexsort((tie, -self.merit(ids, search), search))
        ids, search = ids[order], search[order]
        place = np.arange(len(ids)) - search.searchsorted(search)
        leading = place < LEADERS
        self.leaders[search[leading], place[leading]] = ids[leading]
        if self.folds > 1:
            for changed in touched[(self.leaders[touched] != before).any(axis=1)].tolist():
                self._measure(changed)

    def _measure(self, search: int) -> None:
        """What follows from the leaders' scores: a gene's cost, and the bar for a first fold."""
        leaders = self.leaders[search][self.leaders[search] >= 0]
        noise = fold_noise(self.by_fold[leaders])
        self.penalty[search] = self.rules.gene_cost * noise / math.sqrt(self.folds)
        if self._dropping and len(leaders) == LEADERS:
            first, mean = (
                np.sort(scores)[LEADERS // 2]
                for scores in (self.by_fold[leaders, 0], self.estimate[leaders])
            )
            self._first_bar[search] = first - self.rules.hopeless * noise
            self._first_to_mean[search] = mean - first
