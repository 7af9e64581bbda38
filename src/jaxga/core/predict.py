"""A saved model on a new table, one block of rows after another."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from jaxga.core.predictor import Predictor
from jaxga.errors import JaxgaError
from jaxga.resampling.folds import Labels, Side
from jaxga.scoring.lookup import find_metric
from jaxga.scoring.pooling import scorable
from jaxga.tables.columns import Cells
from jaxga.tables.grid import Table
from jaxga.tables.guess import names_a_row
from jaxga.tables.names import level, listing, normalise
from jaxga.tables.notation import NumberReader, spelt_out_columns
from jaxga.tables.overrides import with_missing_again
from jaxga.tables.rows import named_alike, renamed, with_levels_spelt
from jaxga.tables.schema import NewRows


@dataclass(frozen=True)
class Answers:
    """The model's answers for one block."""

    ids: pd.DataFrame
    outputs: np.ndarray
    """(outputs, rows). Of a classifier: what decides the label, and then what ranks the rows."""


@dataclass
class Prediction:
    """Call it on each block. It keeps what the score needs: a few numbers for each row."""

    predictor: Predictor
    missing: Sequence[str] = ()
    """The cells that the user says are missing, besides those of the training run."""
    decimal: str | None = None
    """The mark that the user says the table has."""
    has_target: bool = False
    _scored: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def __post_init__(self) -> None:
        origin, classes = self.predictor.origin, self.predictor.classes
        positive = None if origin.positive is None or not classes else classes[origin.positive]
        self.metric = find_metric(origin.metric, classes, positive)
        self.new_rows = NewRows(self.predictor.columns, self.decimal)
        self._target_reader = origin.target_notation and NumberReader(
            str(origin.target), origin.target_notation, given_mark=self.decimal
        )

    def __call__(self, table: Table) -> Answers:
        predictor, origin, features = self.predictor, self.predictor.origin, self.predictor.features
        targets = [origin.target] if origin.target else []
        table = self._numbered(table) if table.unnamed else table
        ids = table.written(self._ids(table))
        table = named_alike(table, [*features, *targets], features, "The model needs more columns")
        table = with_missing_again(table, [*origin.missing, *self.missing], self.new_rows.numeric)
        values = self.new_rows(table)
        if predictor.given:
            levels = {column.name: column.levels for column in predictor.columns if column.levels}
            inputs = with_levels_spelt(table, levels)[features]
        else:
            inputs = predictor.encoded(values)
        outputs = predictor.outputs(inputs, "all" if predictor.classes else "values")[0]
        if origin.target in table.frame:
            self._keep(table, str(origin.target), outputs)
        return Answers(ids, outputs)

    def require_levels(self, names: Sequence[str]) -> None:
        """The model knows which columns hold levels. The user may only say the same again."""
        named = set(map(normalise, names))
        numeric = [column.name for column in self.predictor.columns if column.levels is None]
        if wrong := [name for name in numeric if normalise(name) in named]:
            raise JaxgaError(
                f"--categorical: the model was trained without levels in {listing(wrong)}. Leave"
                " the option out, or run `jaxga evolve` with it."
            )

    def score(self) -> tuple[float, int]:
        """On the rows with a target that the model knows, and how many those are."""
        truth, outputs = (np.concatenate(part, axis=-1) for part in zip(*self._scored, strict=True))
        classes = self.predictor.classes
        side = Side(
            np.arange(len(truth)), truth.astype(int if classes else float), np.ones(len(truth))
        )
        labels = Labels(side, side, classes, None, None)
        if not len(truth) or not scorable(self.metric, labels):
            return np.nan, len(truth)
        return float(self.metric.on_fold(outputs[None], labels)[0]), len(truth)

    def _numbered(self, table: Table) -> Table:
        """With no header, columns go by their places. Only the target may be missing."""
        origin, width = self.predictor.origin, table.unnamed
        own = [f"column{at + 1}" for at in range(width)]
        names = [f"column{at + 1}" for at in range(origin.unnamed)]
        names = [name for name in names if width == len(names) or name != origin.target]
        if width != len(names):
            had = f"{origin.unnamed} columns" if origin.unnamed else "a header"
            raise JaxgaError(
                f"The table has no header and {width} columns; the training table had {had}."
            )
        # The reader leaves out a column that has neither a name nor a cell.
        table = replace(table, frame=table.frame.reindex(columns=own))
        return renamed(table, dict(zip(names, own, strict=True)))

    def _ids(self, table: Table) -> list[str]:
        origin, trained_on = self.predictor.origin, self.predictor.names
        known, others = (
            {*map(normalise, names)} for names in (origin.ids, (*trained_on, origin.target))
        )
        return [
            name
            for name in table.frame
            if normalise(name) in known or (names_a_row(name) and normalise(name) not in others)
        ]

    def _keep(self, table: Table, name: str, outputs: np.ndarray) -> None:
        self.has_target = True
        if classes := self.predictor.classes:
            target = Cells.of(with_levels_spelt(table, {name: [*map(level, classes)]})[name])
            truth = replace(target, literal=False).positions(classes)
            outputs = (
                outputs[: len(classes)]
                if self.metric.needs == "labels"
                else outputs[-len(classes) :]
            )
        else:
            reader = self._target_reader
            numbers = reader.again(table, spelt_out_columns(table)) if reader else None
            target = Cells.of(table.frame[name] if numbers is None else numbers)
            truth = target.spread(target.parse(table.decimal))
        known = np.isfinite(truth)
        self._scored.append((truth[known], outputs[:, known]))
