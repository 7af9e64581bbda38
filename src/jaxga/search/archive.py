"""What some searches have learnt of every subset that they tried. No search sees another's."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxga.arrays import Ids, KeyIndex, grown, mixed
from jaxga.search.operators import Populations
from jaxga.search.space import Features, Space
from jaxga.subsets import Subsets, from_masks, keys_of, mask_keys, sizes_of

if TYPE_CHECKING:
    from jaxga.search.genetic import Scorer

LEADERS = 24
PENDING, DROPPED, SCORED = range(3)

Searches = Int[np.ndarray, " subsets"]


@dataclass(frozen=True)
class Rules:
    """How subsets are compared. By default the top score leads, and a tie goes to the earlier."""

    size_penalty: float = 0.0
    """For each feature, in standard errors of a score. With any, a tie goes to the smaller."""
    hopeless: float = math.inf
    """A first fold this many standard deviations behind the leaders' gets a subset dropped."""


class Generation(NamedTuple):
    """One line of a search's history."""

    generation: int
    best_score: float
    """The search score of the leading subset so far."""
    best_size: int
    mean_score: float
    diversity: float
    """The mean number of features in which two individuals differ."""
    subsets_evaluated: int


@dataclass(frozen=True, eq=False)
class Evolved:
    """The subsets of one search, in the order tried."""

    subsets: Subsets
    scores: Float[np.ndarray, " subsets"]
    """The mean over the folds; a guess for one that was dropped; minus infinity if it failed."""
    complete: np.ndarray
    """Whether a subset was scored on every fold, and not dropped after the first."""
    fitness: Float[np.ndarray, " subsets"]
    """The score, less any penalty for the size."""
    leader: Features
    """The fittest. It is empty if every subset failed."""
    top_score: float
    """The leader's."""
    history: list[Generation]

    def features(self, entry: int) -> Features:
        return tuple(feature for feature in self.subsets[entry].tolist() if feature >= 0)

    def best_by_size(self) -> Ids:
        return _best_by_size(np.flatnonzero(self.complete), self.scores, sizes_of(self.subsets))

    def front(self, space: Space) -> list[Features]:
        """The subsets that are fitter than all smaller or cheaper ones, from the smallest up."""
        (entries,) = np.nonzero(self.complete & (self.scores > -np.inf))
        measures = sizes_of(self.subsets) if space.costs is None else space.spent(self.subsets)
        entries = entries[np.lexsort((-self.fitness[entries], measures[entries]))]
        best_so_far = np.maximum.accumulate(self.fitness[entries])
        rises = np.diff(best_so_far, prepend=-np.inf) > 0
        return [self.features(entry) for entry in entries[rises]]


def fold_noise(scores: Float[np.ndarray, "subsets folds"]) -> float:
    """The standard deviation of a score on one fold, less what its subset and its fold explain."""
    subsets, folds = scores.shape
    if min(subsets, folds) < 2:
        return 0.0
    residual = scores - scores.sum(axis=0) / subsets
    residual -= residual.sum(axis=1, keepdims=True) / folds
    return math.sqrt((residual**2).sum() / ((subsets - 1) * (folds - 1)))


def _best_by_size(ids: Ids, scores: np.ndarray, sizes: np.ndarray) -> Ids:
    """The highest-scoring of each size that has one, smallest first."""
    ids = ids[scores[ids] > -np.inf]
    ids = ids[np.lexsort((-scores[ids], sizes[ids]))]
    return ids[np.diff(sizes[ids], prepend=0) > 0]


