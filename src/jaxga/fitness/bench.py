"""What every part of a run shares: the model, the store, the seed and the way to split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from jaxga.errors import JaxgaError
from jaxga.fitness.chance import usable
from jaxga.fitness.fitness import Fitness, Learner, OnWork
from jaxga.resampling.folds import Fold, Job, make_folds, make_view
from jaxga.resampling.splits import Rows, Split, draw_folds, draw_holdout, thin
from jaxga.subsets import Subset
from jaxga.tables.dataset import Dataset
from jaxga.training.trainer import PopulationTrainer

INNER_FOLDS = 3
FRESH_REPEATS = 3
SEARCH_ROWS = 20_000
"""A search samples a taller table down to this. Its winner is refitted and judged on all rows."""


class Progress(NamedTuple):
    stage: str
    share: float
    """How much of the stage is done, from 0 to 1. An estimate while a search is running."""
    note: str = ""


class Trials(NamedTuple):
    """The folds of one search. The first `regular` score every subset; the rest, the finalists."""

    dataset: Dataset
    """With the weights that go with `rows`."""
    rows: Rows
    folds: list[Fold]
    regular: int
    skipped: int
    """How many regular folds could not be used, such as those with one class."""
    seed: int

    def jobs(self, subsets: Sequence[Subset], trials: Sequence[int]) -> list[Job]:
        """Trial by trial. Each has its own seed, which all subsets share."""
        return [Job(subset, self.folds[t], self.seed + t) for t in trials for subset in subsets]


@dataclass(frozen=True)
class Bench:
    model: Learner
    trainer: PopulationTrainer
    """The user's network. It ranks the columns, and its devices scout, whatever the model is."""
    fitness: Fitness
    seed: int = 0
    scale: bool = True
    dtype: type = np.float32
    cv: Any = INNER_FOLDS
    """A number of folds, a share of rows to hold out, a splitter or a list of splits."""
    may_thin: bool = True
    on_progress: Callable[[Progress], None] = lambda progress: None

    def rng(self, *purpose: int | str) -> np.random.Generator:
        """A random stream of its own for each purpose, so that none disturbs another."""
        words = [int.from_bytes(str(word).encode(), "little") for word in purpose]
        return np.random.default_rng([self.seed, *words])

    def reporter(self, stage: str, part: int = 0, parts: int = 1) -> OnWork:
        return lambda share: self.on_progress(Progress(stage, (part + share) / parts))

    def folds(self, dataset: Dataset, splits: Sequence[Split], *, resamples: int = 0) -> list[Fold]:
        """A fold for each outer split, each encoded with what its own training rows teach."""
        views = [make_view(dataset, *s, scale=self.scale, dtype=self.dtype) for s in splits]
        return make_folds(dataset, views, splits, resamples=resamples)

    def sample(self, dataset: Dataset, rows: Rows) -> tuple[Dataset, Rows]:
        """The rows that a search or a ranking looks at, and the dataset with weights to match."""
        if len(rows) <= SEARCH_ROWS or not self.may_thin:
            return dataset, rows
        rows, weights = thin(dataset, rows, SEARCH_ROWS, self.rng("thin"))
        return replace(dataset, weights=weights), rows

    def trials(self, dataset: Dataset, rows: Rows) -> Trials:
        """Draw a search's folds from `rows`, once."""
        dataset, rows = self.sample(dataset, rows)
        rng = self.rng("inner")
        if isinstance(self.cv, int):
            regular = draw_folds(dataset, rows, self.cv, rng)
            fresh = [
                s for _ in range(FRESH_REPEATS) for s in draw_folds(dataset, rows, self.cv, rng)
            ]
        elif isinstance(self.cv, float):
            by_row = replace(dataset, groups=None)
            regular, fresh = [draw_holdout(by_row, rows, self.cv, rng)], []
        else:
            regular = fresh = self._own_splits(dataset, rows)
        # The paper's single split is the only one there is, so its test rows teach nothing either.
        learn_from = regular[0].train if isinstance(self.cv, float) else rows
        view = make_view(dataset, learn_from, rows, scale=self.scale, dtype=self.dtype)
        folds = make_folds(dataset, view, [*regular, *fresh])
        sound = [usable(self.model.metric, fold) for fold in folds]
        count = sum(sound[: len(regular)])
        if not count:
            raise JaxgaError(
                f"No fold can be scored by {self.model.metric.name}: each lacks a class, or "
                "variation in the target, on one side. Use other splits or another metric."
            )
        kept = [fold for fold, keep in zip(folds, sound, strict=True) if keep]
        return Trials(dataset, rows, kept, count, len(regular) - count, self.seed)

    def _own_splits(self, dataset: Dataset, rows: Rows) -> list[Split]:
        if isinstance(self.cv, list):
            everything, inside = np.arange(dataset.rows), np.isin(np.arange(dataset.rows), rows)
            pairs = [(everything[train], everything[test]) for train, test in self.cv]
            splits = [Split(train[inside[train]], test[inside[test]]) for train, test in pairs]
        else:
            if dataset.order is not None:
                rows = rows[np.argsort(dataset.order[rows], kind="stable")]
            groups = None if dataset.groups is None else dataset.groups[rows]
            pairs = self.cv.split(dataset.values[:1, rows].T, dataset.target[rows], groups)
            splits = [Split(rows[train], rows[test]) for train, test in pairs]
        if dataset.groups is not None and any(
            np.isin(dataset.groups[test], dataset.groups[train]).any() for train, test in splits
        ):
            raise JaxgaError(
                "cv puts rows of one group on both sides of a split. "
                "Use a splitter that takes groups, or a number of folds."
            )
        return splits
