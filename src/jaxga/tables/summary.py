"""The lines that a run begins with: what each column was taken for."""

from collections.abc import Sequence

import numpy as np

from jaxga.tables.dataset import Dataset
from jaxga.tables.names import count, decimal, listing, quote


def summarise(
    data: Dataset,
    target: str,
    groups: str | None,
    order_by: str | None,
    left_out: dict[str, str],
    unlabelled: int,
    markers: Sequence[str],
) -> list[str]:
    """`unlabelled` rows have no target, and some of them have `markers` in its place."""
    rows = f"Rows: {data.rows:,}"
    if data.test_rows:
        rows += f", of which {data.test_rows:,} from the test table"
    if order_by:
        rows += f", in order of {quote(order_by)}"
    if unlabelled:
        rows += f"; dropped {count(unlabelled, 'row')} without a target"
    if markers:
        rows += f", since {listing(markers)} means missing"
    if data.classes is None:
        kind = f"regression, from {decimal(data.target.min())} to {decimal(data.target.max())}"
    else:
        sizes = zip(data.classes[:6], np.bincount(data.target), strict=False)
        kind = f"{len(data.classes)} classes: " + ", ".join(f"{quote(c)} ({n:,})" for c, n in sizes)
        kind += ", …" if len(data.classes) > 6 else ""
    lines = [f"{rows}.", f"Target: {quote(target)}, {kind}."]
    if data.groups is not None:
        lines.append(f"Groups: {quote(groups)}, {count(data.groups.max() + 1, 'group')}.")
    text = [name for name, levels in zip(data.names, data.levels, strict=True) if levels]
    dates = [data.names[at] for at in data.date_columns]
    features = f"Features: {len(data.names) - len(text) - len(dates):,} numeric"
    if text:
        features += f", {len(text):,} text ({listing(text, 3)})"
    if dates:
        features += f", {count(len(dates), 'date')} ({listing(dates, 3)})"
    if missing := int(np.count_nonzero(np.isnan(data.values))):
        features += f"; {count(missing, 'missing cell')}"
    lines.append(f"{features}.")
    if left_out:
        lines.append(f"Left out: {left_out_list(left_out)}.")
    return lines


def left_out_list(reasons: dict[str, str]) -> str:
    return "; ".join(
        f"{listing([name for name in reasons if reasons[name] == reason], 3)} ({reason})"
        for reason in dict.fromkeys(reasons.values())
    )
