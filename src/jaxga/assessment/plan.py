"""The outer splits that judge a procedure."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from jaxtyping import Int

from jaxga.errors import JaxgaError
from jaxga.options import SplitOptions
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import Resampler, own_splits, splitter_of
from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import (
    Split,
    draw_folds,
    draw_holdout,
    independence,
    require_units,
    row_marks,
    units_by_class,
    units_of,
)
from jaxga.scoring.metrics import Metric
from jaxga.scoring.pooling import perfect_score, pooled, scorable, trainable
from jaxga.tables.dataset import Dataset

FOLDS = 5
HOLDOUT = 0.2
WHOLE_GROUPS = "whole groups"
PLENTY_OF_ROWS = 2500
"""Of the rarest class: a fifth of them, 500, measure its recall to about two points."""
PLENTY_OF_GROUPS = 1000
_PARTS = 40
"""The jackknife leaves out one of this many parts of the units at a time."""


@dataclass(frozen=True)
class Plan:
    splits: list[Split]
    folds: list[Fold]
    description: str
    repeats: list[list[int]]
    """The folds of each round, in which no row is tested twice."""
    pooled: bool
    """Whether each round's predictions are scored together, as some fold's cannot be alone."""
    part_of_row: Int[np.ndarray, " rows"]
    fewest_units: int
    """Of any class, among the rows that a round tests."""
    fewest_rows: float
    """Likewise, as so many independent rows. A site is worth many, and a subject often just one."""


def plan_splits(
    resampler: Resampler, metric: Metric, dataset: Dataset, options: SplitOptions
) -> Plan:
    """The user's own test rows; else what was asked for; else folds, unless rows are plenty."""
    rng = stream(resampler.seed, "outer")
    drawn, description = _splits(dataset, options, rng)
    filled = [split for split in drawn if _can_search(dataset, split)]
    folds = resampler.folds(dataset, filled) if filled else []
    splits = [split for split, fold in zip(filled, folds, strict=True) if trainable(fold)]
    folds = [fold for fold in folds if trainable(fold)]
    if len(folds) < min(len(drawn), 2) or not scorable(metric, pooled(folds)):
        raise JaxgaError(
            f"The held-out rows cannot be scored by {metric.name}: a class, or "
            "variation in the target, is missing on one side. Hold out other rows."
            + "".join(f" {finding}" for finding in dataset.findings)
        )
    if metric.custom and np.isnan(perfect_score(metric, folds)):
        raise JaxgaError(
            "The scorer cannot score a model with no columns, which the verdict needs. "
            "Use one that only calls predict or predict_proba."
        )
    classes = {len(np.unique(fold.test.target)) for fold in (*folds, pooled(folds))}
    uneven = dataset.classes is not None and not metric.additive and len(classes) > 1
    pool = uneven or not all(scorable(metric, fold) for fold in folds)
    description += ", pooled" * pool
    if len(folds) < len(drawn):
        description += f" ({len(drawn) - len(folds)} could not be trained)"
    repeats = _repeats(splits, dataset.rows)
    tested = np.concatenate([splits[index].test for index in repeats[0]])
    units = units_of(dataset, tested)
    counts = (
        units_by_class(dataset.target[tested], units)
        if dataset.classes
        else np.array([units.max() + 1])
    )
    fewest = int(counts[counts > 0].min())
    rows = np.unique_counts(dataset.target[tested])[1].min() if dataset.classes else len(tested)
    return Plan(
        splits,
        folds,
        description,
        repeats,
        pool,
        _parts(dataset, splits, rng),
        fewest,
        max(fewest, float(rows * independence(dataset, tested))),
    )


def _can_search(dataset: Dataset, split: Split) -> bool:
    """Early in a series, a class may have just one row, which no inner split can share out."""
    if not len(split.train) or not len(split.test):
        return False
    return (
        dataset.order is None
        or not dataset.classes
        or 1 not in np.bincount(dataset.target[split.train])
    )


def _repeats(splits: list[Split], rows: int) -> list[list[int]]:
    repeats: list[list[int]] = []
    tested = np.ones(rows, bool)
    for index, split in enumerate(splits):
        if tested[split.test].any():
            repeats.append([])
            tested[:] = False
        repeats[-1].append(index)
        tested[split.test] = True
    return repeats


def _parts(dataset: Dataset, splits: list[Split], rng: np.random.Generator) -> np.ndarray:
    """Whole units at random; or, in a series, a few long stretches of time."""
    tested, parts = np.unique(np.concatenate([s.test for s in splits])), np.zeros(dataset.rows, int)
    if dataset.order is not None and dataset.users_groups is None:
        moments = np.unique_inverse(dataset.order[tested])[1]
        parts[tested] = moments * max(len(splits), FOLDS) // (moments.max() + 1)
    else:
        units = units_of(dataset, tested)
        parts[tested] = rng.permutation(units.max() + 1)[units] % _PARTS
    return parts


def _splits(
    dataset: Dataset, options: SplitOptions, rng: np.random.Generator
) -> tuple[list[Split], str]:
    rows = dataset.usable_rows
    if dataset.test_rows:
        if options.outer_folds is not None or options.holdout is not None:
            raise JaxgaError("--test contradicts --outer-folds and --holdout. Give one of them.")
        test = np.arange(dataset.rows - dataset.test_rows, dataset.rows)
        split = Split(rows, test)
        return [split], f"the {len(test):,} rows of the test table{_overlap(dataset, split)}"
    units = require_units(dataset, rows, 3)
    manner = "" if dataset.groups is None else f", {WHOLE_GROUPS}"
    if dataset.order is not None:
        manner += ", forward in time"
    if not isinstance(options.outer_folds, Integral | None):
        splits, replaced = own_splits(dataset, rows, splitter_of(options.outer_folds), rng)
        whose = f"{manner}, since your own would leak" if replaced else " of your own"
        return splits, f"{len(splits):,} outer folds{whose}"
    share = options.holdout
    if share is None and options.outer_folds is None and _plenty(dataset, units):
        share = HOLDOUT
    if share is not None:
        split = draw_holdout(dataset, rows, share, rng)
        return [split], f"one hold-out of {len(split.test):,} rows{manner}"
    repeats = 1
    if options.outer_folds is None and dataset.order is None:
        repeats = 3 if len(rows) < 300 else 2 if len(rows) < 1000 else 1
    count, asked = int(options.outer_folds or FOLDS), bool(options.outer_folds)
    splits = [
        split
        for _ in range(repeats)
        for split in draw_folds(dataset, rows, count, rng, pooled=asked)
    ]
    times = f"{repeats} x " * (repeats > 1)
    return splits, f"{times}{len(splits) // repeats} outer folds{manner}"


def _overlap(dataset: Dataset, split: Split) -> str:
    """Refuse test rows that are not held out at all, and count those that repeat a training row."""
    train, test = split
    if dataset.order is not None and dataset.order[test].min() < dataset.order[train].max():
        raise JaxgaError("The test table has rows from before the end of the training table.")
    seen = np.unique(row_marks(dataset, train))
    repeats = int(np.isin(row_marks(dataset, test), seen).sum())
    if repeats == len(test) and len(seen) > 0.9 * len(train):
        raise JaxgaError("Every row of the test table is also a training row, so none is held out.")
    return f", {repeats:,} of them copies of training rows" * bool(repeats)


def _plenty(dataset: Dataset, units: int) -> bool:
    target = dataset.target[dataset.usable_rows]
    rarest = len(target) // 2 if dataset.classes is None else np.unique_counts(target)[1].min()
    return rarest >= PLENTY_OF_ROWS and units >= PLENTY_OF_GROUPS and dataset.order is None
