"""What a metric is, and the built-in ones. As in scikit-learn, higher is always better."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxga.resampling.folds import Labels
from jaxga.scoring import formulas
from jaxga.scoring.formulas import Truth

Outputs = Float[np.ndarray, "jobs outputs rows"]
"""A logit for each class, or one regression value."""


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Callable[[Any, Truth], Any] | None
    """None for a scikit-learn scorer, which `scorers.ScorerMetric` applies."""
    needs: str
    """What it reads from the outputs: labels, ranks, probabilities, values, or all."""
    balanced: bool = False
    """Whether it values every class alike, so that training should too."""
    loss: bool = False
    """Whether it is a negated loss, whose scale depends on the table."""
    linear: bool = False
    """Whether it adds up over the answers, so that no guessing beats the best constant."""
    relative: bool = False
    """Whether it divides by the target's variance."""
    absolute: bool = False
    """Whether it is of absolute errors, so that an outlier counts for less."""
    custom: bool = False
    """Whether it is the user's own function."""
    additive: bool = False
    """Whether it is a mean over the rows, so that a single row has a score."""
    of_one_class: bool = False
    """Whether, of two classes, it is about the `positive` one."""
    positive: int = 1

    @property
    def share(self) -> bool:
        """Whether it is known to run from 0 to 1."""
        return self.formula is not None and not (self.loss or self.relative)

    @property
    def identity(self) -> str:
        return f"{self.name} {self.positive}"

    @property
    def failure(self) -> str | None:
        """Why it gave no score, if that is its own doing."""
        return None

    def on_fold(
        self, outputs: Outputs, fold: Labels, inputs: Sequence[np.ndarray] | None = None
    ) -> Float[np.ndarray, " jobs"]:
        """Each job's score on the test rows. NaN where a model diverged.

        `inputs` are each job's test rows, which only the user's own scorer looks at.
        """
        sound = np.flatnonzero(np.isfinite(outputs).all(axis=(1, 2)))
        scores = np.full(len(outputs), np.nan)
        if len(sound):
            scores[sound] = self.on_rows(
                outputs[sound], fold, inputs and [inputs[int(j)] for j in sound]
            )
        return scores

    def on_rows(self, outputs: Outputs, fold: Labels, inputs: Any = None) -> np.ndarray:
        assert self.formula is not None
        outputs = outputs[:, : fold.outputs]  # An estimator's probabilities may follow.
        variance = fold.test_variance if self.relative else np.nan
        truth = Truth(fold.test.target, fold.test.weights, 1.0, variance, self.positive)
        with np.errstate(all="ignore"):
            return self.formula(outputs, truth)


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", formulas.accuracy, "labels", linear=True, additive=True),
        Metric(
            "balanced_accuracy", formulas.balanced_accuracy, "labels", balanced=True, linear=True
        ),
        Metric("f1", formulas.f1, "labels", balanced=True, of_one_class=True),
        Metric("f1_macro", formulas.f1_macro, "labels", balanced=True),
        Metric("roc_auc", formulas.roc_auc, "ranks", balanced=True),
        Metric("neg_log_loss", formulas.neg_log_loss, "probabilities", loss=True, additive=True),
        Metric("r2", formulas.r2, "values", relative=True),
        Metric(
            "neg_mean_absolute_error",
            formulas.neg_mean_absolute_error,
            "values",
            loss=True,
            absolute=True,
            additive=True,
        ),
    )
}
