"""Rows of results, as Markdown tables and as a plot."""

from pathlib import Path
from typing import Any, NamedTuple

Row = dict[str, Any]

COLUMNS = {
    "case": ("case", "{}"),
    "side": ("side", "{}"),
    "seconds": ("seconds", "{:.2f}"),
    "jobs": ("jobs a second", "{:,.0f}"),
    "microseconds": ("µs per network-epoch", "{:.4g}"),
    "ratio": ("time / jaxga's", "{:.2f}×"),
    "gflops": ("GFLOP/s", "{:,.0f}"),
    "share": ("of the product rate", "{:.1%}"),
    "epochs": ("epochs", "{:,}"),
    "compile_seconds": ("compile, s", "{:.2f}"),
    "peak_mb": ("peak MB", "{:,.0f}"),
    "device_peak_mb": ("device peak MB", "{:,.0f}"),
    "error": ("error", "{:.0e}"),
    "agrees": ("right", "{}"),
    "note": ("note", "{}"),
}


class Effort(NamedTuple):
    quick: bool
    paper_epochs: int
    """For the headline job and the paper's command."""
    brief: bool = False
    """Only what a GPU's main figures need."""

    @property
    def budget(self) -> float:
        """About how many seconds one side is timed for."""
        return 0.02 if self.quick else 0.6


def add_ratios(sections: dict[str, list[Row]]) -> None:
    """Give each timed row its ratio to jaxga in the same case, and its share of the best rate."""
    best_rate = max((row.get("gflops", 0) for row in sections.get("rate", ())), default=0)
    for rows in sections.values():
        timed = [row for row in rows if "microseconds" in row]
        ours = {row["case"]: row["microseconds"] for row in timed if row.get("side") == "jaxga"}
        for row in timed:
            if row["case"] in ours:
                row["ratio"] = row["microseconds"] / ours[row["case"]]
            if best_rate:
                row["share"] = 1e-3 * row["flops"] / row["microseconds"] / best_rate


def markdown(rows: list[Row]) -> str:
    keys = [key for key in COLUMNS if any(row.get(key) not in (None, "") for row in rows)]
    lines = [[COLUMNS[key][0] for key in keys], ["---"] * len(keys)]
    for row in rows:
        lines.append(["" if row.get(k) is None else COLUMNS[k][1].format(row[k]) for k in keys])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def plot(sections: dict[str, list[Row]], title: str, path: Path) -> None:
    """One panel for each section that compares sides. Without any, nothing is written."""
    from matplotlib.figure import Figure

    panels = {name: [row for row in rows if "ratio" in row] for name, rows in sections.items()}
    panels = {name: rows for name, rows in panels.items() if rows}
    if not panels:
        return
    figure = Figure(figsize=(10, 3.6 * len(panels)), layout="constrained")
    figure.suptitle(title)
    for index, (name, rows) in enumerate(panels.items()):
        axes = figure.add_subplot(len(panels), 1, index + 1, title=name, yscale="log")
        cases, sides = (list(dict.fromkeys(row[key] for row in rows)) for key in ("case", "side"))
        width = 0.8 / len(sides)
        for place, side in enumerate(sides):
            own = [row for row in rows if row["side"] == side]
            at = [cases.index(row["case"]) - 0.4 + (place + 0.5) * width for row in own]
            bars = axes.bar(at, [row["microseconds"] for row in own], width, label=side)
            axes.bar_label(bars, [f"{row['ratio']:.1f}×" for row in own], fontsize=7)
        axes.set_xticks(range(len(cases)), [case.split(":")[0] for case in cases])
        axes.set_ylabel(COLUMNS["microseconds"][0])
        axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    figure.savefig(path, dpi=130)
