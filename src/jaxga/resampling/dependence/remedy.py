"""From a diagnosis to the dataset that a run uses, and the line that says what was done."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from jaxga.errors import JaxgaError
from jaxga.resampling.dependence.copies import near_copies
from jaxga.resampling.dependence.diagnosis import CLEAR, Diagnosis, diagnose
from jaxga.resampling.dependence.points import points_of, sampled_columns
from jaxga.resampling.dependence.stretches import FILE_ORDER
from jaxga.resampling.dependence.units import Units, codes_of, merged
from jaxga.tables.dataset import PLAIN, STRETCHES_OF, Dataset, Splitting
from jaxga.tables.names import listing, quote
from jaxga.tables.own_test import shared_groups

UNLESS = "--groups none (groups='none' in Python)"


def with_dependence(
    dataset: Dataset, keep: Collection[str] = (), *, splits: bool = True
) -> Dataset:
    """The dataset with the groups or order that its rows show, and without columns that are ids.

    Columns named in `keep` stay features. If the rows get no `splits`, only ids are looked for.
    """
    if dataset.independent:
        return dataset
    found = diagnose(_usable(dataset), keep, splits=splits)
    if splits:
        _ask_where_unsure(found)
    if dataset.test_rows:
        _refuse_shared_units(dataset, found)
    changed = dataset.only(np.setdiff1d(np.arange(len(dataset.names)), found.no_features))
    if found.copies or found.ids or found.near_copies or found.neighbours_in:
        changed = _split_by(changed, found)
    if any(other.fall.size > found.lost for other in found.others):
        changed = replace(changed, other_splits=_second_splitting(dataset, found))
    if lines := _findings(dataset, found):
        line = f"Rows are not independent: {'; '.join(lines)}. To overrule that, pass {UNLESS}."
        changed = replace(changed, findings=(*dataset.findings, line))
    return changed


def _usable(dataset: Dataset) -> Dataset:
    """The rows that a search may see, so that a test table decides nothing."""
    if len(rows := dataset.usable_rows) == dataset.rows:
        return dataset
    return replace(
        dataset,
        values=dataset.values[:, rows],
        target=dataset.target[rows],
        groups=None if dataset.groups is None else dataset.groups[rows],
        set_aside={name: cells[rows] for name, cells in dataset.set_aside.items()},
        weights=None if dataset.weights is None else dataset.weights[rows],
        test_rows=0,
    )


def _ask_where_unsure(found: Diagnosis) -> None:
    if found.doubtful:
        raise JaxgaError(
            f"Column {quote(found.doubtful[0])} has many repeating values that nearly fix the "
            "target, as subjects do. If it names subjects, give it as --groups. Otherwise pass "
            f"{UNLESS}."
        )
    if found.confounded_in:
        raise JaxgaError(
            f"The columns drift along {_order_name(found.confounded_in)}, and so the classes, "
            "which follow one another in it, cannot be told from time. Give the runs as --groups, "
            f"or pass {UNLESS}."
        )


def _refuse_shared_units(dataset: Dataset, found: Diagnosis) -> None:
    """A test table that repeats the training table's units is not held out."""
    start = dataset.rows - dataset.test_rows
    for column in found.ids:
        at = column.at
        cells = dataset.set_aside[column.name] if at is None else dataset.values[at]
        if len(shared := np.intersect1d(cells[:start], cells[start:])):
            if at is not None and (levels := dataset.levels[at]):
                raise shared_groups(column.name, [levels[int(code)] for code in shared])
            raise shared_groups(column.name, [f"{cell:.15g}" for cell in shared if at is not None])
    if found.near_copies:
        features = np.setdiff1d(np.arange(len(dataset.names)), found.no_features)
        points = points_of(dataset.values, sampled_columns(dataset.values, features))
        clusters = near_copies(points, np.arange(dataset.rows), np.random.default_rng(0))
        repeats = 0 if clusters is None else np.isin(clusters[start:], clusters[:start]).sum()
        if repeats > dataset.test_rows / 3:
            raise JaxgaError(
                f"--test: {repeats:,} of its {dataset.test_rows:,} rows are near copies of "
                f"training rows. Keep each sample's replicates on one side, or pass {UNLESS}."
            )


