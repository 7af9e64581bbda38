"""Scouts: many short-lived networks on random subsets, whose magnitude measures are pooled.

Strong weight decay starves the inputs that a network has no use for, so a column stands out even
where it only matters together with another, provided that some scout holds both.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float

from jaxga.fitness.bench import Bench
from jaxga.fitness.fitness import OnWork
from jaxga.ranking.magnitude import MagnitudeModel
from jaxga.resampling.folds import Job, make_folds, make_view
from jaxga.resampling.splits import Rows, Split
from jaxga.subsets import Subset, genes_of, subset_of
from jaxga.tables.dataset import Dataset
from jaxga.training.settings import NetworkSettings
from jaxga.training.trainer import PopulationTrainer

SCOUT = NetworkSettings(
    hidden=(16,), steps=40, learning_rate=0.04, weight_decay=0.03, first_gain=0.3, balanced=True
)
WIDTH = 64
MEETINGS = 7
"""How often two columns should share a scout."""
MOST_SCOUTS = 2400
FEWEST_ROUNDS = 4
_SEEDS = 16
_LEADS = 12


@dataclass(frozen=True)
class Scouting:
    score: Float[np.ndarray, " genes"]
    """The mean of a gene's two best magnitudes, where 1 is an even share of a scout's weight."""
    leads: list[Subset]
    """The genes that stood out together, in the scouts where some stood out most."""
    scouts: int
    pair_coverage: float
    """The expected share of column pairs that met in at least one scout."""


def scout(bench: Bench, dataset: Dataset, rows: Rows, on_work: OnWork) -> Scouting:
    """Each round deals all the genes out among scouts, so every gene is seen equally often."""
    genes = dataset.gene_count
    teams = math.ceil(genes / WIDTH)
    teams = max(teams, 2) if genes > 8 else 1
    meeting = (genes / teams - 1) / (genes - 1) if genes > 1 else 1.0
    rounds = max(min(round(MEETINGS / meeting), MOST_SCOUTS // teams), FEWEST_ROUNDS)
    rng = bench.rng("scouts")
    subsets = [
        subset_of(team)
        for _ in range(rounds)
        for team in np.array_split(rng.permutation(genes), teams)
    ]
    (fold,) = make_folds(dataset, make_view(dataset, rows), [Split(rows, rows[:0])])
    jobs = [Job(subset, fold, bench.seed + i // teams % _SEEDS) for i, subset in enumerate(subsets)]
    settings = replace(SCOUT, precision=bench.trainer.settings.precision)
    model = MagnitudeModel(PopulationTrainer(settings, bench.trainer.devices), "all")
    seen = np.zeros((rounds, genes))
    for index, vector in enumerate(bench.fitness.vectors(model, jobs, on_work)):
        if vector.mean() > 0:
            seen[index // teams, genes_of(subsets[index])] = vector / vector.mean()
    score = np.sort(seen, axis=0)[-2:].mean(axis=0)
    return Scouting(score, _leads(seen, subsets, teams), len(jobs), 1 - (1 - meeting) ** rounds)


def _leads(seen: np.ndarray, subsets: list[Subset], teams: int) -> list[Subset]:
    found: dict[Subset, float] = {}
    for index, subset in enumerate(subsets):
        genes = genes_of(subset)
        magnitude = seen[index // teams, genes]
        best = np.argsort(-magnitude, kind="stable")[:6]
        lead = best[: max(int((magnitude[best] > (1 + magnitude[best[0]]) / 2).sum()), 2)]
        key = subset_of(genes[lead])
        found[key] = max(found.get(key, 0.0), magnitude[lead].min())
    return sorted(found, key=found.__getitem__, reverse=True)[:_LEADS]
