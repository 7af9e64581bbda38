"""How well some columns predict rows that their model was not trained on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from jaxtyping import Float, Int


@dataclass(frozen=True, eq=False)
class Validation(ABC):
    score: float
    """In the metric's units. NaN if the model failed."""

    @property
    @abstractmethod
    def losses(self) -> np.ndarray: ...

    @abstractmethod
    def _z(self, gains: np.ndarray) -> float:
        """The mean of these, one for each loss, in standard errors."""

    @cached_property
    def loss(self) -> float:
        """A failure has the highest."""
        mean = float(self.losses.mean())
        return mean if math.isfinite(mean) else math.inf

    def lead_over(self, other: Self) -> float:
        """By how many standard errors the loss is below the other's, in a paired comparison."""
        if math.inf in (self.loss, other.loss):
            return math.inf if self.loss < other.loss else -math.inf
        return self._z(other.losses - self.losses)

    def evidence_over(self, other: Self) -> float:
        """In standard errors, how surely this model knows something that the other does not."""
        return self.lead_over(other)

    def signal_over(self, baseline: Self) -> float:
        """In standard errors, how surely this model knows more than one with no columns."""
        return self.evidence_over(baseline)

    def with_step(self, smaller: Self, larger: Self) -> Self:
        """This model, with what the step from a `smaller` to a `larger` one can add to it."""
        return larger if larger.loss < self.loss else self


@dataclass(frozen=True, eq=False)
class RowErrors(Validation):
    """The loss is the squared error of a value, or of the classes' probabilities."""

    errors: Float[np.ndarray, "rows outputs"]
    units: Int[np.ndarray, " rows"]
    """Rows of one unit, such as a group, are not independent."""
    score_of: Callable[[np.ndarray], float]
    """The score that other errors on these rows would have."""
    absolute: bool = False
    """Whether the loss is the absolute error instead, as the metric's is."""

    @cached_property
    def losses(self) -> Float[np.ndarray, " rows"]:
        return np.einsum("ro,ro->r", self.errors, self._slopes, dtype=float)

    @property
    def _slopes(self) -> Float[np.ndarray, "rows outputs"]:
        """In proportion to how fast the loss grows with each error."""
        return np.sign(self.errors) if self.absolute else self.errors

    def evidence_over(self, other: Self) -> float:
        """Whether the change of prediction follows the other's errors: a test of encompassing.

        A weak signal shows twice as clearly here as in the loss, and calibration has no say.
        """
        if math.inf in (self.loss, other.loss):
            return self.lead_over(other)
        change = other.errors - self.errors
        change -= change.mean(axis=0, keepdims=True)
        return self._z(np.einsum("ro,ro->r", change, other._slopes, dtype=float))

    def signal_over(self, baseline: Self) -> float:
        """For a quantity, ranks count too: in a long tail, a few rows outweigh a plain signal."""
        evidence = self.evidence_over(baseline)
        if self.errors.shape[1] > 1 or math.inf in (self.loss, baseline.loss):
            return evidence
        said, truth = _centred_ranks(baseline.errors - self.errors), _centred_ranks(baseline.errors)
        return max(evidence, self._z(said * truth))

    def with_step(self, smaller: Self, larger: Self) -> Self:
        """The step's change of prediction is added, as far as least squares bears it out."""
        step = smaller.errors - larger.errors
        if not 0 < (length := np.vdot(step, step)) < math.inf:
            return super().with_step(smaller, larger)
        errors = self.errors - np.clip(np.vdot(step, self.errors) / length, 0, 1) * step
        stacked = replace(self, score=self.score_of(errors), errors=errors)
        return stacked if stacked.loss < larger.loss else larger

    def _z(self, gains: np.ndarray) -> float:
        spread = gains - gains.mean()
        squares = max((spread**2).sum(), (np.bincount(self.units, spread) ** 2).sum())
        return float(gains.sum() / math.sqrt(squares)) if squares else 0.0


@dataclass(frozen=True, eq=False)
class FoldScores(Validation):
    """The loss is the negated score, where no single row has one: for a scorer of the user's own,
    or a classifier that gives no probabilities."""

    scores: Float[np.ndarray, " folds"]

    @property
    def losses(self) -> Float[np.ndarray, " folds"]:
        return -self.scores

    def _z(self, gains: np.ndarray) -> float:
        error = gains.std() / math.sqrt(max(len(gains) - 1, 1))
        return float(gains.mean() / max(error, 1e-9 * abs(self.loss), 1e-100))


def _centred_ranks(values: Float[np.ndarray, "rows 1"]) -> Float[np.ndarray, " rows"]:
    return pd.Series(values[:, 0]).rank().to_numpy() - (len(values) + 1) / 2
