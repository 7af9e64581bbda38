"""Scouts: many short-lived networks on teams of columns, whose magnitude measures are pooled.

Strong weight decay starves the inputs that a network has no use for, so a column stands out even
where it only matters together with another, provided that some scout holds both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from jaxtyping import Float

from jaxga.engine.engine import Engine
from jaxga.engine.runner import CompiledModel
from jaxga.models.network.family import Networks
from jaxga.models.network.settings import NetworkSettings, schedule_for
from jaxga.progress import OnWork
from jaxga.ranking.magnitude import Magnitudes
from jaxga.ranking.pooled_scouts import ScoutBlocks, Sighting, best_candidates
from jaxga.ranking.teams import WIDTH, Teams
from jaxga.resampling.folds import Fold
from jaxga.scoring.evaluator import Evaluator
from jaxga.subsets import Subsets

SCOUT = NetworkSettings(
    hidden=(16,), steps=40, weight_decay=0.03, first_gain=0.3, balanced=True, padding="tight"
)
COVERAGE = 0.99
"""The default, as far as the budget reaches."""
MOST_SCOUTS = 2400
"""The budget of one search, where XLA trains: a few seconds of a processor."""
KERNEL_BUDGET = 1e11
"""Where the GPU kernel trains: the rows that all the scouts of a run may take in, step by step.
The kernel alone took in 9e9 a second on an H100."""
KERNEL_FEATURES = 20_000


@dataclass(frozen=True)
class Scouting:
    score: Float[np.ndarray, " features"]
    """The mean of a feature's two best magnitudes, where 1 is an even share of a scout's weight."""
    candidates: Subsets
    """The features that stood out together, in the scouts where some stood out most."""
    scouts: int
    pair_coverage: float
    """The expected share of column pairs that shared at least two scouts."""


@dataclass
class Scouts:
    evaluator: Evaluator
    engine: Engine
    networks: Networks
    """The user's own, whose engine and precision the scouts take."""
    seed: int
    features: int
    rows: int
    searches: int = 1
    """How many the run will scout for: folds, permutations and halves included."""
    coverage: float | None = None
    _announced: bool = field(default=False, init=False)

    @cached_property
    def teams(self) -> Teams:
        if self.coverage is not None:
            return Teams.covering(self.features, self.coverage)
        most: float = MOST_SCOUTS
        if self.networks.settings.engine == "fused":
            _, batch_rows, steps = schedule_for(SCOUT, self.rows)
            widest = Teams.covering(min(self.features, KERNEL_FEATURES), COVERAGE).count
            most = max(most, min(widest, KERNEL_BUDGET / (self.searches * batch_rows * steps)))
        return Teams.covering(self.features, COVERAGE, most)

    def scout(self, folds: Sequence[Fold], on_work: OnWork) -> list[Scouting]:
        """The same teams on the training rows of each fold."""
        networks = self.networks.like(SCOUT)
        networks = networks.for_few() if self.features <= WIDTH else networks
        model = CompiledModel(self.engine, networks, Magnitudes("all"))
        notable = self.coverage is not None or self.teams.count > MOST_SCOUTS
        announce = notable and not self._announced and self.evaluator.hosts.index == 0
        blocks = ScoutBlocks(model, self.teams, self.seed, self.searches * announce)
        evaluation, self._announced = self.evaluator.on(blocks, folds, 1), True
        sightings: list[list[Sighting]] = [[] for _ in folds]
        # First blocks are longer than the others, which are stored apart to spare them the padding.
        for namespace, some in (("first", range(1)), ("later", range(1, blocks.blocks))):
            evaluation.namespace = namespace

            def report(share: float, some: range = some) -> None:
                on_work((some.start + share * len(some)) / blocks.blocks)

            if len(jobs := blocks.jobs(some, len(folds))):
                for fold, values in zip(jobs.fold, evaluation.results(jobs, report), strict=True):
                    sightings[fold].append(Sighting.unpacked(values))
        return [self._merged(own) for own in sightings]

    def _merged(self, sightings: list[Sighting]) -> Scouting:
        two = np.zeros((2, self.features))
        for seen in sightings:
            two[:, seen.features] = np.sort([*two[:, seen.features], *seen.shares], axis=0)[-2:]
        candidates, _ = best_candidates(
            np.concatenate([seen.candidates for seen in sightings]),
            np.concatenate([seen.strengths for seen in sightings]),
        )
        return Scouting(two.mean(axis=0), candidates, self.teams.count, self.teams.coverage)
