"""A look at the table before any split: what belongs together, and what the model can take."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from jaxga.core.setup import Run
from jaxga.resampling.dependence.interpolated import without_interpolated_rows
from jaxga.resampling.dependence.remedy import with_dependence
from jaxga.resampling.outliers import without_wild_targets
from jaxga.resampling.seeds import stream
from jaxga.resampling.separation import possible_leaks
from jaxga.resampling.splits import Split, thin
from jaxga.scoring.evaluator import OwnEstimator
from jaxga.stopwatch import timed
from jaxga.tables.dataset import Dataset
from jaxga.tables.sentinels import sentinel_findings

_TRIAL_ROWS = 500
_OWN_SPLITS = "Your cv loses the training rows that would leak, or else gives way to jaxga's folds."

logger = logging.getLogger("jaxga")


def examined(
    run: Run, dataset: Dataset, keep: Collection[str] = (), *, splits: bool = True
) -> Dataset:
    """The dataset as the run will use it. Whatever that changes is said, and kept in `findings`.

    Where the rows will not be split, only the columns are looked at.
    """
    known, order = len(dataset.findings), dataset.order
    with timed("preparing"):
        if run.preset.examines:
            dataset = without_interpolated_rows(without_wild_targets(dataset))
        if run.preset.examines or splits:
            dataset = with_dependence(dataset, keep, splits=splits)
        if run.preset.examines:
            remarks = (*possible_leaks(dataset), *sentinel_findings(dataset))
            dataset = replace(dataset, findings=(*dataset.findings, *remarks))
        found = dataset.found_groups or dataset.order is not order
        if found and not isinstance(run.resampler.cv, int | float):
            dataset = replace(dataset, findings=(*dataset.findings, _OWN_SPLITS))
    for finding in dataset.findings[known:] if run.evaluator.hosts.index == 0 else ():
        logger.warning("%s", finding)
    return dataset


def without_constants(dataset: Dataset, keep: Collection[str], fewest: int) -> Dataset:
    """As the command reads a table, so that both interfaces search the same columns."""
    values = dataset.values[:, : dataset.rows - dataset.test_rows]
    useful = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
    features = np.unique(dataset.feature_of_column[useful | np.isin(dataset.names, list(keep))])
    if len(features) < fewest:
        return dataset
    return dataset.only(np.flatnonzero(np.isin(dataset.feature_of_column, features)))


def as_taken(run: Run, dataset: Dataset) -> Dataset:
    """With the user's own columns only if the run's model takes those, and not encoded ones.

    The user's estimator is tried on a few rows, among them some with empty cells.
    """
    coded = replace(dataset, source=None)
    if dataset.source is None or not isinstance(run.model, OwnEstimator) or not run.model.own:
        return coded
    rows = dataset.usable_rows
    holed = rows[np.isnan(dataset.values.min(axis=0))[rows]][:10]
    rows = np.union1d(thin(dataset, rows, _TRIAL_ROWS, stream(run.seed, "trial"))[0], holed)
    folds = (run.resampler.folds(each, [Split(rows, rows)])[0] for each in (dataset, coded))
    return dataset if run.model.wants_given_columns(*folds) else coded
