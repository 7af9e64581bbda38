"""The saved model on its chosen columns, beside LightGBM on all of them, on the arena's splits.

    python benchmarks/final_model.py [--splits 0 1 2 3] [--tables FILE]

Points are of ROC AUC or R2, clipped to ten as in the arena. `rare` is the mean probability of the
rarest class over its share of the test rows, where the table has a hundred such rows.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from judges import boosted, load, outputs_of, points, split
from processes import on_own_cores
from sklearn.metrics import log_loss


def measure(row: tuple, splits: list[int]) -> list[dict]:
    from jaxga import GeneticSelector

    warnings.simplefilter("ignore")
    table, lines = load(*row), []
    task = "classification" if table.classes else "regression"
    for seed in splits:
        train, test = split(table, seed)
        selector = GeneticSelector(task=task, refit=True, n_jobs=1).fit(train.X, train.y, "none")
        ours, peers = (outputs_of(m, test.X, table.classes) for m in (selector, boosted(*train)))
        gain = np.clip(points(test, ours) - points(test, peers), -10, 10)
        line = {"table": row[1], "points": gain}
        if table.classes:
            line |= {"log loss": log_loss(test.y, ours), "LightGBM's": log_loss(test.y, peers)}
            rarest = (counts := np.bincount(table.y)).argmin()
            if counts[rarest] >= 100:
                line["rare"] = ours[:, rarest].mean() / np.mean(test.y == rarest)
        lines.append(line)
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2, 3])
    parser.add_argument("--tables", type=Path, default=Path(__file__).with_name("arena.csv"))
    given = parser.parse_args()
    rows = pd.read_csv(given.tables, keep_default_na=False).iloc[:, :4].itertuples(False, None)
    found = on_own_cores(partial(measure, splits=given.splits), list(rows))
    tables = pd.DataFrame(line for own in found for line in own).groupby("table").mean()
    print(pd.concat([tables, tables.agg(["mean", "min", "max"])]).to_markdown(floatfmt=".3f"))


if __name__ == "__main__":
    main()
