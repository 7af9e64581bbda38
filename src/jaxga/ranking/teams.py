"""Dealing features into teams so that pairs meet evenly, and not by chance.

The features lie in a grid with a prime number of columns. A team takes one feature from each row,
along a line that wraps round. Two features in different rows lie on exactly one line, so a
*pass* through all the slopes has them meet exactly once. Each pass shuffles the grid anew.
"""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from jaxga.resampling.seeds import stream
from jaxga.subsets import Subsets

WIDTH = 64
"""The most features in a team."""
_FEWEST_ROUNDS = 4
_ONE_TEAM = 8


@dataclass(frozen=True)
class Teams:
    """In each round, every feature is in one team."""

    features: int
    each_round: int
    rounds: int

    @classmethod
    def covering(cls, features: int, share: float, most: float = math.inf) -> "Teams":
        """The fewest rounds that cover this share of the pairs, or that `most` teams allow."""
        each_round = (
            1 if features <= _ONE_TEAM else _next_prime(max(math.ceil(features / WIDTH), 2))
        )
        teams = cls(features, each_round, _FEWEST_ROUNDS)
        while teams.coverage < share and teams.count + each_round <= most:
            teams = replace(teams, rounds=teams.rounds + 1)
        return teams

    @property
    def count(self) -> int:
        return self.rounds * self.each_round

    @property
    def width(self) -> int:
        return math.ceil(self.features / self.each_round)

    @property
    def coverage(self) -> float:
        """The expected share of pairs that meet twice, as a feature's two best teams count."""
        if self.each_round == 1:
            return 1.0
        # Features in rows that lie a multiple of the prime apart meet always or never.
        prime, (passes, extra) = self.each_round, divmod(self.rounds, self.each_round)
        in_row = np.minimum(self.features - prime * np.arange(self.width), prime)
        alike = np.bincount(np.arange(self.width) % prime, in_row)
        stacked = np.bincount(np.arange(self.features) % prime**2)
        parallel, always = (
            float((counts * (counts - 1)).sum()) / (self.features * (self.features - 1))
            for counts in (alike, stacked)
        )
        hit, miss = 1 - parallel, parallel - always
        last = hit * extra / prime
        none_last = 1 - last - always * (extra > 0)
        once = passes * hit * miss ** max(passes - 1, 0) * none_last
        once += miss**passes * (last + always * (extra == 1))
        return max(1 - miss**passes * none_last - once, 0.0)

    def deal(self, rounds: range, seed: int) -> Subsets:
        """The teams of these rounds. A team's features are in no order, and any padding is last."""
        prime, rows, parts = self.each_round, np.arange(self.width), []
        for number in range(rounds.start // prime, (rounds.stop - 1) // prime + 1):
            grid = np.full(self.width * prime, -1, np.int32)
            grid[: self.features] = stream(seed, "scouts", number).permutation(self.features)
            twice = np.tile(grid.reshape(self.width, prime), 2)
            lines = np.lib.stride_tricks.sliding_window_view(twice, prime, axis=1)
            first = number * prime
            slopes = np.arange(max(rounds.start - first, 0), min(rounds.stop - first, prime))
            parts.append(lines[rows, slopes[:, None] * rows % prime].mT.reshape(-1, self.width))
        return np.concatenate(parts)


def _next_prime(least: int) -> int:
    return next(n for n in count(least) if all(n % d for d in range(2, math.isqrt(n) + 1)))