def _for_all_rows(dataset: Dataset, units: Units) -> Units:
    """The usable rows have these units. The others keep their groups."""
    groups = (
        units.max() + 1 + (np.arange(dataset.rows) if dataset.groups is None else dataset.groups)
    )
    groups[dataset.usable_rows] = units
    return codes_of(groups)


def _split_by(dataset: Dataset, found: Diagnosis) -> Dataset:
    """With the headline's groups and order. The splits that it had give the second score."""
    changed = replace(dataset, other_splits=Splitting(PLAIN, dataset.groups, dataset.order))
    rows, groups = dataset.usable_rows, _for_all_rows(dataset, found.units)
    if found.units.max() + 1 < len(rows):
        given = None if _overrules_guess(dataset, found) else dataset.groups
        changed = replace(changed, groups=groups, given_groups=given, found_groups=True)
    if found.forward is not None:
        order = len(rows) + np.arange(dataset.rows)
        order[rows[found.forward]] = np.arange(len(rows))
        # A unit's rows share the time of its first.
        changed = replace(changed, order=order[np.unique(groups, return_index=True)[1]][groups])
        if dataset.classes is None:
            # A quantity's steps from row to row are independent evidence, and they showed nothing.
            # A signal that is two standard errors over the bar would hardly have been missed.
            changed = replace(changed, most_signal=(CLEAR + 2) ** 2 / len(rows))
    return changed


def _overrules_guess(dataset: Dataset, found: Diagnosis) -> bool:
    """Whether the units split some of the groups that a column's name suggested."""
    if not dataset.guessed_groups or dataset.groups is None:
        return False
    guessed = codes_of(dataset.groups[dataset.usable_rows])
    return bool(merged(found.units, guessed).max() < found.units.max())


def _second_splitting(dataset: Dataset, found: Diagnosis) -> Splitting:
    other = max(found.others, key=lambda grouping: grouping.fall.size)
    by = STRETCHES_OF + _order_name(other.by) if other.of_stretches else other.by
    return Splitting(by, _for_all_rows(dataset, other.units))


def _order_name(name: str) -> str:
    return name if name == FILE_ORDER else quote(name)


def _findings(dataset: Dataset, found: Diagnosis) -> list[str]:
    lines = []
    if names := [dataset.names[at] for at in found.counters]:
        verb = "numbers the rows, so it is" if len(names) == 1 else "number the rows, so they are"
        lines.append(f"{listing(names)} {verb} no feature")
    if names := [dataset.names[at] for at in found.dates]:
        verb = "orders the rows, so it is" if len(names) == 1 else "order the rows, so they are"
        lines.append(f"{listing(names)} only {verb} no feature")
    if found.copies:
        lines.append(
            f"{found.copies:,} rows are copies of others, and stay with them in every split"
        )
    for column in found.ids:
        role = ", now no feature" if column.at in found.no_features else ""
        lines.append(
            f"{column.levels:,} groups of rows share a value of {quote(column.name)}{role}, "
            "and these stay whole in every split"
        )
    if _overrules_guess(dataset, found):
        lines.append("they replace the groups that were guessed from a column's name")
    if found.near_copies:
        lines.append(
            f"the rows form {found.near_copies:,} tight clusters, as replicates do, "
            "and these stay whole in every split"
        )
    if found.neighbours_in:
        how = "stretches of it stay whole" if found.forward is None else "splits only look forward"
        lines.append(
            f"neighbours in {_order_name(found.neighbours_in)} are alike, and no signal shows "
            f"without them, so {how}"
        )
    return lines
