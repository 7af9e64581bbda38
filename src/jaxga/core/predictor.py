"""The model refitted on the chosen columns and every row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxga.errors import JaxgaError
from jaxga.resampling.encoding import Encoder
from jaxga.resampling.resampler import Resampler
from jaxga.resampling.seeds import model_seeds
from jaxga.resampling.splits import Split
from jaxga.scoring.evaluator import Fitted, ScoringModel
from jaxga.scoring.formulas import log_probabilities
from jaxga.scoring.metrics import Outputs
from jaxga.tables.convert import recode
from jaxga.tables.dataset import Dataset, cells_of


@dataclass(frozen=True)
class Predictor:
    like: Dataset
    """The training table's names, levels and classes, without its rows."""
    columns: Int[np.ndarray, " chosen"]
    encoder: Encoder
    model: Fitted
    given: bool = False
    """Whether the model takes the user's columns as they are."""

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X, "labels")[0]
        if self.like.classes is None:
            return outputs[0]
        return np.array(self.like.classes)[outputs.argmax(axis=0)]

    def probabilities(self, X: Any) -> Float[np.ndarray, "rows classes"]:
        if self.like.classes is None:
            raise JaxgaError("A regression has no probabilities.")
        return np.exp(log_probabilities(self._outputs(X, "probabilities"))[0].T)

    def _outputs(self, X: Any, needs: str) -> Outputs:
        """`X` has all the columns of the training table."""
        if self.given:
            return self.model.outputs(cells_of(X, self.columns, axis=1), needs)
        values = recode(X, self.like, self.columns.tolist())
        x = self.encoder.transform(values, np.arange(values.shape[1]), np.float64)
        return self.model.outputs(x[:-1].T, needs)


def refit(
    model: ScoringModel, resampler: Resampler, dataset: Dataset, like: Dataset, names: Sequence[str]
) -> Predictor:
    """On these columns of `dataset`, which is what a run made of the user's table, `like`."""
    chosen = replace(dataset.only(np.flatnonzero(np.isin(dataset.names, names))), genes=None)
    rows = dataset.usable_rows
    (fold,) = resampler.folds(chosen, [Split(rows, rows[:0])])
    fitted = model.refit(fold, int(model_seeds(resampler.seed, "refit", 1)[0]))
    like = Dataset(
        np.empty((len(like.names), 0)), like.names, like.levels, np.empty(0), like.classes
    )
    columns = np.flatnonzero(np.isin(like.names, names))
    return Predictor(like, columns, fold.view.encoder, fitted, dataset.source is not None)
