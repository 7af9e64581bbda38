"""The table as the rest of jaxga sees it: numbers, with a role for each array."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jaxtyping import Float, Int, Shaped

from jaxga.tables.cells import Notation


def cells_of(table: Any, positions: np.ndarray, axis: int = 0) -> Any:
    """Some rows or columns of an array or a frame, as scikit-learn would take them."""
    from sklearn.utils import _safe_indexing

    return _safe_indexing(table, positions, axis=axis)


PLAIN, CLUSTERS, STRETCHES_OF = "plain folds", "clusters of like rows", "stretches of "


@dataclass(frozen=True, eq=False)
class Splitting:
    """A way to split the rows other than the one that gives the headline score."""

    by: str
    """A column's name, `PLAIN`, `CLUSTERS`, or `STRETCHES_OF` and the name of an order."""
    groups: Int[np.ndarray, " rows"] | None
    order: Int[np.ndarray, " rows"] | None = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Candidate columns and a target. Nothing in here has been learnt from the rows."""

    values: Float[np.ndarray, "columns rows"]
    """Float64, one contiguous row a column. NaN is an empty cell; text is a code into `levels`."""
    names: tuple[str, ...]
    levels: tuple[tuple[str, ...] | None, ...]
    """For each column, its text levels in sorted order, or None where it is numeric."""
    target: Shaped[np.ndarray, " rows"]
    """Int64 codes into `classes`, or float64 values for regression."""
    classes: tuple[object, ...] | None
    """The class labels in sorted order, or None for regression."""
    dates: Mapping[str, bool | None] = field(default_factory=dict)
    """The columns that hold dates, as seconds since 1970. For each, whether its text had the day
    before the month, or None where its spelling has no such choice."""
    notations: Mapping[str, Notation] = field(default_factory=dict)
    """How numbers were written, the target's included, where not in the plain way."""
    groups: Int[np.ndarray, " rows"] | None = None
    """Codes from 0. Rows of one group stay on one side of every split."""
    weights: Float[np.ndarray, " rows"] | None = None
    order: Int[np.ndarray, " rows"] | None = None
    """Each row's rank in time, equal for equal times. Splits then only look forward."""
    test_rows: int = 0
    """How many rows, at the end, are the user's own test table."""
    features: Int[np.ndarray, " columns"] | None = None
    """The feature of each column, where some are chosen together. Otherwise each is its own."""
    independent: bool = False
    """Whether the user has said that the rows are independent, so that nothing looks further."""
    set_aside: Mapping[str, Float[np.ndarray, " rows"]] = field(default_factory=dict)
    """Columns that may show which rows belong together: those dropped, ids, and every date,
    feature or not. Equal cells have equal numbers, dates and numbers keep their order, and NaN is
    empty."""
    sequences: tuple[str, ...] = ()
    """Those of `set_aside` that are dates or ids, and may so give the order of the measurements."""
    guessed_groups: bool = False
    """Whether the groups were only guessed from a column's name."""
    other_splits: Splitting | None = None
    """Where the table leaves open which rows belong together, the second way to split them."""
    most_signal: float = float("inf")
    """The largest share of the target's variance that a look at the rows has left possible."""
    found_groups: bool = False
    """Whether `groups` holds what the rows showed, on top of any `given_groups` of the user's."""
    given_groups: Int[np.ndarray, " rows"] | None = None
    group_names: tuple[str, ...] = ()
    """What the user calls each of their groups."""
    findings: tuple[str, ...] = ()
    """What a look at the rows found, and what was done about it."""
    lines: Shaped[np.ndarray, " rows"] | None = None
    """What messages call each row. By default, its position."""
    positions: Int[np.ndarray, " rows"] | None = None
    """Where each row stood in its table, if rows were left out or a test table follows."""
    source: Any = None
    """The user's own array or frame, for an estimator that takes its columns as they are."""

    @property
    def rows(self) -> int:
        return len(self.target)

    @property
    def date_columns(self) -> list[int]:
        return [at for at, name in enumerate(self.names) if name in self.dates]

    @property
    def users_groups(self) -> Int[np.ndarray, " rows"] | None:
        """Without those that the rows showed."""
        return self.given_groups if self.found_groups else self.groups

    @property
    def feature_of_column(self) -> Int[np.ndarray, " columns"]:
        return np.arange(len(self.names)) if self.features is None else self.features

    @property
    def feature_count(self) -> int:
        return int(self.feature_of_column.max()) + 1

    @property
    def row_weights(self) -> Float[np.ndarray, " rows"]:
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def usable_rows(self) -> Int[np.ndarray, " usable"]:
        """The rows that a search may see: those with some weight, outside the test table."""
        return np.flatnonzero(self.row_weights[: self.rows - self.test_rows] > 0)

    def only(self, columns: Int[np.ndarray, " chosen"]) -> "Dataset":
        """With these columns alone, which are in rising order."""
        if len(columns) == len(self.names):
            return self
        return replace(
            self,
            values=self.values[columns],
            names=tuple(self.names[column] for column in columns),
            levels=tuple(self.levels[column] for column in columns),
            features=None
            if self.features is None
            else np.unique_inverse(self.features[columns])[1],
            source=None if self.source is None else cells_of(self.source, columns, axis=1),
        )

    def with_columns_of(self, other: "Dataset") -> "Dataset":
        """With the columns of another dataset of the same rows, each as a feature of its own."""
        return replace(
            self,
            values=other.values,
            names=other.names,
            levels=other.levels,
            dates=other.dates,
            features=None,
            source=None if self.source is None else other.source,
        )

    def numeric_names(self, target: str | None = None) -> list[str]:
        """The columns of numbers, and the name of the `target` if that is one too."""
        pairs = zip(self.names, self.levels, strict=True)
        names = [name for name, levels in pairs if levels is None and name not in self.dates]
        return [*names, target] if target and self.classes is None else names

    def names_of(self, features: Sequence[int]) -> list[str]:
        """The columns of these features, which are in rising order."""
        columns = (
            features if self.features is None else np.flatnonzero(np.isin(self.features, features))
        )
        return [self.names[column] for column in columns]
