"""The size rule: the fewest columns that score as well as the best size."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxga.search.ladder import Reason

SIGNAL = 3.5
"""A signal is a lead over chance of this many standard errors."""
AS_WELL = 0.5
"""By default a size is as good as the best within this many standard errors of the folds' mean.
A whole one lost a third of a point on public tables, and none kept a quarter more columns."""
TRIFLE = 0.0025
"""This share of the lead over chance is as good too, however little the scores vary."""


class Evidence(NamedTuple):
    """For each size, from the smallest up. A model that failed has NaN."""

    nested: Float[np.ndarray, "rungs folds"]
    """The scores of columns that each fold chose without its test rows."""
    found: Float[np.ndarray, "rungs folds"]
    """The scores of the search's own subset, which all the rows had a part in choosing."""
    rivals: Float[np.ndarray, " rungs"]
    """The logarithm of the number of subsets of that size."""


class Ruling(NamedTuple):
    rung: int
    reason: Reason
    margin: float
    worth: Float[np.ndarray, " rungs"]
    proven: np.ndarray
    """Where the search's own subset beats the folds' by more than luck can explain."""


def rule(evidence: Evidence, chance: float, folds: int, tolerance: float | None = None) -> Ruling:
    """`folds` is how many folds make one pass over the rows. `chance` is NaN if the scorer needs a
    real model.

    The folds' own choices miss some columns that only matter together, which the search finds.
    So the search's subset counts too, less the most that the luckiest of its rivals could gain:
    the root of twice the logarithm of their number, in standard errors.
    """
    nested, found, rivals = evidence
    # More passes reuse the same rows, so they do not narrow this error as new rows would.
    error = spread(found) / math.sqrt(folds)
    bounded = found - error * np.sqrt(2 * rivals)[:, None]
    proven = means_of(bounded) > means_of(nested)
    scores = np.where(proven[:, None], bounded, nested)
    worth = means_of(scores)
    best = int(worth.argmax())
    if len(worth) == 1:
        return Ruling(0, "only size", 0.0, worth, proven)
    # What has been taken off for luck need not be cleared again.
    needed = np.maximum(SIGNAL - proven * np.sqrt(2 * rivals), 1) * error
    if not math.isnan(chance) and not (worth - chance > needed).any():
        return Ruling(int(np.isfinite(worth).argmax()), "no signal", 0.0, worth, proven)
    behind = worth[best] - worth - 1e-9 * abs(worth[best])
    if tolerance is not None:
        return Ruling(
            int((behind <= tolerance).argmax()), "within margin", tolerance, worth, proven
        )
    near_best = scores[: best + 1][-4:] - scores[best]
    # Sizes that share most columns differ by little on every fold, which says nothing of new rows.
    margin = AS_WELL * max(spread(near_best) / math.sqrt(scores.shape[1]), error / 2)
    margin = float(np.fmax(margin, TRIFLE * (worth[best] - chance)))
    rung, own = int((behind <= margin).argmax()), means_of(found)
    # A column that adds nothing on the very rows that chose it gets less benefit of the doubt.
    while rung and behind[rung - 1] <= 2 * margin and own[rung - 1] >= own[rung]:
        rung -= 1
    return Ruling(rung, "within margin", max(margin, worth[best] - worth[rung]), worth, proven)


def means_of(scores: Float[np.ndarray, "rungs folds"]) -> Float[np.ndarray, " rungs"]:
    """A failure ranks last."""
    return np.where(np.isfinite(means := scores.mean(axis=1)), means, -np.inf)


def spread(scores: Float[np.ndarray, "rungs folds"]) -> float:
    """The usual standard deviation between folds."""
    scores = scores[np.isfinite(scores).all(axis=1)]
    if not len(scores) or scores.shape[1] < 2:
        return 0.0
    return math.sqrt(np.median(scores.var(axis=1, ddof=1)))
