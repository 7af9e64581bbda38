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


def has_row_errors(model: ScoringModel) -> bool:
    """Whether a single row has a loss. If not, only whole folds have a score."""
    metric = model.metric
    return not metric.custom and (metric.needs == "values" or model.gives_probabilities)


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


class Rows:
    """The test rows of a problem's validation folds, one fold's after another's."""

    def __init__(self, problem: InnerFolds, metric: Metric) -> None:
        self.folds, self.metric = problem.validation, metric
        self._labels, first = pooled(self.folds), self.folds[0]
        rows, groups = first.view.rows[self._labels.test.at], problem.dataset.groups
        self._units = rows if groups is None else groups[rows]
        self._truth = np.vstack([fold.as_numbers(fold.test.target) for fold in self.folds])
        sizes, weights = [len(fold.test.at) for fold in self.folds], self._labels.test.weights
        scales = [
            fold.output_scale(metric.balanced) * fold.target_scale[1] / first.target_scale[1]
            for fold in self.folds
        ]
        roots = (weights / weights.mean()) ** (1 if metric.absolute else 0.5)
        self._scale = np.repeat(scales, sizes, axis=0) * roots[:, None]
        self._ends = np.cumsum(sizes)[:-1]

    def validations(
        self, answers: Sequence[Answers], outputs: Sequence[Outputs] | None = None
    ) -> list[Validation]:
        """From each fold's answers. The scores are those of the model's own `outputs`, if given."""
        errors = (self._truth[None] - np.concatenate(answers, axis=1)) * self._scale[None]
        scores = self._scores(answers, outputs).tolist()
        return [
            RowErrors(score, own, self._units, self._score_of, self.metric.absolute)
            for score, own in zip(scores, errors.astype(np.float32), strict=True)
        ]

    def baseline(self) -> Validation:
        """Of always answering with the mean of the training rows."""
        means = [np.tile(fold.mean_answer, (1, len(fold.test.at), 1)) for fold in self.folds]
        return self.validations(means)[0]

    def _score_of(self, errors: np.ndarray) -> float:
        answers = np.split((self._truth - errors / self._scale)[None], self._ends, axis=1)
        return float(self._scores(answers, None)[0])

    def _scores(self, answers: Sequence[Answers], outputs: Sequence[Outputs] | None) -> np.ndarray:
        pairs = zip(answers, self.folds, strict=True)
        outputs = outputs or [_outputs_of(own, fold, self.metric) for own, fold in pairs]
        return self.metric.on_fold(np.concatenate(outputs, axis=-1), self._labels)


def _outputs_of(answers: Answers, fold: Fold, metric: Metric) -> Outputs:
    """What serves the metric best. A balanced one wants the classes equally likely beforehand."""
    if fold.classes is None:
        centre, spread = fold.target_scale
        return answers.mT * spread + centre
    shares = np.maximum(fold.mean_answer, 1e-12)[None, :, None]
    odds = np.maximum(answers.mT / shares, _LEAST_PROBABILITY)
    return np.log(odds if metric.balanced else odds * shares)


class Validator:
    """The user's model on the validation folds of some problems."""

    def __init__(
        self, evaluator: Evaluator, model: ScoringModel, problems: Sequence[InnerFolds], seed: int
    ) -> None:
        self.model, self.problems = model, problems
        folds = [fold for problem in problems for fold in problem.validation]
        self._by_row = has_row_errors(model)
        self.rows = [Rows(problem, model.metric) for problem in problems]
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
            self._read(rows, own.reshape(-1, len(rows.folds), results.shape[1]))
            for rows, own in zip(self.rows, np.split(results, ends), strict=True)
        ]

    @cached_property
    def baselines(self) -> list[Validation]:
        """Each problem's, of a model with no columns. It fails if a scorer needs a real model."""
        metric = self.model.metric
        if self._by_row:
            return [rows.baseline() for rows in self.rows]
        found: list[Validation] = []
        for problem in self.problems:
            mean, outputs = blind_outputs(metric, problem.validation, False)
            pairs = zip(outputs, problem.validation, strict=True)
            found.append(FoldScores(mean, np.array([metric.on_rows(*p).mean() for p in pairs])))
        return found

    def _read(
        self, rows: Rows, results: Float[np.ndarray, "entries folds width"]
    ) -> list[Validation]:
        if not len(results):
            return []
        if not self._by_row:
            return [FoldScores(float(scores.mean()), scores) for scores in results[..., 0]]
        model, folds = self.model, rows.folds
        outputs = [model.predicting.read(results[:, at], fold) for at, fold in enumerate(folds)]
        answers = [
            answers_of(own, fold, balanced=model.balanced)
            for own, fold in zip(outputs, folds, strict=True)
        ]
        return rows.validations(answers, outputs)
