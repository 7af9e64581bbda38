"""Check `--stability` by simulation, beside stability selection with the lasso, and Boruta.

    python benchmarks/panels.py [--tables N] [--pairs N] [--only WORD ...]

Columns come in blocks of ten that correlate at 0.5. A neighbour of a true column counts as false.
"""

import argparse
import time
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from peers import Ground, boruta
from processes import on_own_cores
from sklearn.linear_model import lars_path

BLOCK = 10
LASSO_BAR = 0.75


class Case(NamedTuple):
    signal: str
    rows: int
    columns: int


CASES = [
    *(Case("additive", *size) for size in ((100, 50), (200, 500), (300, 5000), (500, 200))),
    *(Case("noise", *size) for size in ((100, 50), (200, 1000))),
    *(Case("pair", 500, columns) for columns in (100, 500)),
]


def planted(case: Case, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng, blocks = np.random.default_rng([seed, *case[1:]]), case.columns // BLOCK
    shared = rng.normal(size=(case.rows, blocks)).repeat(BLOCK, axis=1)
    X = (shared + rng.normal(size=shared.shape)) / np.sqrt(2)
    count = {"noise": 0, "pair": 2, "additive": 5}[case.signal]
    true = BLOCK * rng.choice(blocks, count, replace=False) + rng.integers(BLOCK, size=count)
    score = 4 * X[:, true].prod(axis=1) if case.signal == "pair" else X[:, true].sum(axis=1)
    return X, (score + rng.normal(size=case.rows) > 0).astype(int), true


def by_lasso(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Meinshausen and Bühlmann's rule for one false column, on 50 pairs of halves."""
    rng, counts = np.random.default_rng(seed), np.zeros(X.shape[1])
    size = int(np.sqrt((2 * LASSO_BAR - 1) * X.shape[1]))
    for _ in range(50):
        for half in np.array_split(rng.permutation(len(y)), 2):
            x, centred = X[half] - X[half].mean(axis=0), y[half] - y[half].mean()
            counts[lars_path(x, centred, method="lasso", max_iter=size)[1]] += 1
    return np.flatnonzero(counts >= 100 * LASSO_BAR)


def trial(task: tuple[Case, int, int]) -> dict:
    from jaxga.core.evolve import evolve
    from jaxga.core.preset import Preset
    from jaxga.core.setup import open_run
    from jaxga.options import AssessmentOptions, SearchOptions
    from jaxga.tables.convert import to_dataset

    warnings.simplefilter("ignore")
    case, seed, pairs = task
    (X, y, true), options, began = planted(case, seed), SearchOptions(n_jobs=1), time.perf_counter()
    with open_run(dataset := to_dataset(X, y), options, Preset()) as run:
        found = evolve(run, dataset, options, AssessmentOptions(outer_folds=0, stability=pairs))
    assert found.stability is not None
    row = {**case._asdict(), "seconds": time.perf_counter() - began}
    panels = {
        "jaxga": [int(name[1:]) for name in found.stability.confirmed],
        "lasso": by_lasso(X, y, seed),
    }
    if case.signal == "pair":
        panels["Boruta"] = boruta(Ground(X, y, [], seed))
    for name, panel in panels.items():
        row[f"{name}: true"] = np.isin(true, panel).mean() if len(true) else np.nan
        row[f"{name}: false"] = len(np.setdiff1d(panel, true))
    return row | {"jaxga's bound": found.stability.expected_false}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=10, help="of each case")
    parser.add_argument("--pairs", type=int, default=10, help="of halves")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--only", nargs="+", default=["additive", "noise", "pair"])
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.tables)
    tasks = [(c, seed, options.pairs) for c in CASES if c.signal in options.only for seed in seeds]
    rows = pd.DataFrame(on_own_cores(trial, tasks))
    means = rows.groupby(list(Case._fields), sort=False).mean().round(2).reset_index()
    print(means.astype(object).fillna("").to_markdown(index=False))


if __name__ == "__main__":
    main()
