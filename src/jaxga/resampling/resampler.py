"""A run's way to sample, split and encode rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from jaxga.arrays import side_by_side
from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Fold, View, make_folds, make_view
from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import Rows, Split, draw_folds, draw_holdout, thin
from jaxga.tables.dataset import Dataset

INNER_FOLDS = 3
VALIDATION_FOLDS = 5
SEARCH_ROWS = 20_000
"""A search samples a taller table down to this. Its winner is refitted and judged on all rows."""


class InnerFolds(NamedTuple):
    """The folds of one search, which share a view."""

    dataset: Dataset
    """With the weights that go with `rows`."""
    rows: Rows
    search: list[Fold]
    """These give each subset its search score."""
    validation: list[Fold]
    """These compare the sizes, and test what the search found."""
    unsampled: int
    """How many rows there were before any sample was taken."""
    skipped: int = 0
    """How many search folds could not be used, such as those with one class."""
    pooled: bool = False
    """Whether the search folds give one score together, from all their predictions."""


@dataclass(frozen=True)
class Resampler:
    seed: int = 0
    scale: bool = True
    dtype: type = np.float32
    cv: Any = INNER_FOLDS
    """A number of folds, a share of rows to hold out, a splitter or a list of splits."""
    may_thin: bool = True
    gaps: bool = True
    """Whether a column with empty cells gets an input that marks them."""
    reshape: bool = False
    """Whether long tails are drawn in, and numbers that are codes get an input for each."""
    every_level: bool = False
    """Whether every fold has the same inputs in the same places, whichever levels it lacks."""
    extrapolates: bool = False
    """Whether new rows, and those that an outer fold tests, keep their far cells."""

    def view(
        self, dataset: Dataset, learn_from: Rows, also: Rows | None = None, *, outer: bool = False
    ) -> View:
        return make_view(
            dataset,
            learn_from,
            also,
            scale=self.scale,
            gaps=self.gaps,
            reshape=self.reshape,
            every_level=self.every_level,
            extrapolate=outer and self.extrapolates,
            dtype=self.dtype,
        )

    def folds(self, dataset: Dataset, splits: Sequence[Split]) -> list[Fold]:
        """A fold for each outer split, each encoded with what its own training rows teach."""
        views = side_by_side(
            lambda split: self.view(dataset, *split, outer=True), splits, dataset.values.size
        )
        return make_folds(dataset, views, splits)

    def sample(self, dataset: Dataset, rows: Rows) -> tuple[Dataset, Rows]:
        """The rows that a search or a ranking looks at, and the dataset with weights to match."""
        if len(rows) <= SEARCH_ROWS or not self.may_thin:
            return dataset, rows
        rows, weights = thin(dataset, rows, SEARCH_ROWS, stream(self.seed, "thin"))
        return replace(dataset, weights=weights), rows

    def inner(self, dataset: Dataset, rows: Rows, view: View | None = None) -> InnerFolds:
        """Draw a search's folds from `rows`, once. A `view` that has learnt from them may serve."""
        if (unsampled := len(rows)) > SEARCH_ROWS:
            (dataset, rows), view = self.sample(dataset, rows), None
        rng, learn_from = stream(self.seed, "inner"), rows
        if isinstance(self.cv, int):
            search = draw_folds(dataset, rows, self.cv, rng)
            validation = search
            with suppress(JaxgaError):  # A series may have too few distinct times for so many.
                validation = draw_folds(dataset, rows, VALIDATION_FOLDS, rng)
        elif isinstance(self.cv, float):
            search, validation = (
                [draw_holdout(replace(dataset, groups=None), rows, self.cv, rng)],
                [],
            )
            # The paper's single split is the only one there is, so its test rows teach nothing.
            learn_from, view = search[0].train, None
        else:
            search = own_splits(dataset, rows, self.cv, rng)[0]
            validation = _fewer(search, in_order=dataset.order is not None)
            if len(search) == 1:  # Only several scores show how much a score can vary.
                with suppress(JaxgaError):
                    parts = draw_folds(
                        replace(dataset, order=None), search[0].test, INNER_FOLDS, rng
                    )
                    validation = [Split(search[0].train, part.test) for part in parts]
        folds = make_folds(
            dataset,
            view or self.view(dataset, learn_from, rows),
            [*search, *(split for split in validation if len(split.train))],
        )
        return InnerFolds(dataset, rows, folds[: len(search)], folds[len(search) :], unsampled)


def _fewer(splits: list[Split], *, in_order: bool) -> list[Split]:
    """At most `VALIDATION_FOLDS` of the user's splits, since each has eliminations of its own.

    Those of the first round, such as one for each row or subject, are merged. Rows that they keep
    apart stay apart.
    """
    tested: set[int] = set()
    first_round = []
    for split in splits:
        if not tested.isdisjoint(split.test.tolist()):
            break
        tested.update(split.test.tolist())
        first_round.append(split)
    if len(first_round) <= VALIDATION_FOLDS:
        return splits[:VALIDATION_FOLDS]
    places = np.arange(len(first_round))
    part = places * VALIDATION_FOLDS // len(places) if in_order else places % VALIDATION_FOLDS
    merged = []
    for number in range(VALIDATION_FOLDS):
        trains, tests = zip(*(first_round[at] for at in places[part == number]), strict=True)
        merged.append(Split(reduce(np.intersect1d, trains), np.concatenate(tests)))
    return merged


def own_splits(
    dataset: Dataset, rows: Rows, cv: Any, rng: np.random.Generator
) -> tuple[list[Split], bool]:
    """The user's splitter, or list of splits of the whole table, on these rows.

    Splits that cannot be kept from leaking give way to jaxga's folds. Returns whether they did.
    """
    given = dataset.users_groups
    if isinstance(cv, list):
        everything, inside = np.arange(dataset.rows), np.isin(np.arange(dataset.rows), rows)
        pairs = [(everything[train], everything[test]) for train, test in cv]
        splits = [Split(train[inside[train]], test[inside[test]]) for train, test in pairs]
    else:
        if dataset.order is not None:
            rows = rows[np.argsort(dataset.order[rows], kind="stable")]
        groups = None if given is None else given[rows]
        pairs = cv.split(dataset.values[:1, rows].T, dataset.target[rows], groups)
        splits = [Split(rows[train], rows[test]) for train, test in pairs]
    if given is not None and any(
        np.isin(given[test], given[train]).any() for train, test in splits
    ):
        raise JaxgaError(
            "The splitter puts rows of one group on both sides of a split. "
            "Use one that takes groups, or a number of folds."
        )
    found, order = dataset.groups, dataset.order
    splits = [split for split in splits if len(split.test)]
    before = sum(len(split.train) for split in splits)
    if dataset.found_groups and found is not None:  # The user could not know of these groups.
        splits = [Split(train[~np.isin(found[train], found[test])], test) for train, test in splits]
    backwards = order is not None and any(
        order[train].max(initial=-1) > order[test].min() for train, test in splits
    )
    if backwards or 3 * sum(len(split.train) for split in splits) < 2 * before:
        return draw_folds(dataset, np.sort(rows), int(np.clip(len(splits), 2, 5)), rng), True
    return splits, False


def splitter_of(cv: Any) -> Any:
    """A number of folds, a splitter, or a list of splits."""
    if isinstance(cv, Integral):
        return int(cv)
    if hasattr(cv, "test_fold"):  # A PredefinedSplit names rows of the whole table.
        return list(cv.split())
    return cv if hasattr(cv, "split") else list(cv)
