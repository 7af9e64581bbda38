"""A support vector machine as plain arrays, which predict the same under any scikit-learn."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

_KERNEL_CELLS = 1 << 20
"""Of the kernel, this many are worked out at a time."""


def rbf_kernel(
    left: Float[np.ndarray, "a inputs"], right: Float[np.ndarray, "b inputs"]
) -> Float[np.ndarray, "a b"]:
    """exp(-|l - r|^2 / inputs), with the whole exponent from one matrix product."""
    centre, root = right.mean(axis=0), np.sqrt(2 / left.shape[1])
    left, right = (left - centre) * root, (right - centre) * root
    left = np.column_stack([left, -0.5 * (left**2).sum(axis=1), np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), -0.5 * (right**2).sum(axis=1)])
    exponent = left @ right.T
    return np.exp(exponent, out=exponent)


@dataclass(frozen=True, eq=False)
class FittedSvm:
    """It has a decision value for each pair of classes, or the one value of a regression."""

    vectors: Float[np.ndarray, "vectors inputs"]
    coefficients: Float[np.ndarray, "decisions vectors"]
    intercepts: Float[np.ndarray, " decisions"]
    sides: Int[np.ndarray, "classes decisions"]
    """1 for the class that a positive decision votes for, and -1 for the other of its pair. A
    regression has no classes."""

    def outputs(
        self, x: Float[np.ndarray, "rows inputs"], needs: str = "labels"
    ) -> Float[np.ndarray, "1 outputs rows"]:
        """The votes decide the label. As in scikit-learn, decision values break ties of rank."""
        step = _KERNEL_CELLS // len(self.vectors) + 1
        blocks = np.split(x, range(step, len(x), step))
        said = np.hstack([self.coefficients @ rbf_kernel(b, self.vectors).T for b in blocks])
        said += self.intercepts[:, None]
        if not len(self.sides):
            return said[None]
        votes, sums = self.sides @ np.where(said > 0, 0.5, -0.5), self.sides @ said
        ranks = votes + sums / (3 * (np.abs(sums) + 1))
        return {"labels": votes, "all": np.vstack([votes, ranks])}.get(needs, ranks)[None]
