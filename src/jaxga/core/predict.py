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
from jaxga.tables.coding import code_columns
from jaxga.tables.columns import Cells
from jaxga.tables.grid import Table
from jaxga.tables.guess import names_a_row
from jaxga.tables.names import level, listing, normalise
from jaxga.tables.overrides import ANY_WORD, with_missing, without_words
from jaxga.tables.rows import named_alike, renamed, with_levels_spelt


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
    """The cells that the user says are missing."""
    rows: int = 0
    unseen: dict[str, int] = field(default_factory=dict)
    """For each text column, how many cells held a level that the training rows did not."""
    has_target: bool = False
    _scored: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)

    def __post_init__(self) -> None:
        origin, classes = self.predictor.origin, self.predictor.like.classes
        positive = None if origin.positive is None or not classes else classes[origin.positive]
        self.metric = find_metric(origin.metric, classes, positive)

    def __call__(self, table: Table) -> Answers:
        predictor, origin, features = self.predictor, self.predictor.origin, self.predictor.features
        levels, classes = (
            [predictor.like.levels[c] for c in predictor.columns],
            predictor.like.classes,
        )
        targets = [origin.target] if origin.target else []
        table = self._numbered(table) if table.unnamed else table
        ids = table.written(self._ids(table))
        table = named_alike(table, [*features, *targets], features, "The model needs more columns")
        known = {name: own for name, own in zip(features, levels, strict=True) if own}
        dates = {features[at]: None for at in predictor.encoder.date_columns}
        table = with_missing(table, self.missing)
        if ANY_WORD in self.missing:
            table = without_words(table, {*features} - {*known, *dates})
        if classes and origin.target in table.frame:
            known[str(origin.target)] = tuple(map(level, classes))
        frame = with_levels_spelt(table, known)
        positions = frame.columns.get_indexer(features)
        values = code_columns(frame, positions, levels, table.decimal, dates)[0]
        for name in [] if predictor.given else [name for name in features if name in known]:
            if new := _new_levels(Cells.of(frame[name]), known[name]):
                self.unseen[name] = self.unseen.get(name, 0) + new
        inputs = frame[features] if predictor.given else predictor.encoded(values)
        outputs = predictor.outputs(inputs, "all" if classes else "values")[0]
        self.rows += len(frame)
        if origin.target in frame:
            self._keep(Cells.of(frame[origin.target]), outputs, table.decimal)
        return Answers(ids, outputs)

    def require_levels(self, names: Sequence[str]) -> None:
        """The model knows which columns hold levels. The user may only say the same again."""
        like, named = self.predictor.like, set(map(normalise, names))
        numeric = [like.names[at] for at in self.predictor.columns if like.levels[at] is None]
        if wrong := [name for name in numeric if normalise(name) in named]:
            raise JaxgaError(
                f"--categorical: the model was trained without levels in {listing(wrong)}. Leave"
                " the option out, or run `jaxga evolve` with it."
            )

    def score(self) -> tuple[float, int]:
        """On the rows with a target that the model knows, and how many those are."""
        truth, outputs = (np.concatenate(part, axis=-1) for part in zip(*self._scored, strict=True))
        classes = self.predictor.like.classes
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
        origin, like = self.predictor.origin, self.predictor.like
        known, others = (
            {*map(normalise, names)} for names in (origin.ids, (*like.names, origin.target))
        )
        return [
            name
            for name in table.frame
            if normalise(name) in known or (names_a_row(name) and normalise(name) not in others)
        ]

    def _keep(self, target: Cells, outputs: np.ndarray, decimal: str | None) -> None:
        self.has_target = True
        if classes := self.predictor.like.classes:
            truth = replace(target, literal=False).positions(classes)
            outputs = (
                outputs[: len(classes)]
                if self.metric.needs == "labels"
                else outputs[-len(classes) :]
            )
        else:
            truth = target.spread(target.parse(decimal))
        known = np.isfinite(truth)
        self._scored.append((truth[known], outputs[:, known]))


def _new_levels(cells: Cells, known: Sequence[str]) -> int:
    filled = ~np.isnan(cells.positions(cells.labels()))
    return int((filled & np.isnan(cells.positions(known))).sum())
