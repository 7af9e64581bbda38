"""The outer splits that judge a procedure."""

from dataclasses import dataclass

import numpy as np

from jaxga.errors import JaxgaError
from jaxga.options import SplitOptions
from jaxga.resampling.folds import Fold
from jaxga.resampling.resampler import Resampler
from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import Split, draw_folds, draw_holdout, require_units, row_marks
from jaxga.scoring.chance import no_column_scores, usable
from jaxga.scoring.metrics import Metric
from jaxga.tables.dataset import Dataset

FOLDS = 5
HOLDOUT = 0.2
PLENTY_OF_ROWS = 2500
"""Of the rarest class: a fifth of them, 500, measure its recall to about two points."""
PLENTY_OF_GROUPS = 1000
RESAMPLES = 400


@dataclass(frozen=True)
class Plan:
    splits: list[Split]
    folds: list[Fold]
    description: str


def plan_splits(
    resampler: Resampler,
    metric: Metric,
    dataset: Dataset,
    options: SplitOptions,
    *,
    resample: bool = True,
) -> Plan:
    """The user's own test rows; else what was asked for; else folds, unless rows are plenty."""
    splits, description = _splits(dataset, options, stream(resampler.seed, "outer"))
    folds = resampler.folds(
        dataset, splits, resamples=RESAMPLES if resample and len(splits) == 1 else 0
    )
    sound = [index for index, fold in enumerate(folds) if usable(metric, fold)]
    if len(sound) < min(len(splits), 2):
        raise JaxgaError(
            f"The held-out rows cannot be scored by {metric.name}: a class, or "
            "variation in the target, is missing on one side. Hold out other rows."
        )
    if len(sound) < len(splits):
        description += f" ({len(splits) - len(sound)} could not be scored)"
    if metric.custom and np.isnan(no_column_scores(metric, folds[:1])).all():
        raise JaxgaError(
            "The scorer cannot score a model with no columns, which the verdict needs. "
            "Use one that only calls predict or predict_proba."
        )
    return Plan([splits[i] for i in sound], [folds[i] for i in sound], description)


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
    manner = ", whole groups" * (dataset.groups is not None)
    manner += ", forward in time" * (dataset.order is not None)
    share = options.holdout
    if share is None and options.outer_folds is None and _plenty(dataset, units):
        share = HOLDOUT
    if share is not None:
        split = draw_holdout(dataset, rows, share, rng)
        return [split], f"one hold-out of {len(split.test):,} rows{manner}"
    repeats = 1
    if options.outer_folds is None and dataset.order is None:
        repeats = 3 if len(rows) < 300 else 2 if len(rows) < 1000 else 1
    count = options.outer_folds or FOLDS
    splits = [split for _ in range(repeats) for split in draw_folds(dataset, rows, count, rng)]
    times = f"{repeats} x " * (repeats > 1)
    return splits, f"{times}{len(splits) // repeats} outer folds{manner}"


def _overlap(dataset: Dataset, split: Split) -> str:
    """Refuse test rows that are not held out at all, and count those that repeat a training row."""
    train, test = split
    if dataset.order is not None and dataset.order[test].min() < dataset.order[train].max():
        raise JaxgaError("The test table has rows from before the end of the training table.")
    marks = row_marks(dataset, np.concatenate(split))
    seen = set(marks[: len(train)])
    repeats = sum(mark in seen for mark in marks[len(train) :])
    if repeats == len(test) and len(seen) > 0.9 * len(train):
        raise JaxgaError("Every row of the test table is also a training row, so none is held out.")
    return f", {repeats:,} of them copies of training rows" * bool(repeats)


def _plenty(dataset: Dataset, units: int) -> bool:
    target = dataset.target[dataset.usable_rows]
    rarest = len(target) // 2 if dataset.classes is None else np.unique_counts(target)[1].min()
    return rarest >= PLENTY_OF_ROWS and units >= PLENTY_OF_GROUPS
