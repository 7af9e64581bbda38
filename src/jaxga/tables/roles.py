"""Give each column of a table its role, and say in a few lines what was decided."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables import guess
from jaxga.tables.aside import aside_numbers
from jaxga.tables.columns import (
    Cells,
    code_columns,
    code_groups,
    code_target,
    empty_rows,
    place,
    target_numbers,
)
from jaxga.tables.dataset import Dataset
from jaxga.tables.names import count, find_column, find_columns, listing, normalise, quote
from jaxga.tables.read import Table
from jaxga.tables.times import time_ranks


@dataclass(frozen=True, eq=False)
class Roles:
    """A table, ready for a search."""

    dataset: Dataset
    target: str
    groups: str | None
    order_by: str | None
    frame: pd.DataFrame
    """Every column of the table, with one row for each of the dataset's."""
    summary: tuple[str, ...]
    """The lines that a run begins with."""


def assign_roles(
    table: Table,
    *,
    target: str | None = None,
    groups: str | None = None,
    drop: Sequence[str] = (),
    task: str | None = None,
    order_by: str | None = None,
    test: Table | None = None,
) -> Roles:
    """Find the target, groups and features of `table`. The rows of `test` decide nothing.

    `groups="none"` says that the rows are independent, whatever the columns are called.
    """
    frame, names = table.frame, table.frame.columns.tolist()
    ungrouped = groups is not None and normalise(groups) == "none"
    dropped = [names[at] for at in find_columns(names, drop, "--drop")] if drop else []
    options = {
        "--target": target,
        "--groups": None if ungrouped else groups,
        "--order-by": order_by,
    }
    taken = dict.fromkeys(dropped, "--drop")
    target, groups, order_by = (_claim(names, *option, taken) for option in options.items())
    if len(names) < 2:
        raise JaxgaError(
            f"The table has one column, {listing(names)}. It needs a target and features,"
            " separated by commas, semicolons, tabs, bars or spaces."
        )
    _check_rows(len(frame), "")
    if groups is None and not ungrouped:
        groups = guess.guess_groups(frame, [name for name in names if name not in taken])
    free = [name for name in names if name not in taken and name != groups]
    target = target or guess.guess_target(frame, free)

    frame, rows = _with_target(frame, target)
    _check_rows(len(frame), f" with a value in {quote(target)}")
    unlabelled = len(table.frame) - len(frame)
    data, left_out = _code(frame, [name for name in free if name != target], target, task, rows)
    if groups is not None:
        data = replace(data, groups=code_groups(frame[groups]))
        if not np.any(data.groups):
            raise JaxgaError(f"--groups: {quote(groups)} holds one group; it needs at least two.")

    notes = table.notes
    if test is not None:
        needed = [target, *filter(None, (groups, order_by))]
        try:
            data, frame = _append(data, frame, test.frame, target, groups, needed)
        except JaxgaError as error:
            raise JaxgaError(f"--test: {str(error).removeprefix('--test: ')}") from None
        unlabelled += len(test.frame) - data.test_rows
        notes += tuple(f"Test table: {note}" for note in test.notes)
    if order_by is not None:
        data = replace(data, order=time_ranks(frame[order_by]))
        if not np.any(data.order):
            raise JaxgaError(f"--order-by: {quote(order_by)} is the same in every row.")
    left_out = dict.fromkeys(dropped, "--drop") | left_out
    aside = [name for name, why in left_out.items() if why in ("--drop", "identifiers", "dates")]
    set_aside = {name: aside_numbers(frame[name]) for name in aside}
    data = replace(data, independent=ungrouped, set_aside=set_aside)
    summary = _summary(data, target, groups, order_by, left_out, unlabelled)
    return Roles(data, target, groups, order_by, frame, (*summary, *notes))


def _claim(names: list[str], option: str, wanted: str | None, taken: dict[str, str]) -> str | None:
    """The column that an option names, which no other option may have taken."""
    if wanted is None:
        return None
    name = names[find_column(names, wanted, option)]
    if name in taken:
        raise JaxgaError(f"{quote(name)} is given to both {option} and {taken[name]}. Choose one.")
    taken[name] = option
    return name


def _check_rows(rows: int, which: str) -> None:
    if rows < limits.MIN_ROWS:
        raise JaxgaError(
            f"The table has {count(rows, 'row')}{which}; at least {limits.MIN_ROWS} are needed."
        )


