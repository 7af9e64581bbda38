"""What the user says of the columns: which to keep, which go together, and what they cost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from jaxga.errors import JaxgaError
from jaxga.options import SearchOptions
from jaxga.search.space import Space
from jaxga.tables.costs import checked_costs, read_costs
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import find_columns, listing


@dataclass(frozen=True)
class Constraints:
    """Columns go by name here, since a look at the table may set some aside."""

    options: SearchOptions
    keep: Sequence[str] = ()
    costs: dict[str, float] | None = None

    @classmethod
    def of(cls, dataset: Dataset, options: SearchOptions) -> "Constraints":
        kept = positions_of(dataset, () if options.keep is None else options.keep, "--keep")
        costs = None if options.costs is None else _costs(dataset, options.costs)
        return cls(options, [dataset.names[column] for column in kept], costs)

    def space(self, dataset: Dataset) -> Space:
        options, kept = self.options, np.isin(dataset.names, self.keep)
        forced = tuple(np.unique(dataset.feature_of_column[kept]).tolist())
        sizes = options.min_features, options.max_features
        costs = None if self.costs is None else _feature_costs(dataset, self.costs)
        return Space.of(dataset.feature_count, *sizes, forced, costs, options.budget)


def with_features(dataset: Dataset, options: SearchOptions) -> Dataset:
    """Join the columns that are to be chosen together."""
    if options.together is None:
        return dataset
    feature = np.arange(len(dataset.names))
    for members in options.together:
        if np.ndim(members) != 1:
            raise JaxgaError("together takes lists of columns, as in [['a', 'b'], ['c', 'd']].")
        joined = np.isin(feature, feature[positions_of(dataset, members, "--together")])
        feature[joined] = feature[joined].min(initial=len(feature))
    return replace(dataset, features=np.unique(feature, return_inverse=True)[1])


def positions_of(dataset: Dataset, wanted: Sequence[str | int], option: str) -> list[int]:
    if np.asarray(wanted).dtype == bool and np.shape(wanted) == (len(dataset.names),):
        return np.flatnonzero(wanted).tolist()
    columns = [wanted] if isinstance(wanted, str | int) else list(wanted)
    named = iter(find_columns(dataset.names, [c for c in columns if isinstance(c, str)], option))
    for column in columns:
        known = isinstance(column, Integral) and 0 <= int(column) < len(dataset.names)
        if isinstance(column, bool) or not (known or isinstance(column, str)):
            raise JaxgaError(f"{option}: there is no column at position {column!r}.")
    return [next(named) if isinstance(column, str) else int(column) for column in columns]


def _costs(dataset: Dataset, given: Any) -> dict[str, float]:
    """From a file or frame with `column` and `cost`, a mapping, or a cost for each column."""
    if isinstance(given, str | PathLike):
        given = read_costs(given, dataset.names, dataset.names)
    if hasattr(given, "columns"):
        at = find_columns([*map(str, given.columns)], ["column", "cost"], "--costs")
        pairs = list(zip(*(given[given.columns[each]] for each in at), strict=True))
    elif hasattr(given, "items"):
        pairs = list(given.items())
    elif np.shape(given) == (len(dataset.names),):
        pairs = list(enumerate(given))
    else:
        raise JaxgaError("costs takes a mapping from columns to costs, or a cost for each column.")
    positions = positions_of(dataset, [column for column, _ in pairs], "--costs") if pairs else []
    named = zip(positions, pairs, strict=True)
    return checked_costs((dataset.names[position], cost) for position, (_, cost) in named)


def _feature_costs(dataset: Dataset, costs: dict[str, float]) -> np.ndarray:
    """Columns that go together are paid for once, at the highest of their costs."""
    of_feature = np.full(dataset.feature_count, np.nan)
    np.fmax.at(
        of_feature, dataset.feature_of_column, [costs.get(name, np.nan) for name in dataset.names]
    )
    if missing := dataset.names_of(np.flatnonzero(np.isnan(of_feature)).tolist()):
        raise JaxgaError(f"--costs has no cost for {listing(missing)}. A free column costs 0.")
    return of_feature
