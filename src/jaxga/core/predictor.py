"""A fitted model, with what it takes to apply it to new rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxga.errors import JaxgaError
from jaxga.models.ensemble import Fitted
from jaxga.resampling.encoding import Encoder
from jaxga.scoring.formulas import log_probabilities
from jaxga.scoring.metrics import Outputs
from jaxga.tables.cells import Notation
from jaxga.tables.convert import positions_in, recode
from jaxga.tables.dataset import cells_of
from jaxga.tables.schema import Column

_BLOCK_ROWS = 1 << 16
"""Rows are encoded this many at a time, which bounds the memory."""


@dataclass(frozen=True)
class Origin:
    """What `jaxga predict` needs to know of the training run."""

    metric: str | None = None
    positive: int | None = None
    """The position of the positive class."""
    target: str | None = None
    ids: Sequence[str] = ()
    """The columns that named a row, its group or its time."""
    unnamed: int = 0
    """If the table had no header, how many columns it had."""
    missing: Sequence[str] = ()
    """The cells that the user said are missing."""
    target_notation: Notation | None = None
    """Of a regression target that was read from a file."""


@dataclass(frozen=True)
class Predictor:
    """A fitted model of the chosen columns, as `jaxga.load` returns it.

    It fills gaps, codes text and scales numbers as in training, so it takes rows as they come.
    The attributes and methods that are not described here serve jaxga itself.

    Attributes
    ----------
    features : list of str
        The names of the columns that the model needs.
    names : tuple of str
        The names of all the training table's columns. An array's are "x0", "x1" and so on.
    classes_ : ndarray of shape (classes,)
        The classes in sorted order. A regression has no such attribute.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from jaxga import GeneticSelector
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(200, 2)), columns=["dose", "noise"])
    >>> y = np.where(X.dose > rng.normal(scale=0.5, size=200), "cured", "ill")
    >>> model = GeneticSelector("linear", max_features=1, refit=True).fit(X, y).predictor_
    >>> model.features
    ['dose']
    >>> model.predict(pd.DataFrame({"dose": [-1.5, 1.5]})).tolist()
    ['ill', 'cured']
    """

    names: tuple[str, ...]
    columns: tuple[Column, ...]
    """Those that the model needs."""
    classes: tuple[object, ...] | None
    encoder: Encoder
    model: Fitted
    given: bool = False
    """Whether the model takes the user's columns as they are."""
    gives_probabilities: bool = True
    origin: Origin = Origin()

    @property
    def features(self) -> list[str]:
        """The columns that the model needs."""
        return [column.name for column in self.columns]

    @property
    def classes_(self) -> np.ndarray:
        """The classes in sorted order."""
        if self.classes is None:
            raise AttributeError("A regression has no classes_.")
        return np.array(self.classes)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's class or value.

        Parameters
        ----------
        X : data frame or array-like
            A frame that has the `features`, in any order, or an array of all the training table's
            columns.

        Returns
        -------
        ndarray of shape (rows,)
            The predictions. A class serves the metric, so it need not be the likeliest: under
            balanced accuracy, a rare class is predicted at a lower probability.

        Warns
        -----
        UnusualRowsWarning
            If the rows have gaps, new levels, or numbers far from those of training.
        """
        outputs = self._outputs(X, "labels")[0]
        return outputs[0] if self.classes is None else self.classes_[outputs.argmax(axis=0)]

    def predict_proba(self, X: Any) -> Float[np.ndarray, "rows classes"]:
        """Give each class's probability. A regression has none, and neither has the SVM.

        Parameters
        ----------
        X : data frame or array-like
            A frame that has the `features`, in any order, or an array of all the training table's
            columns.

        Returns
        -------
        ndarray of shape (rows, classes)
            The probabilities, in the order of `classes_`.
        """
        if self.classes is None or not self.gives_probabilities:
            kind = "A regression" if self.classes is None else "This model"
            raise JaxgaError(f"{kind} has no probabilities.")
        return np.exp(log_probabilities(self._outputs(X, "probabilities"))[0].T)

    def encoded(self, values: Float[np.ndarray, "chosen rows"]) -> Float[np.ndarray, "rows inputs"]:
        """Turn the coded cells of the `features` into the model's inputs."""
        return self.encoder.transform(values, np.arange(values.shape[1]), np.float64)[:-1].T

    def outputs(self, inputs: Any, needs: str) -> Outputs:
        """From encoded rows, or from the `features` as they are if the model takes those."""
        try:
            return self.model.outputs(inputs, needs)
        except (ValueError, TypeError) as error:
            if not self.given:
                raise
            cause = str(error).partition("\n")[0]
            raise JaxgaError(f"The estimator cannot take these rows: {cause}") from error

    def _outputs(self, X: Any, needs: str) -> Outputs:
        if not self.given:
            values = recode(X, self.names, self.columns, self.origin.missing)
            blocks = np.split(values, range(_BLOCK_ROWS, values.shape[1], _BLOCK_ROWS), axis=1)
            return np.concatenate([self.outputs(self.encoded(b), needs) for b in blocks], axis=-1)
        chosen = cells_of(X, np.array(positions_in(X, self.names, self.features)), axis=1)
        if isinstance(chosen, pd.DataFrame) and all(isinstance(name, str) for name in chosen):
            chosen = chosen.set_axis(self.features, axis=1)
        return self.outputs(chosen, needs)
