"""Columns that the user already has, scored on the same outer folds as the selection."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxga.assessment.held_out import TestedBaseline
from jaxga.assessment.judge import Judge, Pick
from jaxga.core.constraints import positions_of
from jaxga.core.procedure import Procedure
from jaxga.core.setup import Run
from jaxga.core.tuning import blends_of
from jaxga.errors import JaxgaError
from jaxga.tables.dataset import Dataset


@dataclass(frozen=True)
class Baselines:
    table: Dataset
    """It holds their columns, which need not be among those that are searched."""
    columns: list[list[str]]

    @classmethod
    def of(
        cls, table: Dataset, keep: Sequence[str], named: Sequence[Sequence[str | int]] | None
    ) -> "Baselines":
        """The kept columns are the first. A baseline that is named twice counts once."""
        wanted: list[Sequence[str | int]] = [keep] if keep else []
        for columns in () if named is None else named:
            if np.ndim(columns) != 1 or not len(columns):
                raise JaxgaError("baselines takes lists of columns, as in [['a', 'b'], ['c']].")
            wanted.append(columns)
        distinct = {tuple(sorted({*positions_of(table, c, "--baseline")})): None for c in wanted}
        return cls(table, [[table.names[at] for at in each] for each in distinct])

    def tested(
        self, run: Run, procedure: Procedure, dataset: Dataset, judge: Judge
    ) -> list[TestedBaseline]:
        """Each gets a model that is tuned for it, as the selection does.

        `run` and `procedure` are the judge's, and `dataset` has the rows as the judge splits them.
        """
        if not self.columns:
            return []
        if run.model.in_place:  # The user's module takes every column, in its own place.
            dataset = replace(dataset, features=None)
        else:
            used = np.isin(self.table.names, np.concatenate(self.columns))
            dataset = dataset.with_columns_of(self.table.only(np.flatnonzero(used)))
        subsets = [tuple(positions_of(dataset, each, "--baseline")) for each in self.columns]
        splits = judge.plan.splits
        problems = [procedure.inner_folds(dataset, split.train) for split in splits]
        blends = iter(
            blends_of(run, problems, [(f, s) for f in range(len(splits)) for s in subsets])
        )
        picks = [[Pick(subset, next(blends)) for subset in subsets] for _ in splits]
        plan = replace(judge.plan, folds=run.resampler.folds(dataset, splits))
        tested = Judge(run.evaluator, run.candidates, plan, judge.seed).test(picks)
        return [
            TestedBaseline(columns, tested.series[at], [own[at : at + 1] for own in tested.outputs])
            for at, columns in enumerate(self.columns)
        ]
