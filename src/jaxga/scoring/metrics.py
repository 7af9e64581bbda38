"""What a metric is, and the built-in ones. As in scikit-learn, higher is always better."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxga.resampling.folds import Labels, variance_of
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
    """What it reads from the outputs: labels, ranks, probabilities or values."""
    balanced: bool = False
    """Whether it values every class alike, so that training should too."""
    loss: bool = False
    """Whether it is a negated loss, whose scale depends on the table."""
    linear: bool = False
    """Whether it adds up over the answers, so that no guessing beats the best constant."""
    relative: bool = False
    """Whether it divides by the target's variance."""
    custom: bool = False
    """Whether it is the user's own function."""

    @property
    def identity(self) -> str:
        return self.name

    def labels(self, classes: tuple[object, ...] | None) -> tuple[object, ...] | None:
        """What an estimator that this metric judges should call the classes."""
        return classes

    def on_fold(
        self, outputs: Outputs, fold: Labels, inputs: Sequence[np.ndarray] | None = None
    ) -> Float[np.ndarray, "jobs 1+resamples"]:
        """Each job's score on the test rows and on their resamples. NaN where a model diverged.

        `inputs` are each job's test rows, which only a scorer looks at.
        """
        sound = np.flatnonzero(np.isfinite(outputs).all(axis=(1, 2)))
        scores = np.full((len(outputs), 1 + fold.resamples), np.nan)
        if len(sound):
            outputs, inputs = outputs[sound], inputs and [inputs[int(job)] for job in sound]
            for index, rows in enumerate(samples(fold)):
                scores[sound, index] = self.on_rows(outputs, fold, rows, inputs)
        return scores

    def on_rows(self, outputs: Outputs, fold: Labels, rows: Any, inputs: Any = None) -> np.ndarray:
        assert self.formula is not None
        target, weights, variance = fold.test.target[rows], fold.test.weights[rows], np.nan
        if self.relative:
            variance = fold.variance or variance_of(target, weights)
        with np.errstate(all="ignore"):
            return self.formula(outputs[..., rows], Truth(target, weights, 1.0, variance))


def samples(fold: Labels) -> Iterator[slice | np.ndarray]:
    """All the test rows, then the fold's bootstrap samples of whole units: the same every time."""
    yield slice(None)
    if fold.resamples:
        units, rng = fold.test.units, np.random.default_rng(0)
        count = int(units.max()) + 1
        for _ in range(fold.resamples):
            draws = np.bincount(rng.integers(count, size=count), minlength=count)
            yield np.repeat(np.arange(len(units)), draws[units])


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", formulas.accuracy, "labels", linear=True),
        Metric(
            "balanced_accuracy", formulas.balanced_accuracy, "labels", balanced=True, linear=True
        ),
        Metric("f1", formulas.f1, "labels", balanced=True),
        Metric("f1_macro", formulas.f1_macro, "labels", balanced=True),
        Metric("roc_auc", formulas.roc_auc, "ranks", balanced=True),
        Metric("neg_log_loss", formulas.neg_log_loss, "probabilities", loss=True),
        Metric("r2", formulas.r2, "values", relative=True),
        Metric("neg_mean_absolute_error", formulas.neg_mean_absolute_error, "values", loss=True),
    )
}
