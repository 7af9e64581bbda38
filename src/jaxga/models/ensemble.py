"""Several models that answer as one, with calibrated probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float


class Fitted(Protocol):
    def outputs(self, rows: Any, needs: str = "labels") -> Float[np.ndarray, "1 outputs rows"]:
        """Logits or values for (rows, inputs), good for a metric with these `needs`."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """From a model's logits to those of probabilities that come true."""

    slope: float
    intercepts: Float[np.ndarray, " classes"]
    cutoffs: Float[np.ndarray, " classes"]
    """The class is predicted whose probability is the greatest multiple of its cutoff."""

    def __call__(
        self, logits: Float[np.ndarray, "classes rows"]
    ) -> Float[np.ndarray, "2*classes rows"]:
        """The logits that decide the class, and then those of the probabilities."""
        calibrated = self.slope * logits + self.intercepts[:, None]
        return np.vstack([calibrated - np.log(self.cutoffs)[:, None], calibrated])


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: Sequence[Fitted]
    weights: Sequence[float]
    calibration: Calibration | None

    def outputs(self, rows: Any, needs: str = "labels") -> Float[np.ndarray, "1 outputs rows"]:
        said = [member.outputs(rows, "probabilities")[0] for member in self.members]
        mean = np.tensordot(self.weights, said, 1)
        if self.calibration is None:
            return mean[None]
        both = self.calibration(mean)
        deciding, probable = np.split(both, 2)
        return {"all": both, "probabilities": probable}.get(needs, deciding)[None]
