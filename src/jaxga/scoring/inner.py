"""The scores that searches ask for: on one fold, or pooled over all of a search's folds."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from jaxga.engine.jobs import Jobs
from jaxga.progress import OnWork, ignore
from jaxga.resampling.resampler import InnerFolds
from jaxga.resampling.seeds import model_seeds
from jaxga.scoring.evaluator import Evaluator, ScoringModel
from jaxga.scoring.pooling import pooled
from jaxga.subsets import Subsets

_POOLED_JOBS = 1 << 16
"""In one request, which holds their predictions."""


class InnerScores:
    """A model on the search folds of some problems. A pooled problem counts as having one fold."""

    def __init__(
        self,
        evaluator: Evaluator,
        model: ScoringModel,
        problems: Sequence[InnerFolds],
        expected: int,
        seed: int,
    ) -> None:
        self.model, self.problems = model, problems
        self.folds = [1 if problem.pooled else len(problem.search) for problem in problems]
        counts = [len(problem.search) for problem in problems]
        seeds = model_seeds(seed, "inner", max(counts))
        self._seeds = np.concatenate([seeds[:count] for count in counts])
        self._first_fold = np.cumsum([0, *counts])
        self._pooled = np.array([problem.pooled for problem in problems])
        folds = [fold for problem in problems for fold in problem.search]
        self._scores = evaluator.on(model, folds, expected)
        self._predictions = None
        if self._pooled.any():
            self._predictions = evaluator.on(model.predicting, folds, expected, "pooled")
        self.runner = (self._predictions or self._scores).runner

    @property
    def batch(self) -> int:
        return self.runner.batch

    def __call__(
        self,
        subsets: Subsets,
        problem: np.ndarray,
        fold: np.ndarray,
        on_work: OnWork = ignore,
    ) -> Float[np.ndarray, " subsets"]:
        """Each subset's score on that fold of that problem."""
        number = self._first_fold[problem] + fold
        jobs = Jobs.of(subsets, number, self._seeds[number])
        if not self._predictions:
            return self._scores.scores(jobs, on_work)
        scores, (alone,) = np.empty(len(jobs)), np.nonzero(~self._pooled[problem])
        scores[alone] = self._scores.scores(jobs[alone], on_work)
        for index in np.flatnonzero(self._pooled).tolist():
            own = np.flatnonzero(problem == index)
            step = max(_POOLED_JOBS // len(self.problems[index].search), 1)
            for some in (own[start : start + step] for start in range(0, len(own), step)):
                scores[some] = self._pooled_scores(jobs[some], index, on_work)
        return scores

    def means(self, subsets: Subsets, problem: ArrayLike) -> Float[np.ndarray, " subsets"]:
        """Each subset's search score: its mean over the folds of its problem."""
        row, problems = np.broadcast_arrays(np.arange(len(subsets)), problem)
        counts = np.array(self.folds)[problems]
        row, starts = row.repeat(counts), counts.cumsum() - counts
        fold = np.arange(len(row)) - starts[row]
        scores = self(subsets[row], problems[row], fold)
        return np.add.reduceat(scores, starts) / counts

    def failure(self, problem: int, features: np.ndarray) -> str | None:
        """Why the model has no score for this subset. None if it merely diverged."""
        seed = int(self._seeds[self._first_fold[problem]])
        return self.model.failure(self.problems[problem].search[0], features, seed)

    def _pooled_scores(self, asked: Jobs, problem: int, on_work: OnWork) -> np.ndarray:
        assert self._predictions
        folds = self.problems[problem].search
        each = asked[np.tile(np.arange(len(asked)), len(folds))]
        number = each.fold + np.arange(len(folds)).repeat(len(asked))
        jobs = Jobs.of(each.subsets, number, self._seeds[number])
        results = np.split(self._predictions.results(jobs, on_work), len(folds))
        outputs = [self.model.predicting.read(*pair) for pair in zip(results, folds, strict=True)]
        return self.model.metric.on_fold(np.concatenate(outputs, axis=-1), pooled(folds))
