"""Blocks of scouts as single jobs. Only what a block adds up to is stored, so millions fit."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxga.arrays import firsts
from jaxga.engine.jobs import Finished, Jobs, Method, Runner
from jaxga.ranking.magnitude import feature_magnitudes
from jaxga.ranking.teams import Teams
from jaxga.resampling.folds import Fold, fingerprint
from jaxga.resampling.seeds import model_seeds
from jaxga.scoring.evaluator import Model
from jaxga.subsets import Subsets, fitted, keys_of, rising, whole

BLOCK_SCOUTS = 4096
"""A few calls of the GPU kernel, and a few seconds of a processor."""
CANDIDATES, LARGEST_CANDIDATE = 12, 6
_KEPT_FEATURES = 512
"""The first block reports on every feature, and a later one on its best."""
_BEST_TEAMS = 256

logger = logging.getLogger("jaxga")


@dataclass(frozen=True)
class Sighting:
    """What some scouts saw. A share of 1 is an even part of a scout's weight."""

    features: np.ndarray
    shares: Float[np.ndarray, "2 features"]
    """Each feature's second best and best."""
    candidates: Subsets
    """Features that stood out together in a team."""
    strengths: Float[np.ndarray, " candidates"]

    def packed(self) -> np.ndarray:
        candidates = np.column_stack([fitted(self.candidates, LARGEST_CANDIDATE), self.strengths])
        counts = [len(self.features), len(candidates)]
        return np.concatenate([counts, self.features, self.shares.ravel(), candidates.ravel()])

    @classmethod
    def unpacked(cls, values: np.ndarray) -> "Sighting":
        features, candidates = values[:2].astype(int).tolist()
        seen = values[2 : 2 + 3 * features].reshape(3, features)
        led = values[2 + 3 * features :][: candidates * (LARGEST_CANDIDATE + 1)].reshape(
            candidates, LARGEST_CANDIDATE + 1
        )
        return cls(seen[0].astype(int), seen[1:], led[:, :-1].astype(np.int32), led[:, -1])


def best_candidates(candidates: Subsets, strengths: np.ndarray) -> tuple[Subsets, np.ndarray]:
    order = np.argsort(-strengths, kind="stable")
    order = order[firsts(keys_of(candidates[order]))[:CANDIDATES]]
    return candidates[order], strengths[order]


