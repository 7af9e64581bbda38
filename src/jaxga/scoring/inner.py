"""The scores that searches ask for: on one fold, or pooled over all of a search's folds."""

from collections.abc import Sequence
from dataclasses import replace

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
    """Folds are numbered through the problems in turn. A pooled problem has a single number."""

    def __init__(
        self,
        evaluator: Evaluator,
        model: ScoringModel,
        problems: Sequence[InnerFolds],
        expected: int,
        seed: int,
    ) -> None:
        self.model = model
        by_problem = [[*problem.regular, *problem.fresh] for problem in problems]
        folds, seeds = (
            [f for own in by_problem for f in own],
            model_seeds(seed, "inner", max(map(len, by_problem))),
        )
        self._seeds = np.concatenate([seeds[: len(own)] for own in by_problem])
        starts = np.cumsum([0, *map(len, by_problem)])
        # A pooled problem's number stands for its first fold.
        self._fold = np.concatenate(
            [
                start + np.r_[: p.counts[0], len(p.regular) + np.arange(len(p.fresh))]
                for start, p in zip(starts, problems, strict=False)
            ]
        )
        self._pools = {
            int(s): p.regular for s, p in zip(starts, problems, strict=False) if p.pooled
        }
        self._scores = evaluator.on(model, folds, expected)
        self._predictions = (
            evaluator.on(model.predicting, folds, expected, "pooled") if self._pools else None
        )
        self.runner = (self._predictions or self._scores).runner

    def jobs(self, subsets: Subsets, numbers: np.ndarray, shrinkage: ArrayLike = 0) -> Jobs:
        fold = self._fold[numbers]
        return Jobs.of(subsets, fold, self._seeds[fold], shrinkage)

    def __call__(
        self,
        subsets: Subsets,
        numbers: np.ndarray,
        shrinkage: ArrayLike = 0,
        on_work: OnWork = ignore,
    ) -> Float[np.ndarray, " subsets"]:
        jobs = self.jobs(subsets, numbers, shrinkage)
        if not self._pools:
            return self._scores.scores(jobs, on_work)
        scores, alone = np.empty(len(jobs)), np.flatnonzero(~np.isin(jobs.fold, list(self._pools)))
        scores[alone] = self._scores.scores(jobs[alone], on_work)
        for first, folds in self._pools.items():
            own, step = np.flatnonzero(jobs.fold == first), max(_POOLED_JOBS // len(folds), 1)
            for some in (own[start : start + step] for start in range(0, len(own), step)):
                scores[some] = self._pooled(jobs[some], first, on_work)
        return scores

    def _pooled(self, asked: Jobs, first: int, on_work: OnWork) -> np.ndarray:
        assert self._predictions
        folds = self._pools[first]
        fold = np.arange(first, first + len(folds)).repeat(len(asked))
        jobs = asked[np.tile(np.arange(len(asked)), len(folds))]
        jobs = replace(jobs, fold=fold, seed=self._seeds[fold])
        results = np.split(self._predictions.results(jobs, on_work), len(folds))
        outputs = [self.model.predicting.read(*pair) for pair in zip(results, folds, strict=True)]
        return self.model.metric.on_fold(np.concatenate(outputs, axis=-1), pooled(folds))
