"""Which rows train and which judge. Rows of one group always stay on one side."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxga.arrays import Keys, mixed
from jaxga.errors import JaxgaError
from jaxga.tables import names
from jaxga.tables.dataset import Dataset

Rows = Int[np.ndarray, " rows"]

_RARE_ROWS = "Add rows, or merge or remove rare classes."
_RARE_GROUPS = (
    "Each group stays on one side of a split, so with fewer, the class cannot be told from its "
    "groups. Add groups that hold it, or merge or remove it."
)


class Split(NamedTuple):
    train: Rows
    test: Rows


def draw_folds(
    dataset: Dataset, rows: Rows, folds: int, rng: np.random.Generator, *, pooled: bool = False
) -> list[Split]:
    """Stratified folds. Unless they are to be `pooled`, fewer where a class could not reach all."""
    if dataset.order is not None:
        edges = np.linspace(0.5, 1.0, folds + 1)
        return [_forward(dataset, rows, edges[i], edges[i + 1]) for i in range(folds)]
    rarest, (place, units) = require_units(dataset, rows, 2), queue_of(dataset, rows, rng)
    folds = min(folds, units if pooled else rarest)
    fold_of_row = place % folds
    return [Split(rows[fold_of_row != fold], rows[fold_of_row == fold]) for fold in range(folds)]


def draw_holdout(dataset: Dataset, rows: Rows, share: float, rng: np.random.Generator) -> Split:
    """One stratified split that holds out `share` of the groups, or of the rows."""
    if dataset.order is not None:
        return _forward(dataset, rows, 1.0 - share, 1.0)
    require_units(dataset, rows, 2)
    place, units = queue_of(dataset, rows, rng)
    count = min(max(round(share * units), 1), units - 1)
    held = (place + 1) * count // units > place * count // units
    return Split(rows[~held], rows[held])


def units_of(dataset: Dataset, rows: Rows) -> Int[np.ndarray, " rows"]:
    """Codes from 0 for the independent units: groups where there are any, otherwise rows."""
    if dataset.groups is None:
        return np.arange(len(rows))
    return np.unique(dataset.groups[rows], return_inverse=True)[1]


def row_marks(dataset: Dataset, rows: Rows) -> Keys:
    """A hash of each row's cells and target, by which to tell exact copies."""
    marks = cell_hashes(dataset.target[rows].astype(float), 0)
    for column in range(0, len(dataset.values), max(len(dataset.values) // 256, 1)):
        marks += cell_hashes(dataset.values[column, rows], column + 1)
    return marks


def cell_hashes(values: np.ndarray, column: int) -> Keys:
    """Summed over the columns, these tell exact copies."""
    cells = np.where(np.isnan(values), np.nan, values + 0.0)
    return mixed(cells.view(np.uint64) + np.uint64(column))


def require_units(dataset: Dataset, rows: Rows, needed: int) -> int:
    """How many units hold the rarest class, or an error that names it if they are too few."""
    units = units_of(dataset, rows)
    if dataset.groups is not None and units.max() + 1 < needed:
        raise _too_few_groups(dataset, rows, needed)
    if dataset.classes is None:
        fewest, owner = int(units.max()) + 1, "The table"
    else:
        counts = units_by_class(dataset.target[rows], units)
        rarest = int(np.where(counts > 0, counts, len(rows) + 1).argmin())
        fewest, owner = int(counts[rarest]), f"Class {str(dataset.classes[rarest])!r}"
    if fewest < needed:
        unit = ("row" if dataset.groups is None else "group") + "s" * (fewest != 1)
        where = " on the training side" * (len(rows) < len(dataset.usable_rows))
        numbers = all(isinstance(label, Real) for label in dataset.classes or [None])
        raise JaxgaError(
            f"{owner} has only {fewest} {unit}{where}, and the splits need {needed}. "
            + (_RARE_ROWS if dataset.groups is None else _RARE_GROUPS)
            + " If the target is a quantity, pass --task regression." * numbers
            + "".join(f" {finding}" for finding in dataset.findings)
        )
    return fewest


def _too_few_groups(dataset: Dataset, rows: Rows, needed: int) -> JaxgaError:
    total = units_of(dataset, dataset.usable_rows).max() + 1
    set_apart = total - units_of(dataset, rows).max() - 1
    return JaxgaError(
        f"The table has only {names.count(total, 'group')}, and splits that keep groups whole need "
        f"{needed + set_apart}. If they are sites or batches, name their column in --keep instead "
        "of --groups, to see what the other columns add to it. Or give one site's rows as --test."
        + "".join(f" {finding}" for finding in dataset.findings)
    )


def thin(
    dataset: Dataset, rows: Rows, limit: int, rng: np.random.Generator
) -> tuple[Rows, Float[np.ndarray, " all_rows"]]:
    """At most `limit` rows that spare the rare classes, and weights that undo the imbalance."""
    strata = np.zeros(len(rows), int) if dataset.classes is None else dataset.target[rows]
    counts = np.bincount(strata)
    weights, kept, room = dataset.row_weights.copy(), [], limit
    for done, stratum in enumerate(np.argsort(counts, kind="stable")):
        members = rows[strata == stratum]
        sample = rng.permutation(members)[: room // (len(counts) - done)]
        weights[sample] *= len(members) / max(len(sample), 1) * limit / len(rows)
        room -= len(sample)
        kept.append(sample)
    return np.sort(np.concatenate(kept)), weights


def units_by_class(target: np.ndarray, units: np.ndarray) -> np.ndarray:
    classes = int(target.max()) + 1
    pairs = np.sort(units * classes + target)  # Faster than `np.unique`, which hashes.
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % classes, minlength=classes)


def queue_of(dataset: Dataset, rows: Rows, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Line the units up by their rarest class, at random within it. Returns each row's place.

    Dealing folds from this queue stratifies groups in linear time, and really shuffles them:
    `StratifiedGroupKFold` does neither.
    """
    units = units_of(dataset, rows)
    count = int(units.max()) + 1
    stratum = np.zeros(count, int)
    if dataset.classes is not None:
        target = dataset.target[rows]
        rarity = np.argsort(np.argsort(-units_by_class(target, units), kind="stable"))
        np.maximum.at(stratum, units, rarity[target])
    return np.argsort(np.lexsort((rng.permutation(count), stratum)))[units], count


def _forward(dataset: Dataset, rows: Rows, start: float, end: float) -> Split:
    """Test on the stretch of time between two quantiles, and train on everything before it."""
    assert dataset.order is not None
    time = dataset.order[rows]
    moments = np.unique(time)
    first, last = round(start * len(moments)), round(end * len(moments))
    if not 0 < first < last:
        raise JaxgaError(f"The order column has too few distinct times ({len(moments)}) to split.")
    test = rows[(time >= moments[first]) & (time <= moments[last - 1])]
    train = rows[time < moments[first]]
    if dataset.groups is not None:
        train = train[~np.isin(dataset.groups[train], dataset.groups[test])]
        if not len(train):
            raise JaxgaError(
                "Every group has both early and late rows, so no split can keep groups apart and "
                "look forward. Pass --groups none, or leave out --order-by."
            )
    return Split(train, test)


def independence(dataset: Dataset, rows: Rows) -> float:
    """One over Kish's design effect. Where each group has one target, this counts the groups."""
    if dataset.groups is None or not len(rows):
        return 1.0
    units, target = units_of(dataset, rows), dataset.target[rows]
    sizes = np.bincount(units)
    answers = [target] if dataset.classes is None else [target == c for c in np.unique(target)]
    centred = [answer - answer.mean() for answer in answers]
    together = sum((np.bincount(units, each) ** 2).sum() for each in centred)
    apart = sum((each**2).sum() for each in centred)
    return float(np.clip(apart / together, len(sizes) / len(rows), 1)) if together > 0 else 1.0
