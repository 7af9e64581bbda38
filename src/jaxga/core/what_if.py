"""What a fitted model says of a row when some of its cells are those of other rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from jaxga.core.predictor import Predictor
from jaxga.scoring.formulas import log_probabilities
from jaxga.tables.dataset import Dataset, cells_of

Positions = Int[np.ndarray, " rows"]
Scores = Float[np.ndarray, "outputs rows"]


@dataclass(frozen=True)
class WhatIf:
    """Cells are only ever copied, so a model that takes the user's own frame gets its own types."""

    predictor: Predictor
    values: Float[np.ndarray, "columns rows"]
    """Of the model's columns, coded as in a `Dataset`."""
    source: Any = None
    """The same cells as the user gave them, if the model takes those."""

    @classmethod
    def of(cls, predictor: Predictor, dataset: Dataset, rows: Positions) -> "WhatIf":
        chosen = dataset.only(pd.Index(dataset.names).get_indexer(predictor.features))
        source = cells_of(chosen.source, rows) if predictor.given else None
        return cls(predictor, chosen.values[:, rows], source)

    def scores(self, rows: Positions, donors: Mapping[int, Positions]) -> Scores:
        """The model's values, logits or decision values for `rows`.

        `donors` has, for some columns, the row that each of `rows` takes its cell from.
        """
        predictor = self.predictor
        taken = [donors.get(column, rows) for column in range(len(self.values))]
        if predictor.given:
            inputs = _gathered(self.source, taken)
        else:
            inputs = predictor.encoded(np.take_along_axis(self.values, np.array(taken), axis=1))
        if predictor.classes is None:
            return predictor.outputs(inputs, "values")[0]
        needs = "probabilities" if predictor.gives_probabilities else "all"
        said = predictor.outputs(inputs, needs)[0, -len(predictor.classes) :]
        return said - said.mean(axis=0, keepdims=True)

    def predictions(self, scores: Scores) -> Scores:
        """Probabilities where the model has them, and otherwise the scores as they are."""
        if self.predictor.classes is None or not self.predictor.gives_probabilities:
            return scores
        return np.exp(log_probabilities(scores))


def _gathered(table: Any, taken: list[Positions]) -> Any:
    """A table of the same kind, in which each column has rows of its own."""
    if isinstance(table, np.ndarray):
        return np.take_along_axis(table, np.array(taken).T, axis=0)
    if isinstance(table, pd.DataFrame):
        columns = [table.iloc[rows, [at]].reset_index(drop=True) for at, rows in enumerate(taken)]
        return pd.concat(columns, axis=1)
    pairs = zip(table.columns, taken, strict=True)
    return type(table)({name: cells_of(table[name], rows) for name, rows in pairs})
