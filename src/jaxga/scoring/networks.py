"""A subset's score is that of a network trained on it."""

from dataclasses import dataclass

import numpy as np

from jaxga.models.network.family import Networks
from jaxga.models.network.fitted import FittedNetwork, Weights
from jaxga.resampling.folds import Fold
from jaxga.scoring.compiled import CompiledScores


@dataclass
class NetworkModel(CompiledScores):
    family: Networks

    @property
    def tunes_decay(self) -> bool:
        return self.family.settings.weight_decay is None

    def refit(self, fold: Fold, features: np.ndarray, seed: int, decay_level: int) -> FittedNetwork:
        later = (*self.family.settings.hidden, self.family.schedule(fold).outputs)
        sizes, parameters, _ = Weights.read(
            self._one(Weights(), fold, features, seed, decay_level), later
        )
        return FittedNetwork(parameters[0].copy(), sizes, *fold.target_scale)
