"""Subsets on the validation folds, which compare sizes and test what a search has found."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from jaxtyping import Float

from jaxga.engine.jobs import Jobs
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import InnerFolds
from jaxga.resampling.seeds import model_seeds
from jaxga.scoring.chance import blind_outputs
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.formulas import log_probabilities
from jaxga.scoring.metrics import Metric, Outputs
from jaxga.scoring.pooling import pooled
from jaxga.subsets import subsets_of
from jaxga.validation import FoldScores, RowErrors, Validation

Answers = Float[np.ndarray, "subsets rows outputs"]
"""On one fold's test rows: each class's probability, or the standardised value."""
ByFold = Sequence[Sequence[int]]
"""A subset for each validation fold."""

_LEAST_PROBABILITY = 1e-3


def answers_of(outputs: Outputs, fold: Fold, *, balanced: bool = False) -> Answers:
    """A model that was trained with `balanced` classes gets their true shares back."""
    if fold.classes is None:
        centre, spread = fold.target_scale
        return (outputs.mT - centre) / spread
    logits = outputs[:, -len(fold.classes) :]  # An estimator's probabilities come last.
    with np.errstate(all="ignore"):
        if balanced:
            logits = logits + np.log(fold.mean_answer)[None, :, None]
        return np.exp(log_probabilities(logits)).mT


def validations_of(
    problem: InnerFolds, metric: Metric, answers: Sequence[Answers]
) -> list[Validation]:
    """From each validation fold's answers."""
    outputs = [_outputs_of(*pair, metric) for pair in zip(answers, problem.validation, strict=True)]
    return _row_errors(problem, metric, answers, outputs)


def baseline_of(problem: InnerFolds, metric: Metric) -> Validation:
    """Of always answering with the mean of the training rows."""
    folds = problem.validation
    means = [np.tile(fold.mean_answer, (1, len(fold.test.at), 1)) for fold in folds]
    return validations_of(problem, metric, means)[0]


def _outputs_of(answers: Answers, fold: Fold, metric: Metric) -> Outputs:
    """What serves the metric best. A balanced one wants the classes equally likely beforehand."""
    if fold.classes is None:
        centre, spread = fold.target_scale
        return answers.mT * spread + centre
    shares = np.maximum(fold.mean_answer, 1e-12)[None, :, None]
    odds = np.maximum(answers.mT / shares, _LEAST_PROBABILITY)
    return np.log(odds if metric.balanced else odds * shares)


def _row_errors(
    problem: InnerFolds, metric: Metric, answers: Sequence[Answers], outputs: Sequence[Outputs]
) -> list[Validation]:
    folds, parts = problem.validation, []
    for fold, own in zip(folds, answers, strict=True):
        scale = fold.output_scale(metric.balanced) * fold.target_scale[1] / folds[0].target_scale[1]
        parts.append((fold.as_numbers(fold.test.target)[None] - own) * scale[None, None])
    labels = pooled(folds)
    roots = np.sqrt(labels.test.weights / labels.test.weights.mean())[None, :, None]
    errors = np.concatenate(parts, axis=1) * roots
    rows, groups = folds[0].view.rows[labels.test.at], problem.dataset.groups
    units = rows if groups is None else groups[rows]
    scores = np.full(len(errors), np.nan)
    if not metric.custom:
        scores = metric.on_fold(np.concatenate(outputs, axis=-1), labels)
    return [RowErrors(*pair, units) for pair in zip(scores.tolist(), errors, strict=True)]


class Validator:
    """The user's model on the validation folds of some problems."""

    def __init__(
        self, evaluator: Evaluator, model: ScoringModel, problems: Sequence[InnerFolds], seed: int
    ) -> None:
        self.model, self.problems = model.for_few(), problems
        folds = [fold for problem in problems for fold in problem.validation]
        self._by_row = not model.metric.custom and (
            folds[0].classes is None or model.gives_probabilities
        )
        counts = [len(problem.validation) for problem in problems]
        seeds = model_seeds(seed, "validation", max(counts))
        self._seeds = np.concatenate([seeds[:count] for count in counts])
        self._first_fold = np.cumsum([0, *counts])
        self._evaluation = evaluator.on(
            self.model.predicting if self._by_row else self.model, folds, 64
        )

    def __call__(self, subsets: Sequence[Sequence[Sequence[int]]]) -> list[list[Validation]]:
        """For some subsets of each problem, each the same on every fold."""
        return self.by_fold(
            [
                [[subset] * len(problem.validation) for subset in own]
                for problem, own in zip(self.problems, subsets, strict=True)
            ]
        )

    def by_fold(self, asked: Sequence[Sequence[ByFold]]) -> list[list[Validation]]:
        """For some entries of each problem, each of which has a subset of its own on every fold."""
        jobs = [
            (subset, first + place)
            for first, own in zip(self._first_fold, asked, strict=False)
            for entry in own
            for place, subset in enumerate(entry)
        ]
        subsets, folds = subsets_of(job[0] for job in jobs), np.array([job[1] for job in jobs])
        results = self._evaluation.results(Jobs.of(subsets, folds, self._seeds[folds]))
        ends = np.cumsum([sum(map(len, own)) for own in asked])[:-1]
        return [
            self._read(problem, own.reshape(-1, len(problem.validation), results.shape[1]))
            for problem, own in zip(self.problems, np.split(results, ends), strict=True)
        ]

    @cached_property
    def baselines(self) -> list[Validation]:
        """Each problem's, of a model with no columns. It fails if a scorer needs a real model."""
        metric = self.model.metric
        if self._by_row:
            return [baseline_of(problem, metric) for problem in self.problems]
        found: list[Validation] = []
        for problem in self.problems:
            mean, outputs = blind_outputs(metric, problem.validation, False)
            pairs = zip(outputs, problem.validation, strict=True)
            found.append(FoldScores(mean, np.array([metric.on_rows(*p).mean() for p in pairs])))
        return found

    def _read(
        self, problem: InnerFolds, results: Float[np.ndarray, "entries folds width"]
    ) -> list[Validation]:
        if not self._by_row:
            return [FoldScores(float(scores.mean()), scores) for scores in results[..., 0]]
        model, folds = self.model, problem.validation
        outputs = [model.predicting.read(results[:, at], fold) for at, fold in enumerate(folds)]
        answers = [
            answers_of(own, fold, balanced=model.balanced)
            for own, fold in zip(outputs, folds, strict=True)
        ]
        return _row_errors(problem, model.metric, answers, outputs)
