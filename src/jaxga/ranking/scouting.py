"""Scouts: many short-lived networks on random subsets, whose magnitude measures are pooled.

Strong weight decay starves the inputs that a network has no use for, so a column stands out even
where it only matters together with another, provided that some scout holds both.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxga.arrays import firsts
from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Jobs
from jaxga.models.network.family import Networks
from jaxga.models.network.settings import NetworkSettings
from jaxga.progress import OnWork
from jaxga.ranking.magnitude import MagnitudeModel, by_gene
from jaxga.resampling.folds import Fold
from jaxga.resampling.seeds import model_seeds, stream
from jaxga.scoring.evaluator import Evaluator
from jaxga.subsets import Subsets, keys_of, packed, rising

SCOUT = NetworkSettings(
    hidden=(16,), steps=40, learning_rate=0.04, weight_decay=0.03, first_gain=0.3, balanced=True
)
WIDTH = 64
MEETINGS = 7
"""How often two columns should share a scout."""
MOST_SCOUTS = 2400
FEWEST_ROUNDS = 4
_LEADS = 12


@dataclass(frozen=True)
class Scouting:
    score: Float[np.ndarray, " genes"]
    """The mean of a gene's two best magnitudes, where 1 is an even share of a scout's weight."""
    leads: Subsets
    """The genes that stood out together, in the scouts where some stood out most."""
    scouts: int
    pair_coverage: float
    """The expected share of column pairs that met in at least one scout."""


@dataclass(frozen=True)
class Scouts:
    evaluator: Evaluator
    engine: Engine
    networks: Networks
    """The user's own, whose engine and precision the scouts take."""
    seed: int

    def scout(self, folds: Sequence[Fold], on_work: OnWork) -> list[Scouting]:
        """The same teams on the training rows of each fold, all in one request.

        Each round deals all the genes out among scouts, so every gene is seen equally often.
        """
        genes = folds[0].view.encoder.genes
        teams = max(math.ceil(genes / WIDTH), 2) if genes > 8 else 1
        meeting = (genes / teams - 1) / (genes - 1) if genes > 1 else 1.0
        rounds = max(min(round(MEETINGS / meeting), MOST_SCOUTS // teams), FEWEST_ROUNDS)
        dealt = stream(self.seed, "scouts").permuted(np.tile(np.arange(genes), (rounds, 1)), axis=1)
        sizes = np.bincount(np.arange(genes) % teams)
        subsets = rising(packed(dealt.ravel(), np.tile(sizes, rounds)))
        seeds = model_seeds(self.seed, "scouts", rounds).repeat(teams)
        which, count = np.arange(len(folds)).repeat(len(seeds)), len(folds)
        jobs = Jobs(np.tile(subsets, (count, 1)), which, np.tile(seeds, count))
        model = MagnitudeModel(self.engine, self.networks.like(SCOUT), "all")
        results = self.evaluator.on(model, folds, len(seeds)).results(jobs, on_work)
        coverage = 1 - (1 - meeting) ** rounds
        return [
            _pooled(by_gene(magnitudes, subsets, fold.view.encoder), subsets, rounds, coverage)
            for fold, magnitudes in zip(folds, np.split(results, count), strict=True)
        ]


def _pooled(magnitudes: np.ndarray, teams: Subsets, rounds: int, coverage: float) -> Scouting:
    members = teams >= 0
    mean = magnitudes.sum(axis=1, keepdims=True) / members.sum(axis=1, keepdims=True)
    shares = np.divide(magnitudes, mean, out=np.zeros_like(magnitudes), where=mean > 0)
    seen = np.zeros((rounds, teams.max() + 1))
    seen[np.arange(rounds).repeat(seen.shape[1]), teams[members]] = shares[members]
    score = np.sort(seen, axis=0)[-2:].mean(axis=0)
    return Scouting(score, _leads(np.where(members, shares, -1), teams), len(teams), coverage)


def _leads(shares: np.ndarray, teams: Subsets) -> Subsets:
    """Of each team, the two to six genes that are over half-way from an even share to its best."""
    best = np.argsort(-shares, axis=1, kind="stable")[:, :6]
    shares, genes = (np.take_along_axis(array, best, axis=1) for array in (shares, teams))
    leading = shares > (1 + shares[:, :1]) / 2
    leading[:, :2] = True
    order = np.argsort(-shares.min(axis=1, where=leading, initial=np.inf), kind="stable")
    leads = rising(np.where(leading, genes, -1))[order]
    return leads[firsts(keys_of(leads))[:_LEADS]]
