"""The rows as points on a common scale, so that no column or outlier dominates a distance."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

CLEAR = 4.5
"""Standard errors that make a finding. Chance passes this once in 300,000 tries."""
_MOST_COLUMNS = 96
_MOST_CELLS = 10_000_000
_QUANTILES = 512

Units = Int[np.ndarray, " rows"]
"""Codes from 0. Rows with one code belong together."""


@dataclass(frozen=True)
class Profile:
    points: Float[np.ndarray, "rows sampled"]
    """Some of the columns, as standardised normal scores. An empty cell is zero."""
    columns: Int[np.ndarray, " sampled"]
    continuous: Bool[np.ndarray, " sampled"]
    """Whether two rows seldom tie in the column."""


def profile_of(values: Float[np.ndarray, "columns rows"], columns: np.ndarray) -> Profile:
    """Of a wide or tall table, an even sample of these columns stands for them all."""
    count = int(np.clip(_MOST_CELLS // values.shape[1], 8, _MOST_COLUMNS))
    columns = columns[np.unique(np.linspace(0, len(columns) - 1, count).astype(int))]
    scores = np.array([normal_scores(values[column]) for column in columns])
    sample = np.sort(scores[:, :: len(scores[0]) // 4096 + 1], axis=1)
    quarter = max(sample.shape[1] // 4, 1)
    continuous = np.all(sample[:, quarter:] > sample[:, :-quarter], axis=1)
    varies = np.flatnonzero(scores.any(axis=1))
    return Profile(np.ascontiguousarray(scores[varies].T), columns[varies], continuous[varies])


def normal_scores(values: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
    from scipy.special import ndtri

    filled, scores = ~np.isnan(values), np.zeros(len(values), np.float32)
    known = values[filled]
    knots, counts = np.unique(known[:: len(known) // _QUANTILES + 1], return_counts=True)
    if len(knots) > 1:
        found = np.interp(known, knots, ndtri((counts.cumsum() - counts / 2) / counts.sum()))
        scores[filled] = (found - found.mean()) / found.std()
    return scores


def codes_of(values: np.ndarray) -> Units:
    """Each empty cell gets a code of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def linked(units: Units, first: np.ndarray, second: np.ndarray) -> Units:
    """The units, with those of each pair of rows joined."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = int(units.max()) + 1
    links = coo_array((np.ones(len(first), bool), (units[first], units[second])), (count, count))
    return connected_components(links, directed=False)[1][units]


def merged(units: Units, others: Units) -> Units:
    """The finest units that split neither of these."""
    if units.max() + 1 == len(units):
        return others
    return linked(units, np.arange(len(units)), np.unique(others, return_index=True)[1][others])
