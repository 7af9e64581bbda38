"""The model refitted on the chosen columns and every row."""

from dataclasses import dataclass, replace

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
from jaxga.tables.dataset import Dataset

Values = Float[np.ndarray, "chosen rows"]


@dataclass(frozen=True)
class Predictor:
    like: Dataset
    """The training table's names, levels and classes, without its rows."""
    columns: Int[np.ndarray, " chosen"]
    encoder: Encoder
    model: Fitted

    def predict(self, values: Values) -> np.ndarray:
        outputs = self._outputs(values, "labels")[0]
        if self.like.classes is None:
            return outputs[0]
        return np.array(self.like.classes)[outputs.argmax(axis=0)]

    def probabilities(self, values: Values) -> Float[np.ndarray, "rows classes"]:
        if self.like.classes is None:
            raise JaxgaError("A regression has no probabilities.")
        return np.exp(log_probabilities(self._outputs(values, "probabilities"))[0].T)

    def _outputs(self, values: Values, needs: str) -> Outputs:
        rows = np.arange(values.shape[1])
        x = self.encoder.transform(values, rows, np.float64)
        return self.model.outputs(x[:-1], needs)


def refit(
    model: ScoringModel, resampler: Resampler, dataset: Dataset, columns: Int[np.ndarray, " chosen"]
) -> Predictor:
    chosen = replace(
        dataset,
        values=dataset.values[columns],
        names=tuple(dataset.names[column] for column in columns),
        levels=tuple(dataset.levels[column] for column in columns),
    )
    rows = dataset.usable_rows
    (fold,) = resampler.folds(chosen, [Split(rows, rows[:0])])
    fitted = model.refit(fold, int(model_seeds(resampler.seed, "refit", 1)[0]))
    empty = np.empty((len(dataset.names), 0))
    like = Dataset(empty, dataset.names, dataset.levels, np.empty(0), dataset.classes)
    return Predictor(like, columns, fold.view.encoder, fitted)
