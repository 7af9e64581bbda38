"""Scouts: many short-lived networks on teams of columns, whose magnitude measures are pooled.

Strong weight decay starves the inputs that a network has no use for, so a column stands out even
where it only matters together with another, provided that some scout holds both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from jaxga.engine.engine import Engine
from jaxga.engine.jobs import Jobs
from jaxga.engine.runner import CompiledModel
from jaxga.models.network.family import Networks
from jaxga.models.network.settings import NetworkSettings, batch_rows, batches_and_steps
from jaxga.progress import OnWork
from jaxga.ranking.magnitude import Magnitudes
from jaxga.ranking.pooled_scouts import BLOCK_SCOUTS, ScoutBlocks, Sighting, best_candidates
from jaxga.ranking.teams import Teams
from jaxga.resampling.folds import Fold
from jaxga.scoring.evaluator import Evaluator
from jaxga.subsets import Subsets

SCOUT = NetworkSettings(
    hidden=(16,),
    steps=40,
    learning_rate=0.04,
    weight_decay=0.03,
    batch_rows=256,
    first_gain=0.3,
    balanced=True,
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
    _teams: Teams | None = field(default=None, init=False)

    def scout(self, folds: Sequence[Fold], on_work: OnWork) -> list[Scouting]:
        """The same teams on the training rows of each fold."""
        model = CompiledModel(self.engine, self.networks.like(SCOUT), Magnitudes("all"))
        first_time, teams = not self._teams, self._teams or self._affordable(model, folds[0])
        blocks, self._teams = ScoutBlocks(model, teams, self.seed), teams
        notable = self.coverage is not None or teams.count > MOST_SCOUTS
        if notable and first_time and self.evaluator.hosts.index == 0:
            blocks.searches_to_announce = self.searches
        # Only as many folds go together as fill a block, so that a wide one stays on the device.
        found, together = list[Scouting](), max(BLOCK_SCOUTS // teams.count, 1)
        for start in range(0, len(folds), together):
            some = folds[start : start + together]

            def report(share: float, start: int = start, count: int = len(some)) -> None:
                on_work((start + share * count) / len(folds))

            found += [_merged(own, teams) for own in self._sightings(blocks, some, report)]
        return found

    def _affordable(self, model: CompiledModel, fold: Fold) -> Teams:
        if self.coverage is not None:
            return Teams.covering(self.features, self.coverage)
        teams = Teams.covering(self.features, COVERAGE, MOST_SCOUTS)
        if teams.coverage >= COVERAGE or self.networks.settings.engine != "fused":
            return teams
        # Only the kernel can afford more, so it must be seen to work on these teams.
        runner, trial = model.runner([fold], BLOCK_SCOUTS), teams.deal(range(1), self.seed)
        runner.prepare(jobs := Jobs.of(trial, 0, 0))
        if any(method.engine != "fused" for method in runner.methods(jobs)):
            return teams
        each = batch_rows(SCOUT, self.rows) * batches_and_steps(SCOUT, self.rows)[1]
        widest = Teams.covering(min(self.features, KERNEL_FEATURES), COVERAGE).count
        most = min(widest, KERNEL_BUDGET / (self.searches * each))
        return Teams.covering(self.features, COVERAGE, max(most, MOST_SCOUTS))

    def _sightings(
        self, blocks: ScoutBlocks, folds: Sequence[Fold], on_work: OnWork
    ) -> list[list[Sighting]]:
        evaluation = self.evaluator.on(blocks, folds, 1)
        sightings: list[list[Sighting]] = [[] for _ in folds]
        # First blocks are longer than the others, which are stored apart to spare them the padding.
        for namespace, some in (("first", range(1)), ("later", range(1, blocks.blocks))):
            evaluation.namespace = namespace

            def report(share: float, some: range = some) -> None:
                on_work((some.start + share * len(some)) / blocks.blocks)

            if len(jobs := blocks.jobs(some, len(folds))):
                for fold, values in zip(jobs.fold, evaluation.results(jobs, report), strict=True):
                    sightings[fold].append(Sighting.unpacked(values))
        return sightings


def _merged(sightings: list[Sighting], teams: Teams) -> Scouting:
    two = np.zeros((2, teams.features))
    for seen in sightings:
        two[:, seen.features] = np.sort([*two[:, seen.features], *seen.shares], axis=0)[-2:]
    candidates, _ = best_candidates(
        np.concatenate([seen.candidates for seen in sightings]),
        np.concatenate([seen.strengths for seen in sightings]),
    )
    return Scouting(two.mean(axis=0), candidates, teams.count, teams.coverage)
