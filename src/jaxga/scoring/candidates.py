"""The models that the final one may be made of, and what they say of some folds' test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxga.engine.jobs import Jobs
from jaxga.models.ensemble import Calibration
from jaxga.progress import OnWork, ignore
from jaxga.resampling.folds import Fold
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.subsets import subsets_of


class Candidate(NamedTuple):
    kind: str
    """Either "linear" or "additive" for an exact model, and "model" for the run's own."""
    model: ScoringModel
    decay_level: int = 0


@dataclass(frozen=True)
class Blend:
    """How to make one model of the candidates. By default, it is the first as it is."""

    members: tuple[int, ...] = (0,)
    """Positions among the candidates, the heaviest first."""
    weights: tuple[float, ...] = (1.0,)
    calibration: Calibration | None = None

    @property
    def heaviest(self) -> "Blend":
        return replace(self, members=self.members[:1], weights=(1.0,))

    def __call__(self, outputs: Sequence[np.ndarray], classes: int) -> np.ndarray:
        """From each member's outputs. Of classes, it gives what decides the metric and then the
        logits of the probabilities, as an estimator's outputs do."""
        mean = np.tensordot(self.weights, outputs, 1)
        if self.calibration:
            return self.calibration(mean[-classes:])
        return np.vstack([mean[:classes], mean[-classes:]]) if classes else mean


class Fit(NamedTuple):
    """A candidate, to be fitted on some features of a fold."""

    fold: int
    features: Sequence[int]
    candidate: int


class Fitter:
    """It is made early, so that its programs compile meanwhile."""

    def __init__(
        self,
        evaluator: Evaluator,
        candidates: Sequence[Candidate],
        folds: Sequence[Fold],
        seed: int,
        expected: int,
    ) -> None:
        """`expected` is as in `Evaluator.on`."""
        self.candidates, self.folds, self.seed = candidates, folds, seed
        self._predicting = {each.kind: each.model.predicting for each in candidates}
        self._evaluations = {
            kind: evaluator.on(model, folds, expected) for kind, model in self._predicting.items()
        }

    def expect(self, inputs: Sequence[int]) -> None:
        """A hint that subsets with these numbers of inputs will come."""
        for evaluation in self._evaluations.values():
            evaluation.runner.expect(inputs)

    def __call__(
        self, fits: Sequence[Fit], on_work: OnWork = ignore
    ) -> list[Float[np.ndarray, "outputs rows"]]:
        """Each fit's outputs on its fold's test rows, which are NaN if it failed."""
        folds = np.array([fit.fold for fit in fits])
        kinds, _, levels = zip(*(self.candidates[fit.candidate] for fit in fits), strict=True)
        subsets = subsets_of(fit.features for fit in fits)
        jobs = Jobs.of(subsets, folds, member_seed(self.seed, levels), levels)
        said: dict[int, np.ndarray] = {}
        for kind in dict.fromkeys(kinds):
            own = np.flatnonzero(np.array(kinds) == kind)
            report = on_work if kind == "model" else ignore
            results = self._evaluations[kind].results(jobs[own], report)
            for fold in np.unique(folds[own]):
                here = folds[own] == fold
                outputs = self._predicting[kind].read(results[here], self.folds[fold])
                said.update(zip(own[here].tolist(), outputs, strict=True))
        return [said[at] for at in range(len(fits))]


def member_seed(seed: int, decay_levels: Sequence[int] | int) -> np.ndarray:
    """Networks that start apart make different errors, which their mean evens out."""
    return (seed + np.asarray(decay_levels)) % 2**32
