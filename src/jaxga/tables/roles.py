"""Give each column of a table its role."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.tables import guess
from jaxga.tables.aside import aside_numbers
from jaxga.tables.cells import TRUTH
from jaxga.tables.coding import (
    FEW_NUMBERS,
    code_columns,
    code_groups,
    code_target,
    group_names,
    is_quantity,
)
from jaxga.tables.columns import empty_rows, is_declared, text_columns
from jaxga.tables.dataset import Dataset
from jaxga.tables.dates import find_dates, holds_dates
from jaxga.tables.grid import Table
from jaxga.tables.names import count, find_column, find_columns, listing, normalise, quote
from jaxga.tables.notation import notations_of
from jaxga.tables.overrides import (
    ANY_WORD,
    mostly_numbers,
    with_categories,
    with_missing,
    with_missing_again,
    without_words,
)
from jaxga.tables.own_test import shared_groups, with_test_rows
from jaxga.tables.rows import as_labels, named_alike, stack, take
from jaxga.tables.spellings import find_strays, merge_notes
from jaxga.tables.summary import left_out_list, summarise
from jaxga.tables.times import time_ranks

_SET_ASIDE = ("--drop", "identifiers", "index", "dates", guess.NUMBERS_IN_TEXT)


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
    written: Callable[[Sequence[str]], pd.DataFrame]
    """Gives the training rows of some columns, as the file spells them."""
    ids: tuple[str, ...] = ()
    """The columns that name a row, its group or its time."""
    unnamed: int = 0
    """If the table had no header, how many columns it had."""
    missing: tuple[str, ...] = ()
    """The cells that the user said are missing."""


def assign_roles(
    table: Table,
    *,
    target: str | None = None,
    groups: str | None = None,
    drop: Sequence[str] = (),
    task: str | None = None,
    order_by: str | None = None,
    test: Table | None = None,
    wanted: Sequence[str] = (),
    missing: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Roles:
    """Find the target, groups and features of `table`. The rows of `test` decide nothing.

    `groups="none"` says that the rows are independent, whatever the columns are called. No
    guess sets aside a column that is `wanted`. `missing` and `categorical` are as the options.
    """
    try:
        table = _overridden(table, missing, categorical, groups)
        wanted = [*wanted, *categorical]
        return _assign(table, target, groups, drop, task, order_by, test, wanted, missing)
    except JaxgaError as error:
        raise JaxgaError(f"{error} {table.hint}".strip()) from None


def _overridden(
    table: Table, missing: Sequence[str], categorical: Sequence[str], groups: str | None
) -> Table:
    """With the cells as the user says that they are. A word among ids is an id."""
    table, names = with_missing(table, missing), table.frame.columns.tolist()
    if categorical:
        positions = find_columns(names, categorical, "--categorical")
        table = with_categories(table, [names[at] for at in positions])
    if ANY_WORD not in missing:
        return table
    ids = {
        name for name in names if guess.names_a_row(name) or normalise(name) == normalise(groups)
    }
    return without_words(table, mostly_numbers(table) - ids - {*table.index})


def _assign(
    table: Table,
    target: str | None,
    groups: str | None,
    drop: Sequence[str],
    task: str | None,
    order_by: str | None,
    test: Table | None,
    named: Sequence[str],
    missing: Sequence[str],
) -> Roles:
    names, keys = table.frame.columns.tolist(), {*map(normalise, named)}
    wanted = {name for name in names if keys and normalise(name) in keys}
    ungrouped = groups is not None and normalise(groups) == "none"
    if target is not None:
        guess.refuse_target_in_a_row(table.frame, target)
    left_out = {names[at]: "--drop" for at in (find_columns(names, drop, "--drop") if drop else ())}
    options = {
        "--target": target,
        "--groups": None if ungrouped else groups,
        "--order-by": order_by,
    }
    taken = dict(left_out)
    target, groups, order_by = (_claim(names, *option, taken) for option in options.items())
    if len(names) < 2:
        raise JaxgaError(
            f"The table has one column, {listing(names)}. It needs a target and features,"
            " separated by commas, semicolons, tabs, bars or spaces."
        )
    _check_rows(len(table.frame), "")
    if guessed := groups is None and not ungrouped:
        groups = guess.guess_groups(table.frame, [name for name in names if name not in taken])
    free = [name for name in names if name not in taken and name != groups]
    left_out |= {name: "index" for name in free if name in table.index and name not in wanted}
    free = [name for name in free if name not in left_out]
    target = target or guess.guess_target(table.frame, free)

    labelled = ~empty_rows(table.frame[target])
    rows = np.flatnonzero(labelled)
    _check_rows(len(rows), f" with a value in {quote(target)}")
    frame, unlabelled = take(table.frame, rows), len(table.frame) - len(rows)
    markers = sorted({str(cell).strip() for cell in table.frame[target][~labelled].dropna()} - {""})
    dates = find_dates(frame, [name for name in free if name != target])
    left_out |= {name: "dates" for name in dates.unread if name not in wanted}
    typed_in = set(text_columns(frame)) & {*free, target} - {*dates.day_first}
    guess.refuse_complex(frame, [name for name in free if name in typed_in])
    merged = {name: find_strays(frame[name]) for name in names if name in typed_in}
    for name in filter(merged.get, merged):
        frame[name] = frame[name].replace(merged[name])
    codes, classes = _code_target(table, frame[target], rows, task)
    free = [name for name in free if name != target and name not in left_out]
    typed = dates.applied_to(frame)
    data = _code(typed, free, rows, table.decimal, left_out, wanted, codes, classes)
    data = replace(data, dates={n: own for n, own in dates.day_first.items() if n not in left_out})
    data = replace(data, notations=notations_of(table, data.numeric_names(target)))

    notes, parts = (*table.notes, *dates.unread.values()), [(table, rows)]
    if test is not None:
        try:
            test = named_alike(
                test, names, [*data.names, target, *filter(None, (groups, order_by))], "--test"
            )
            test = with_missing_again(test, missing, {*frame.select_dtypes("number")} - {groups})
            data, test_rows, unusual = with_test_rows(data, test, target)
        except JaxgaError as error:
            raise JaxgaError(f"--test: {str(error).removeprefix('--test: ')}") from None
        frame = stack([frame, take(test.frame, test_rows)])
        parts.append((test, test_rows))
        unlabelled += len(test.frame) - len(test_rows)
        notes += tuple(f"Test table: {note}" for note in (*test.notes, *unusual))
    aside = [name for name, why in left_out.items() if why in _SET_ASIDE]
    ids = [*filter(None, [groups]), *(name for name in aside if _may_be_dotted(frame[name]))]
    spelt = stack([take(as_labels(part, ids), kept) for part, kept in parts])
    if groups is not None:
        literal = is_declared(table.frame[groups])
        merged[groups] = {} if literal else find_strays(spelt[groups])
        data = _with_groups(data, spelt[groups].replace(merged[groups]), literal)
    if order_by is not None:
        data = replace(data, order=time_ranks(frame[order_by], table.decimal))
        if not np.any(data.order):
            raise JaxgaError(f"--order-by: {quote(order_by)} is the same in every row.")
    set_aside = {name: aside_numbers((spelt if name in ids else frame)[name]) for name in aside}
    set_aside |= {data.names[at]: data.values[at] for at in data.date_columns}
    data = replace(data, independent=ungrouped, set_aside=set_aside, lines=frame.index.to_numpy())
    sequences = [name for name in aside if left_out[name] != "--drop" or _is_time(frame[name])]
    sequences += data.dates
    data = replace(data, sequences=(*sequences,), guessed_groups=guessed and groups is not None)
    data = replace(data, positions=np.concatenate([part.places_of(kept) for part, kept in parts]))
    summary = summarise(data, target, groups, order_by, left_out, unlabelled, markers)
    summary += merge_notes({name: merged[name] for name in merged if name not in left_out})

    def written(names: Sequence[str]) -> pd.DataFrame:
        return take(table.written(names), rows)

    naming = [name for name, why in left_out.items() if why in (*_SET_ASIDE[1:], "row numbers")]
    naming += [*data.dates, *filter(None, (groups, order_by))]
    lines = (*summary, *notes)
    more = (*naming,), table.unnamed, (*missing,)
    return Roles(data, target, groups, order_by, frame, lines, written, *more)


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


def _is_time(column: pd.Series) -> bool:
    return column.dtype.kind == "m" or holds_dates(column)


def _may_be_dotted(column: pd.Series) -> bool:
    """Whether these are fractions that repeat as ids do, so that 1.1 may not be 1.10."""
    fractions = column.dtype.kind == "f" and not (column < 0).any()
    return fractions and column.nunique() <= min(len(column) / 2, 10_000)


def _code_target(
    table: Table, column: pd.Series, rows: np.ndarray, task: str | None
) -> tuple[np.ndarray, tuple[object, ...] | None]:
    """`code_target`, with classes named as the file names them."""
    numeric = column.dtype.kind in "if" and task != "regression"
    if numeric and (task or column.nunique() <= FEW_NUMBERS):
        labels = as_labels(table, [str(column.name)]).iloc[rows, 0]
        dotted = labels.nunique() > column.nunique()
        if task or dotted or not is_quantity(column.to_numpy(np.float64)):
            column = labels
    codes, classes = code_target(column, task, table.decimal)
    if classes is None or is_declared(column):
        return codes, classes
    if {normalise(label) for label in classes} == set(TRUTH) and len(classes) == 2:
        return codes, (False, True)
    return codes, tuple(int(c) if isinstance(c, float) and c.is_integer() else c for c in classes)


def _code(
    frame: pd.DataFrame,
    free: Sequence[str],
    rows: np.ndarray,
    decimal: str | None,
    left_out: dict[str, str],
    wanted: set[str],
    target: np.ndarray,
    classes: tuple[object, ...] | None,
) -> Dataset:
    """The features among the free columns. `left_out` gains the others, each with its reason."""
    dates = {name for name, dtype in frame.dtypes.items() if dtype.kind == "M"}
    doubted = [name for name in free if name not in wanted and name not in dates]
    left_out |= {name: "identifiers" for name in doubted if guess.is_named_identifier(frame, name)}
    names = [name for name in free if name not in left_out]
    values, levels = code_columns(frame, frame.columns.get_indexer(names).tolist(), None, decimal)
    reasons = guess.non_features(values, levels, rows)
    reasons = {at: reason for at, reason in reasons.items() if names[at] not in wanted}
    left_out |= {names[at]: reason for at, reason in sorted(reasons.items())}
    kept = [at for at in range(len(names)) if at not in reasons]
    if not kept:
        why = left_out_list(left_out) or "every column has another role"
        raise JaxgaError(f"No feature is left to select from: {why}.")
    features = tuple(names[at] for at in kept), tuple(levels[at] for at in kept)
    return Dataset(values[kept] if reasons else values, *features, target, classes)


def _with_groups(data: Dataset, column: pd.Series, literal: bool) -> Dataset:
    members = code_groups(column, literal=literal)
    train, test = np.split(members, [data.rows - data.test_rows])
    if np.ptp(train) == 0:
        raise JaxgaError(f"--groups: {quote(column.name)} holds one group; it needs at least two.")
    if (shared := np.isin(test, train)).any():
        raise shared_groups(str(column.name), column.iloc[len(train) :][shared].unique().tolist())
    return replace(data, groups=members, group_names=group_names(column, members))