@dataclass
class ScoutBlocks:
    """A `Model`, and its own `Runner`. A job's seed is the number of its block."""

    scouts: Model
    teams: Teams
    seed: int
    searches_to_announce: int = 0
    """If not 0, the time that this many searches will spend here is said first."""
    batch: int = 1

    @property
    def block_rounds(self) -> int:
        return max(BLOCK_SCOUTS // self.teams.each_round, 1)

    @property
    def blocks(self) -> int:
        return -(-self.teams.rounds // self.block_rounds)

    def jobs(self, blocks: range, folds: int) -> Jobs:
        fold = np.arange(folds).repeat(len(blocks))
        return Jobs.of(whole(1), fold, np.tile(np.array(blocks), folds))

    def runner(self, folds: Sequence[Fold], expected: int) -> Runner:
        self._inner = self.scouts.runner(folds, min(self.teams.count, BLOCK_SCOUTS))
        return self

    @property
    def folds(self) -> Sequence[Fold]:
        return self._inner.folds

    @property
    def identity(self) -> str:
        return fingerprint(self._inner.identity, self.teams, self.seed)

    def methods(self, jobs: Jobs) -> set[Method]:
        return self._inner.methods(self._sample(jobs))

    def expect(self, inputs: Sequence[int]) -> None:
        """The teams' sizes are known."""

    def prepare(self, jobs: Jobs) -> None:
        self._inner.prepare(self._sample(jobs))

    def run(self, jobs: Jobs) -> Iterator[Finished]:
        if self.searches_to_announce and len(jobs):
            self._announce(int(jobs.fold[0]))
        for block in np.unique(jobs.seed).tolist():
            rounds = range(self.teams.rounds)[block * self.block_rounds :][: self.block_rounds]
            teams, own = self.teams.deal(rounds, self.seed), np.flatnonzero(jobs.seed == block)
            seeds = model_seeds(self.seed, "scouts", rounds.stop)[rounds.start :]
            seeds = seeds.repeat(self.teams.each_round)
            folds = jobs.fold[own]
            scouts = Jobs.of(
                np.tile(teams, (len(own), 1)), folds.repeat(len(teams)), np.tile(seeds, len(own))
            )
            by_fold = np.split(self._train(scouts), len(own))
            for at, fold, found in zip(own, folds, by_fold, strict=True):
                magnitudes = feature_magnitudes(found, teams, self.folds[fold].view.encoder)
                sighting = self._pooled(magnitudes, teams, None if block == 0 else _KEPT_FEATURES)
                yield Finished(np.array([at]), sighting.packed()[None])

    def _sample(self, jobs: Jobs) -> Jobs:
        """A round on each fold of these jobs."""
        teams, folds = self.teams.deal(range(1), self.seed), np.unique(jobs.fold)
        return Jobs.of(np.tile(teams, (len(folds), 1)), folds.repeat(len(teams)), 0)

    def _train(self, scouts: Jobs) -> np.ndarray:
        self._inner.prepare(scouts)
        parts = list(self._inner.run(scouts))
        found = np.zeros((len(scouts), max(part.values.shape[1] for part in parts)), np.float32)
        for positions, values in parts:
            found[positions, : values.shape[1]] = values
        return found

    def _announce(self, fold: int) -> None:
        """From the pace of a few scouts, once the device is warm."""
        teams, size = self.teams, max(self._inner.batch, 256)
        trial = teams.deal(range(-(-size // teams.each_round)), self.seed)[:size]
        self._train(Jobs.of(trial[:2], fold, 0))
        began, total = time.perf_counter(), teams.count * self.searches_to_announce
        self._train(Jobs.of(trial, fold, 0))
        seconds, self.searches_to_announce = (time.perf_counter() - began) * total / size, 0
        logger.warning(
            "Covering %.1f%% of column pairs takes %s small networks, and about %s.",
            100 * teams.coverage,
            f"{total:,}",
            f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min",
        )

    def _pooled(self, magnitudes: np.ndarray, teams: Subsets, most: int | None) -> Sighting:
        features = self.teams.features
        totals, sizes = magnitudes.sum(axis=1), np.count_nonzero(teams >= 0, axis=1)
        factors = np.divide(sizes, totals, out=np.zeros_like(totals), where=totals > 0)
        shares = magnitudes * factors[:, None]
        shares[factors == 0] = 0
        two, seen = np.zeros((2, features + 1), shares.dtype), np.zeros(features + 1, shares.dtype)
        shape = -1, self.teams.each_round * teams.shape[1]
        for members, theirs in zip(teams.reshape(shape), shares.reshape(shape), strict=True):
            seen[members] = theirs
            np.maximum(two[0], np.minimum(two[1], seen), out=two[0])
            np.maximum(two[1], seen, out=two[1])
        kept = np.arange(features)
        if most is not None and most < features:
            kept = np.argpartition(-two[1, :features], most)[:most]
        # One strong feature tops every team that holds it, so it takes two to make a candidate.
        runner_up = np.sort(shares, axis=1)[:, -2:][:, 0]
        leading = np.argsort(-runner_up, kind="stable")[:_BEST_TEAMS]
        return Sighting(kept, two[:, kept], *_candidates(shares[leading], teams[leading]))


def _candidates(shares: np.ndarray, teams: Subsets) -> tuple[Subsets, np.ndarray]:
    """Of each team, the two to six features over half-way from an even share to its best."""
    best = np.argsort(-shares, axis=1, kind="stable")[:, :LARGEST_CANDIDATE]
    shares, features = (np.take_along_axis(array, best, axis=1) for array in (shares, teams))
    leading = shares > (1 + shares[:, :1]) / 2
    leading[:, :2] = True
    strengths = shares.min(axis=1, where=leading, initial=np.inf)
    return best_candidates(rising(np.where(leading, features, -1)), strengths)
