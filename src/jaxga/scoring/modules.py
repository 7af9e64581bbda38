"""A subset's score is that of the user's flax module, trained with the other inputs at zero."""

from dataclasses import dataclass

import numpy as np

from jaxga.models.modules import FittedModule, Modules, Parameters
from jaxga.resampling.folds import Fold
from jaxga.scoring.compiled import CompiledScores


@dataclass
class ModuleModel(CompiledScores):
    family: Modules

    @property
    def tunes_decay(self) -> bool:
        return self.family.optimizer is None and self.family.settings.weight_decay is None

    def refit(self, fold: Fold, features: np.ndarray, seed: int, decay_level: int) -> FittedModule:
        return self.family.fitted(
            fold, features, self._one(Parameters(), fold, features, seed, decay_level)[0]
        )
