"""A forest or boosted trees as plain arrays, which predict the same under any scikit-learn."""

import os
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int

from jaxga.arrays import on_threads

SEARCH_TREES, SEARCH_ROUNDS, FINAL_SIZE = 50, 40, 100
"""A search has a small forest, or few rounds of boosting. A model to keep has more of either."""
LEAST_SHARE = 1e-3
"""Of a forest's votes. That no tree voted for a class does not rule it out."""
_BLOCK_ROWS = 16_384
_STEPS = 4
"""Rows go down this many levels before those that have reached a leaf are taken out."""


@dataclass(frozen=True, eq=False)
class FittedTrees:
    """The nodes of all the trees, one tree's after another's."""

    roots: Int[np.ndarray, "rounds trees"]
    """Boosting of three or more classes grows a tree for each class in every round."""
    input: Int[np.ndarray, " nodes"]
    threshold: Float[np.ndarray, " nodes"]
    children: Int[np.ndarray, "nodes 2"]
    """For an input up to the threshold, and for a higher one. A leaf leads to itself, and any other
    node to later ones, so every walk ends."""
    values: Float[np.ndarray, "nodes width"]
    kernel: Float[np.ndarray, "outputs trees*width"]
    """From the leaves' values, summed over the rounds, to the outputs."""
    intercepts: Float[np.ndarray, " outputs"]
    shares: bool
    """Whether the outputs are probabilities, and not yet logits."""

    def __post_init__(self) -> None:
        own = np.arange(len(self.input))[:, None]
        later = (own < self.children) & (self.children < len(own))
        if not (later.all(axis=1) | (self.children == own).all(axis=1)).all():
            raise ValueError("a tree has a branch that leads nowhere")

    def outputs(
        self, x: Float[np.ndarray, "rows inputs"], needs: str = "labels"
    ) -> Float[np.ndarray, "1 outputs rows"]:
        blocks = np.split(x, range(_BLOCK_ROWS, len(x), _BLOCK_ROWS))
        sums = np.vstack(on_threads(self._sums, blocks, os.cpu_count() or 1))
        said = (self.kernel @ sums.T + self.intercepts[:, None])[None]
        return np.log(np.maximum(said, LEAST_SHARE)) if self.shares else said

    def _sums(self, x: Float[np.ndarray, "rows inputs"]) -> Float[np.ndarray, "rows trees*width"]:
        cells, sums = x.ravel(), np.zeros((self.roots.shape[1], len(x), self.values.shape[1]))
        for (_, tree), root in np.ndenumerate(self.roots):
            sums[tree] += self.values.take(self._leaves(root, cells, *x.shape), axis=0)
        return np.hstack(list(sums))

    def _leaves(self, root: int, cells: np.ndarray, rows: int, inputs: int) -> np.ndarray:
        walking, leaves = np.arange(rows), np.empty(rows, int)
        node = np.full(rows, root)
        while len(walking):
            first_cell = walking * inputs
            for _ in range(_STEPS):
                higher = cells.take(first_cell + self.input.take(node)) > self.threshold.take(node)
                node = self.children.take(2 * node + higher)
            leaves[walking] = node
            (going_on,) = (self.children.take(2 * node) != node).nonzero()
            walking, node = walking.take(going_on), node.take(going_on)
        return leaves
