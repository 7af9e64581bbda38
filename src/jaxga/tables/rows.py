"""The rows of a run: those of the table that have a target, then those of a test table."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxga.errors import JaxgaError
from jaxga.tables.columns import is_declared
from jaxga.tables.grid import Table
from jaxga.tables.names import find_columns, normalise


def take(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return (frame if len(rows) == len(frame) else frame.iloc[rows]).copy(deep=False)


def as_labels(table: Table, names: Sequence[str]) -> pd.DataFrame:
    """Columns of labels or ids. Numbers are their text, unless they are plain whole numbers."""
    present = [name for name in names if name in table.frame]
    labels = table.frame[present].copy(deep=False)
    for name, text in table.written([n for n in present if labels[n].dtype.kind in "if"]).items():
        text = text[labels[name].notna().to_numpy()]
        plain = re.compile(r"[+-]?(?:0|[1-9]\d{0,14})(?:[.,]0{0,2})?").fullmatch
        if text.dtype.kind not in "if" and not all(map(plain, text.unique().tolist())):
            labels[name] = text.astype("category")
    return labels


def named_alike(test: Table, names: Sequence[str], needed: Sequence[str], asker: str) -> Table:
    """New rows, with their columns named as in the training table. `asker` begins an error."""
    own = test.frame.columns.tolist()
    present = set(map(normalise, own)) - set(map(normalise, needed))
    others = {normalise(name): name for name in names if normalise(name) in present}
    matched = dict(zip(find_columns(own, needed, asker), needed, strict=True))
    if len(matched) < len(needed):
        raise JaxgaError("Some names differ only by case. Spell them as in the training table.")
    taken = [matched.get(at) or others.pop(normalise(n), None) for at, n in enumerate(own)]
    return renamed(test, {new: old for new, old in zip(taken, own, strict=True) if new})


def renamed(table: Table, source: Mapping[str, str]) -> Table:
    """With these columns alone: each new name, and its old one."""

    def texts(wanted: Sequence[str]) -> pd.DataFrame:
        return table.written([source[name] for name in wanted]).set_axis(wanted, axis=1)

    frame = table.frame[list(source.values())].set_axis(list(source), axis=1)
    spelt_out = frozenset(new for new, old in source.items() if old in table.spelt_out)
    return replace(table, frame=frame, texts=texts, spelt_out=spelt_out)


def with_rows(table: Table, rows: np.ndarray) -> Table:
    """With these rows alone."""
    return replace(
        table,
        frame=take(table.frame, rows),
        texts=lambda names: take(table.written(names), rows),
        places=None,
    )


def with_levels_spelt(table: Table, levels: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """The frame of some new rows, in which each cell that spells a known level is that level.

    With no words beside them, the levels '01' and 'NA' were taken for a number and for a gap.
    """
    frame = table.frame.copy(deep=False)
    for name, spelt in table.written([name for name in levels if levels[name]]).items():
        if not is_declared(frame[name]):
            frame[name] = (
                frame[name].astype(object).mask(spelt.astype(object).isin(levels[name]), spelt)
            )
    return frame


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The columns of the training rows, with any test rows under them."""
    first, last = frames[0], frames[-1]
    if len(frames) == 1:
        return first
    # As floats beside the test table's gaps, long ids would be rounded.
    gapped = {n: "Int64" for n, kind in first.dtypes.items() if kind.kind == "i" and n not in last}
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # on empty columns
        return pd.concat([first.astype(gapped), last.loc[:, last.columns.isin(first.columns)]])
