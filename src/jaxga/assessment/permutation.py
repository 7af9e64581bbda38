"""Is there any signal? The whole search again, on shuffled labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jaxga.progress import OnWork
from jaxga.resampling.seeds import stream
from jaxga.resampling.splits import units_of
from jaxga.tables.dataset import Dataset

ENOUGH = 20
"""Once this many shuffles have reached the true labels' score, the p-value is clearly large."""
_WAVE_CELLS = 10_000_000
"""Bounds the shuffled targets that are held at once."""


@dataclass(frozen=True)
class PermutationTest:
    p_value: float
    shuffled: str
    """How labels were shuffled: among rows, among or within groups, or by rotation in time."""
    search_scores: list[float]
    observed: float
    """What they are compared with: the best search score on the true labels."""


def shuffle_target(dataset: Dataset, rng: np.random.Generator) -> tuple[Dataset, str]:
    """Shuffle the labels in the one way that keeps the structure of the groups."""
    rows, target = dataset.usable_rows, dataset.target.copy()
    units, labels = units_of(dataset, rows), dataset.target[rows]
    label_of_unit = labels[np.unique(units, return_index=True)[1]]
    one_label_each = (label_of_unit[units] == labels).all()
    if dataset.order is not None and not (one_label_each and dataset.groups is not None):
        # A shuffle would make a slowly drifting target look special beside its own copies.
        series = np.zeros(len(rows), int) if dataset.groups is None else units
        queue, lengths = np.lexsort((dataset.order[rows], series)), np.bincount(series)
        own, starts = series[queue], lengths.cumsum() - lengths
        place = (np.arange(len(rows)) - starts[own] + rng.integers(lengths)[own]) % lengths[own]
        target[rows[queue]] = labels[queue[starts[own] + place]]
        manner = "by rotation in time" + " within groups" * (dataset.groups is not None)
    elif dataset.found_groups and not one_label_each:
        target[rows], manner = labels[_donors(units, rng)], "among groups"
    elif one_label_each:
        target[rows] = rng.permutation(label_of_unit)[units]
        manner = "among rows" if dataset.groups is None else "among groups"
    else:
        shuffled = np.lexsort((rng.random(len(rows)), units))
        target[rows[np.argsort(units, kind="stable")]] = labels[shuffled]
        manner = "within groups"
    return replace(dataset, target=target, weights=_weights_for(dataset, target)), manner


def _donors(units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, a row of the unit that takes its unit's place. Units swap with like sizes."""
    by_unit, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    starts, alike = sizes.cumsum() - sizes, np.log2(sizes).astype(int)
    donor = np.empty_like(sizes)
    donor[np.argsort(alike, kind="stable")] = np.lexsort((rng.random(len(sizes)), alike))
    theirs, place = donor[units[by_unit]], np.arange(len(units)) - starts[units[by_unit]]
    donors = np.empty_like(units)
    donors[by_unit] = by_unit[starts[theirs] + place * sizes[theirs] // sizes[units[by_unit]]]
    return donors


def _weights_for(dataset: Dataset, shuffled: np.ndarray) -> np.ndarray | None:
    """The part of a weight that follows the target moves with it. The rest stays with its row."""
    if dataset.weights is None:
        return None
    rows, weights = dataset.usable_rows, dataset.weights.copy()
    before, after = dataset.target[rows], shuffled[rows]
    if dataset.classes is None:
        edges = np.quantile(before, np.linspace(0, 1, 11)[1:-1])
        before, after = edges.searchsorted(before), edges.searchsorted(after)
    usual = np.bincount(before, weights[rows]) / np.maximum(np.bincount(before), 1)
    weights[rows] = weights[rows] / usual[before] * usual[after]
    return weights


def permutation_test(
    search_scores: Callable[[Sequence[Dataset], OnWork], list[float]],
    dataset: Dataset,
    observed: float,
    permutations: int,
    seed: int,
    on_work: OnWork,
) -> PermutationTest:
    """p = (b + 1) / (N + 1), where b of the N searches reach the `observed` search score.

    If `ENOUGH` have reached it after L searches, the test ends with p = b / L. That is Besag and
    Clifford's (1991) sequential p-value, which is exact.
    """
    scores: list[float] = []
    reached = np.zeros(0, int)
    while len(scores) < permutations and len(reached) < ENOUGH:
        # About as many as it should take to end the test.
        wave = (ENOUGH - len(reached)) * (len(scores) + 1) // (len(reached) + 1)
        wave = min(wave, max(_WAVE_CELLS // dataset.rows, 1), max(len(scores), ENOUGH), 100)
        numbers = range(permutations)[len(scores) :][:wave]

        def report(share: float, numbers: range = numbers) -> None:
            on_work((numbers.start + share * len(numbers)) / permutations)

        shuffles = [shuffle_target(dataset, stream(seed, "shuffle", number)) for number in numbers]
        scores += search_scores([shuffled for shuffled, _ in shuffles], report)
        reached = np.flatnonzero(np.array(scores) >= observed - 1e-6 * abs(observed))
    p_value = (len(reached) + 1) / (permutations + 1)
    if len(reached) >= ENOUGH:
        scores = scores[: reached[ENOUGH - 1] + 1]
        p_value = ENOUGH / len(scores)
    return PermutationTest(p_value, shuffles[0][1], scores, observed)
