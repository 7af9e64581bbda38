"""What the three selectors share: reading X as scikit-learn expects, and opening a run."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from jaxga.core.results import Evolution
from jaxga.core.setup import Connections, Run, open_run
from jaxga.errors import JaxgaError
from jaxga.options import ModelOptions
from jaxga.paper.protocol import preset_named
from jaxga.progress import ignore
from jaxga.report.progress import ProgressDisplay
from jaxga.tables.convert import to_dataset
from jaxga.tables.dataset import Dataset, cells_of


class _SparseInput(JaxgaError, TypeError):
    """scikit-learn 1.6 expects a `TypeError`."""


class Selector(SelectorMixin, BaseEstimator):
    support_: np.ndarray

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """Frames pass as they are, since they may hold text; anything else becomes numbers."""
        if issparse(X):
            raise _SparseInput("X is sparse, which is not supported. Pass X.toarray().")
        if hasattr(type(X), "collect") or hasattr(type(X), "compute"):
            raise JaxgaError("X is lazy. Pass X.collect(), or X.compute().")
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan")

    def _dataset(self, X: Any, y: Any, task: str | None, **rows: Any) -> Dataset:
        if y is None:
            raise JaxgaError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        X = self._validated(X, reset=True)
        return replace(to_dataset(X, y, task=task, **rows), source=X)

    def transform(self, X: Any) -> Any:
        """Keep only the chosen columns.

        Parameters
        ----------
        X : array-like or data frame of shape (rows, columns)
            Rows with all the columns that `fit` saw, and not only the chosen ones.

        Returns
        -------
        ndarray or data frame of shape (rows, chosen columns)
            An array, unless `set_output` asks for a frame. A frame with a categorical column
            stays a frame, since no array keeps categories.
        """
        kinds = map(str, getattr(X, "dtypes", ())) if hasattr(X, "columns") else ()
        if any(kind.startswith(("category", "Categorical", "Enum")) for kind in kinds):
            chosen = self.get_support(indices=True)
            return cells_of(self._validated(X, reset=False), chosen, axis=1)
        try:
            return super().transform(X)
        except np.exceptions.DTypePromotionError:  # Dates beside numbers fit no one array.
            chosen = cells_of(X, self.get_support(indices=True), axis=1)
            return chosen.to_numpy()

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@contextmanager
def opened(dataset: Dataset, options: ModelOptions, verbose: bool | None = False) -> Iterator[Run]:
    """Progress is shown if asked for, and with None, in a notebook."""
    shown = "ipykernel" in sys.modules if verbose is None else verbose
    with closing(ProgressDisplay()) as display:
        connections = Connections(display if shown else ignore)
        with open_run(dataset, options, preset_named(options.preset), connections) as run:
            yield run


def save_result(result: Evolution, out: str | PathLike) -> None:
    from jaxga.report import folder
    from jaxga.report.files import write_files

    with folder.claim(path := Path(out).expanduser()):
        folder.publish(path, lambda draft: write_files(draft, result, None, "a table in Python"))
