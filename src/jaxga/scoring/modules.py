"""A subset's score is that of the user's flax module, trained with the other inputs at zero."""

from dataclasses import dataclass

import numpy as np

from jaxga.models.linen import FittedModule, Modules, Parameters
from jaxga.resampling.folds import Fold
from jaxga.scoring.compiled import CompiledScores


@dataclass
class ModuleModel(CompiledScores):
    family: Modules

    @property
    def shrinks(self) -> bool:
        return self.family.optimizer is None and self.family.settings.weight_decay is None

    def refit(self, fold: Fold, genes: np.ndarray, seed: int, shrinkage: int) -> FittedModule:
        return self.family.fitted(
            fold, genes, self._one(Parameters(), fold, genes, seed, shrinkage)[0]
        )