def _with_target(frame: pd.DataFrame, target: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows that have a target, and their positions."""
    rows = np.flatnonzero(~empty_rows(frame[target]))
    return (frame if len(rows) == len(frame) else frame.iloc[rows]), rows


def _code(
    frame: pd.DataFrame, free: Sequence[str], target: str, task: str | None, rows: np.ndarray
) -> tuple[Dataset, dict[str, str]]:
    """The features and target, and why each other free column is left out."""
    codes, classes = code_target(frame[target], task)
    if classes is not None:
        classes = tuple(int(c) if isinstance(c, float) and c.is_integer() else c for c in classes)
    dates = {name for name, dtype in frame.dtypes.items() if dtype.kind == "M"}
    left_out = {name: "dates" for name in free if name in dates}
    left_out |= {name: "identifiers" for name in free if guess.is_named_identifier(frame, name)}
    names = [name for name in free if name not in left_out]
    values, levels = code_columns(frame, frame.columns.get_indexer(names).tolist())
    reasons = guess.non_features(values, levels, rows)
    left_out |= {names[at]: reason for at, reason in sorted(reasons.items())}
    kept = [at for at in range(len(names)) if at not in reasons]
    if not kept:
        why = _left_out(left_out) or "every column has another role"
        raise JaxgaError(f"No feature is left to select from: {why}.")
    features = tuple(names[at] for at in kept), tuple(levels[at] for at in kept)
    return Dataset(values[kept] if reasons else values, *features, codes, classes), left_out


def _append(
    data: Dataset,
    frame: pd.DataFrame,
    test: pd.DataFrame,
    target: str,
    groups: str | None,
    needed: Sequence[str],
) -> tuple[Dataset, pd.DataFrame]:
    """Add the test rows, coded as the training rows were."""
    wanted, names = [*data.names, *needed], test.columns.tolist()
    matched = dict(zip(find_columns(names, wanted, "--test"), wanted, strict=True))
    if len(matched) < len(wanted):
        raise JaxgaError("Some names differ only by case. Spell them as in the training table.")
    test = test.set_axis([matched.get(at, name) for at, name in enumerate(names)], axis=1)
    test = _with_target(test, target)[0]
    if test.empty:
        raise JaxgaError(f"No row has a value in {quote(target)}, so none can be scored.")
    limits.check_table_size(len(frame) + len(test), frame.shape[1])
    values = code_columns(test, list(matched)[: len(data.names)], data.levels)[0]
    found = Cells.of(test[target])
    if data.classes is None:
        codes = np.asarray(target_numbers(found, insist=True))
    elif (unknown := np.isnan(codes := found.positions(data.classes))).any():
        row = int(unknown.argmax())
        raise JaxgaError(
            f"{place(found.column, row)}: class {quote(found.column.iloc[row])} is not among the"
            f" training classes, {listing(data.classes)}."
        )
    # As floats beside the test table's gaps, long ids would be rounded.
    gapped = {n: "Int64" for n, kind in frame.dtypes.items() if kind.kind == "i" and n not in test}
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # on empty columns
        both = pd.concat([frame.astype(gapped), test.loc[:, test.columns.isin(frame.columns)]])
    members = None
    if groups is not None:
        members = code_groups(both[groups])
        if (shared := np.isin(members[len(frame) :], members[: len(frame)])).any():
            which = listing(test[groups][shared].unique().tolist())
            raise JaxgaError(
                f"Both tables have rows of {quote(groups)} {which}."
                " Keep each group on one side, or pass --groups none."
            )
    return replace(
        data,
        values=np.concatenate([data.values, values], axis=1),
        target=np.concatenate([data.target, codes.astype(data.target.dtype)]),
        groups=members,
        test_rows=len(test),
    ), both


def _summary(
    data: Dataset,
    target: str,
    groups: str | None,
    order_by: str | None,
    left_out: dict[str, str],
    unlabelled: int,
) -> list[str]:
    rows = f"Rows: {data.rows:,}"
    if data.test_rows:
        rows += f", of which {data.test_rows:,} from the test table"
    if order_by:
        rows += f", in order of {quote(order_by)}"
    if unlabelled:
        rows += f"; dropped {count(unlabelled, 'row')} without a target"
    if data.classes is None:
        kind = f"regression, from {data.target.min():g} to {data.target.max():g}"
    else:
        sizes = zip(data.classes[:6], np.bincount(data.target), strict=False)
        kind = f"{len(data.classes)} classes: " + ", ".join(f"{quote(c)} ({n:,})" for c, n in sizes)
        kind += ", …" if len(data.classes) > 6 else ""
    lines = [f"{rows}.", f"Target: {quote(target)}, {kind}."]
    if data.groups is not None:
        lines.append(f"Groups: {quote(groups)}, {count(data.groups.max() + 1, 'group')}.")
    text = [name for name, levels in zip(data.names, data.levels, strict=True) if levels]
    features = f"Features: {len(data.names) - len(text):,} numeric"
    if text:
        features += f", {len(text):,} text ({listing(text, 3)})"
    if missing := int(np.count_nonzero(np.isnan(data.values))):
        features += f"; {count(missing, 'missing cell')}"
    lines.append(f"{features}.")
    if left_out:
        lines.append(f"Left out: {_left_out(left_out)}.")
    return lines


def _left_out(reasons: dict[str, str]) -> str:
    return "; ".join(
        f"{listing([name for name in reasons if reasons[name] == reason], 3)} ({reason})"
        for reason in dict.fromkeys(reasons.values())
    )
