"""A look at the table before any split: what belongs together, and what the model can take."""

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from jaxga.core.setup import Run
from jaxga.resampling.dependence.find import with_dependence
from jaxga.resampling.outliers import without_wild_targets
from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import Split, thin
from jaxga.stopwatch import timed
from jaxga.tables.dataset import Dataset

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
            dataset = without_wild_targets(dataset)
        if run.preset.examines or splits:
            dataset = with_dependence(dataset, keep, rows=splits)
        found = dataset.found_groups or dataset.order is not order
        if found and not isinstance(run.resampler.cv, int | float):
            dataset = replace(dataset, findings=(*dataset.findings, _OWN_SPLITS))
        if dataset.source is not None and not _wants_source(run, dataset):
            dataset = replace(dataset, source=None)
    for finding in dataset.findings[known:] if run.evaluator.hosts.index == 0 else ():
        logger.warning("%s", finding)
    return dataset


def _wants_source(run: Run, dataset: Dataset) -> bool:
    """The user's own estimator is tried on a few rows, among them some with empty cells."""
    recipe: Any = getattr(run.model, "recipe", None)
    if recipe is None or not recipe.own:
        return False
    from jaxga.models.estimators import task_of

    rows = dataset.usable_rows
    holed = rows[np.isnan(dataset.values.min(axis=0))[rows]][:10]
    rows = np.union1d(thin(dataset, rows, _TRIAL_ROWS, stream(run.seed, "trial"))[0], holed)
    given, encoded = (
        task_of(run.resampler.folds(each, [Split(rows, rows)])[0], np.arange(dataset.gene_count), 0)
        for each in (dataset, replace(dataset, source=None))
    )
    return recipe.wants_given_columns(given, encoded)
