"""A file that says what each column costs."""

from collections.abc import Iterable, Sequence
from numbers import Real
from os import PathLike

import numpy as np

from jaxga.errors import JaxgaError
from jaxga.tables.columns import Cells
from jaxga.tables.names import find_columns, level, quote
from jaxga.tables.read import read_table


def read_costs(
    source: str | PathLike, features: Sequence[str], columns: Sequence[str]
) -> dict[str, float]:
    """The costs of the features. The file may also list any of the table's other `columns`."""
    try:
        table = read_table(str(source), header=True)
        own = list(table.frame.columns)
        named, priced = (own[at] for at in find_columns(own, ["column", "cost"], "--costs"))
        names = [level(name) for name in table.written([named])[named].fillna("")]
        amounts = np.asarray(Cells.of(table.frame[priced]).numbers(table.decimal, insist=True))
        names = [columns[at] for at in find_columns(columns, names, "--costs")]
    except JaxgaError as error:
        raise JaxgaError(f"--costs: {str(error).removeprefix('--costs: ')}") from None
    pairs = zip(names, amounts.tolist(), strict=True)
    costs = checked_costs((name, cost) for name, cost in pairs if not np.isnan(cost))
    return {name: costs[name] for name in features if name in costs}


def checked_costs(pairs: Iterable[tuple[str, object]]) -> dict[str, float]:
    costs: dict[str, float] = {}
    for name, cost in pairs:
        if not isinstance(cost, Real) or not 0 <= float(cost) < np.inf:
            raise JaxgaError(f"--costs: {quote(name)} costs {quote(cost)}. Give it 0 or more.")
        if costs.setdefault(name, float(cost)) != cost:
            raise JaxgaError(f"--costs: {quote(name)} is listed twice, with different costs.")
    return costs
