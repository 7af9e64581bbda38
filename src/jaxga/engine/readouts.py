"""What a job can give back, whatever its model. A score is a readout too: see `scoring`."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Array, Float

from jaxga.engine.family import Learner, Test
from jaxga.resampling.folds import Fold


@dataclass(frozen=True)
class TestOutputs:
    """The outputs on the test rows, row by row."""

    def __call__(self, learner: Learner, parameters: Array, test: Test) -> Array:
        return learner.predict(parameters, test.x).T.ravel()

    @staticmethod
    def read(values: np.ndarray, fold: Fold) -> Float[np.ndarray, "jobs outputs test_rows"]:
        """Logits, or regression values in the target's own units."""
        shape = len(values), len(fold.test.at), len(fold.classes or [0])
        centre, spread = fold.target_scale
        outputs = values[:, : shape[1] * shape[2]].reshape(shape).mT
        return outputs.astype(np.float64) * spread + centre