class Archive:
    """An entry is a subset in one search. Entries are rows of arrays, and the id -1 is no entry."""

    def __init__(self, scorer: "Scorer", members: Searches, rules: Rules) -> None:
        """`members` are the scorer's numbers for these searches, which have as many folds each."""
        self.scorer, self.members, self.rules = scorer, members, rules
        searches, self.folds = len(members), scorer.folds[members[0]]
        self._salts = mixed(mixed(np.arange(searches)))
        """A subset's key plus its search's salt is the key of its entry."""
        self._index = KeyIndex()
        self.subsets = np.full((1, 1), -1, np.int32)
        self.search, self.size, self.status = np.zeros((3, 1), np.int32)
        self.estimate = np.full(1, -np.inf)
        """An entry's score; a guess if it was dropped; minus infinity if it failed."""
        self.by_fold = np.full((1, self.folds), np.nan)
        self.leaders = np.full((searches, LEADERS), -1)
        self.penalty = np.zeros(searches)
        """What a feature costs in each search."""
        self._tried = np.zeros(searches, int)
        self._histories: list[list[Generation]] = [[] for _ in members]
        self._dropping = self.folds > 1 and rules.hopeless < math.inf
        self._first_bar = np.full(searches, -np.inf)
        self._first_to_mean = np.zeros(searches)

    def fitness(self, ids: Ids, search: Searches | int) -> np.ndarray:
        return self.estimate[ids] - self.penalty[search] * self.size[ids]

    @property
    def note(self) -> str:
        """On the first search's leader."""
        if (leader := self.leaders[0, 0]) < 0:
            return ""
        return f"search score {self.estimate[leader]:.3f} from {self.size[leader]} columns"

    def score_masks(self, searches: Searches, masks: Populations) -> Ids:
        """The entries of a population of each of these searches. The new ones are scored."""
        keys = mask_keys(masks) + self._salts[searches][:, None]
        ids, new = self._index.add(keys.ravel())
        if len(new):
            subsets = from_masks(masks.reshape(-1, masks.shape[-1])[new])
            self._enter(ids[new], searches[new // masks.shape[1]], subsets)
        return ids.reshape(keys.shape)

    def score_subsets(self, search: Searches, subsets: Subsets) -> None:
        ids, new = self._index.add(keys_of(subsets) + self._salts[search])
        self._enter(ids[new], search[new], subsets[new])

    def log_generation(self, search: int, masks: np.ndarray, entries: Ids) -> Generation:
        history, leader, size = self._histories[search], self.leaders[search, 0], len(entries)
        scores, holders = self.estimate[entries], masks.sum(axis=0)
        scores = scores[scores > -np.inf]
        line = Generation(
            generation=len(history) + 1,
            best_score=float(self.estimate[leader]) if leader >= 0 else np.nan,
            best_size=int(self.size[leader]),
            mean_score=float(scores.sum() / len(scores)) if len(scores) else np.nan,
            diversity=2 * int(holders @ (size - holders)) / (size * (size - 1)),
            subsets_evaluated=int(self._tried[search]),
        )
        history.append(line)
        return line

    def so_far(self, search: int) -> Evolved:
        ids, leader = self._entries(search), self.leaders[search, 0]
        return Evolved(
            self.subsets[ids],
            self.estimate[ids],
            self.status[ids] == SCORED,
            self.fitness(ids, search),
            tuple(self.subsets[leader, : self.size[leader]].tolist()),
            float(self.estimate[leader]),
            self._histories[search],
        )

    def finished(self) -> list[Evolved]:
        """Each search, once its best subset of each size has been scored on every fold."""
        searches = range(len(self.members))
        best = [_best_by_size(self._entries(each), self.estimate, self.size) for each in searches]
        self._complete(np.concatenate(best))
        return [self.so_far(search) for search in searches]

    def _entries(self, search: int) -> Ids:
        return np.flatnonzero((self.search == search) & (self.status != PENDING))

    def _enter(self, ids: Ids, search: Searches, subsets: Subsets) -> None:
        """Score new entries, sparing the hopeless all but one fold."""
        count = self._index.count
        if count >= len(self.size) or subsets.shape[1] > self.subsets.shape[1]:
            self.subsets = grown(self.subsets, -1, count, subsets.shape[1])
            self.estimate = grown(self.estimate, -np.inf, count)
            self.by_fold = grown(self.by_fold, np.nan, count)
            self.search, self.size, self.status = (
                grown(array, 0, count) for array in (self.search, self.size, self.status)
            )
        self.subsets[ids, : subsets.shape[1]] = subsets
        self.search[ids], self.size[ids] = search, sizes_of(subsets)
        self._tried += np.bincount(search, minlength=len(self._tried))
        if self._dropping:
            self._score(ids, range(1))
            first = np.where(np.isfinite(self.by_fold[ids, 0]), self.by_fold[ids, 0], -np.inf)
            self.estimate[ids], self.status[ids] = first + self._first_to_mean[search], DROPPED
            ids = ids[first >= self._first_bar[search]]
        self._complete(ids)

    def _complete(self, ids: Ids) -> None:
        """Score these distinct entries on every fold, however poor they are."""
        ids = ids[self.status[ids] != SCORED]
        if not len(ids):
            return
        self._score(ids, range(int(self._dropping), self.folds))
        means = self.by_fold[ids].mean(axis=1)
        sound = np.isfinite(means)
        self.estimate[ids], self.status[ids] = np.where(sound, means, -np.inf), SCORED
        self._promote(ids[sound])

    def _score(self, ids: Ids, folds: range) -> None:
        each, fold = ids.repeat(len(folds)), np.tile(np.array(folds), len(ids))
        scores = self.scorer(self.subsets[each], self.members[self.search[each]], fold)
        self.by_fold[each, fold] = scores

    def _promote(self, ids: Ids) -> None:
        """Rank these beside the leaders of their searches."""
        (touched,) = np.bincount(self.search[ids]).nonzero()
        before = self.leaders[touched]
        ids = np.concatenate([before[before >= 0], ids])
        search = self.search[ids]
        tie = self.size[ids] if self.rules.size_penalty else np.zeros(len(ids))
        order = np.lexsort((tie, -self.fitness(ids, search), search))
        ids, search = ids[order], search[order]
        place = np.arange(len(ids)) - search.searchsorted(search)
        leading = place < LEADERS
        self.leaders[search[leading], place[leading]] = ids[leading]
        if self.folds > 1:
            for changed in touched[(self.leaders[touched] != before).any(axis=1)].tolist():
                self._measure(changed)

    def _measure(self, search: int) -> None:
        """What follows from the leaders' scores: the penalty, and the bar for a first fold."""
        leaders = self.leaders[search][self.leaders[search] >= 0]
        noise = fold_noise(self.by_fold[leaders])
        self.penalty[search] = self.rules.size_penalty * noise / math.sqrt(self.folds)
        if self._dropping and len(leaders) == LEADERS:
            first, mean = (
                np.sort(scores)[LEADERS // 2]
                for scores in (self.by_fold[leaders, 0], self.estimate[leaders])
            )
            self._first_bar[search] = first - self.rules.hopeless * noise
            self._first_to_mean[search] = mean - first
