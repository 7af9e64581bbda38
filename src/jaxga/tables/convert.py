"""Arrays and data frames from Python callers, as a Dataset."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxga import limits
from jaxga.errors import JaxgaError, UnusualRowsWarning
from jaxga.tables.coding import code_columns, code_groups, code_target, group_names
from jaxga.tables.columns import text_columns, usual_decimal
from jaxga.tables.dataset import Dataset
from jaxga.tables.dates import find_dates
from jaxga.tables.grid import Table
from jaxga.tables.names import count, distinct, find_columns
from jaxga.tables.notation import notations_of
from jaxga.tables.overrides import with_missing_again
from jaxga.tables.schema import Column, NewRows
from jaxga.tables.times import time_ranks


def to_dataset(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    order: Any = None,
    task: str | None = None,
) -> Dataset:
    """Code a 2-D array, or a pandas or polars frame. Every column stays; rows pair by position."""
    frame = _frame(X)
    rows, columns = frame.shape
    if rows < limits.MIN_ROWS:
        raise JaxgaError(f"X has {count(rows, 'sample')}; at least {limits.MIN_ROWS} are needed.")
    if not columns:
        raise JaxgaError("X has no columns.")
    decimal = usual_decimal(frame, ".")
    target, classes = code_target(_series(y, "y", frame.index), task, decimal, literal=True)
    dates = find_dates(frame, frame.columns)
    for cause in dates.unread.values():
        logging.getLogger("jaxga").warning("%s The column is taken as text.", cause)
    values, levels = code_columns(dates.applied_to(frame), range(columns), None, decimal)
    times = {name: values[frame.columns.get_loc(name)] for name in dates.day_first}
    independent = isinstance(groups, str) and groups == "none"
    members, names = None, tuple[str, ...]()
    if groups is not None and not independent:
        members = code_groups(labels := _series(groups, "groups", frame.index), literal=True)
        names = group_names(labels, members)
    dataset = Dataset(
        values=np.require(values, requirements="O"),  # never a view of the caller's X
        names=tuple(frame.columns),
        levels=tuple(levels),
        target=target,
        classes=classes,
        dates=dates.day_first,
        groups=members,
        group_names=names,
        weights=None if sample_weight is None else _weights(sample_weight, frame.index),
        order=None if order is None else time_ranks(_series(order, "order", frame.index)),
        independent=independent,
        set_aside=times,
        sequences=tuple(times),
    )
    typed_in = {*text_columns(frame)} & {*dataset.numeric_names()}
    return replace(dataset, notations=notations_of(Table(frame, decimal=decimal), typed_in))


def recode(
    X: Any, names: Sequence[str], columns: Sequence[Column], missing: Sequence[str] = ()
) -> Float[np.ndarray, "columns rows"]:
    """Code these `columns` of new rows as in training, and warn of what is unusual in them.

    `names` are those of all the training columns, and `missing` is as the option.
    """
    needed = [column.name for column in columns]
    frame = _frame(X).iloc[:, positions_in(X, names, needed)].set_axis(needed, axis=1)
    table = Table(
        frame,
        decimal=usual_decimal(frame, "."),
        texts=lambda wanted: frame[list(wanted)],
        spelt_out=frozenset(text_columns(frame)),
    )
    new_rows = NewRows(columns)
    values = new_rows(with_missing_again(table, missing, new_rows.numeric))
    if unusual := new_rows.finish():
        warnings.warn(" ".join(unusual), UnusualRowsWarning, stacklevel=4)
    return values


def positions_in(X: Any, fitted: Sequence[str], needed: Sequence[str]) -> list[int]:
    """Where X has some of the `fitted` columns: by name if both have names, else by position."""
    names: list[Any] = list(X.columns if hasattr(X, "columns") else range(np.shape(X)[-1]))
    if names != list(range(len(names))):
        names = distinct(map(str, names))
        if list(fitted) != _numbered(len(fitted)) or {*names} & {*fitted}:
            return find_columns(names, needed, "X")
    if len(names) != len(fitted):
        raise JaxgaError(f"X has {count(len(names), 'column')}, but {len(fitted)} were fitted.")
    return pd.Index(fitted).get_indexer(needed).tolist()


def _numbered(columns: int) -> list[str]:
    return [f"x{position}" for position in range(columns)]


def _frame(X: Any) -> pd.DataFrame:
    """X as a pandas frame with distinct names."""
    if lazy := next((verb for verb in ("collect", "compute") if hasattr(type(X), verb)), None):
        raise JaxgaError(f"X is lazy, so its rows are not there yet. Pass X.{lazy}().")
    if not hasattr(X, "columns"):
        if hasattr(X, "toarray"):
            raise JaxgaError("X is sparse, which is not supported. Pass X.toarray().")
        X = np.asarray(X)
        if X.ndim != 2:
            raise JaxgaError(f"X has shape {X.shape}; it must be 2-D, rows by columns.")
    limits.check_table_size(*X.shape)
    if isinstance(X, np.ndarray):
        X = pd.DataFrame(X, copy=False)
    elif not isinstance(X, pd.DataFrame):
        X = X.to_pandas()
    if any(dtype.kind == "c" for dtype in set(X.dtypes)):
        raise JaxgaError("Complex data not supported: X must hold real numbers or text.")
    frame, names = X.copy(deep=False), list(X.columns)
    unnamed = names == list(range(len(names)))
    frame.columns = _numbered(len(names)) if unnamed else distinct(map(str, names))
    for name in text_columns(frame):
        if isinstance(frame[name].dtype, pd.PeriodDtype):
            frame[name] = frame[name].dt.start_time
        elif pd.api.types.infer_dtype(frame[name]) in ("date", "datetime"):
            frame[name] = pd.to_datetime(frame[name], utc=True, errors="coerce")
    return frame


def _series(data: Any, name: str, index: pd.Index) -> pd.Series:
    """One value for each row of X."""
    if hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if isinstance(data, pd.DataFrame) and data.shape[1] == 1:
        data = data.iloc[:, 0]
    if not isinstance(data, pd.Series):
        data = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
        data = data[:, 0] if data.shape[1:] == (1,) else data
    if data.shape != index.shape:
        raise JaxgaError(
            f"{name} has shape {data.shape}; it needs one value for each of {len(index):,} rows."
        )
    return pd.Series(data).set_axis(index).rename(name)


def _weights(data: Any, index: pd.Index) -> np.ndarray:
    if np.isscalar(data):
        data = np.full(len(index), data)
    weights = code_columns(_series(data, "sample_weight", index).to_frame(), [0], [None])[0][0]
    if not (weights >= 0).all():
        raise JaxgaError("sample_weight must hold no negative number and no NaN.")
    if not weights.any():
        raise JaxgaError("sample_weight is zero in every row; at least one must be positive.")
    return weights.copy()
