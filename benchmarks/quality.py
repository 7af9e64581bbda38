"""Compare the subsets of jaxga, at its defaults, with those of other selectors.

    python benchmarks/quality.py [FOLDER] [--only NAME ...] [--seed N] [--out FILE]

Each method chooses on 75% of a table. Two judges, a default `SVC` and jaxga's default network, are
fitted on the chosen columns and tested on the other 25%. Each method has one core.
"""

import argparse
import importlib.util
import json
import multiprocessing
import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from peers import PEERS, Ground
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import Problem, built_in, from_folder

MODULES = {"sklearn-genetic-opt": "sklearn_genetic", "Boruta": "boruta", "MultiSURF": "skrebate"}
SMALL_ROWS = 1000
LARGE_CELLS = 500_000
SECONDS = {"usual": 5.0, "large": 30.0}


def folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> list[tuple]:
    if groups is None:
        return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(y, y))
    # Renumbering the groups varies the folds far more than the splitter's own shuffle does.
    renumbered = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    return list(splitter.split(y, y, renumbered))


def contest(task: tuple[Problem, int, list[str]]) -> list[dict]:
    from jaxga import GeneticSelector, subset_scorer

    warnings.simplefilter("ignore")
    (problem, seed, methods), rows = task, []
    X, y = problem.X, problem.y
    train, test = folds(y, problem.groups, 4, seed)[0]
    groups = None if problem.groups is None else problem.groups[train]
    parts = [pd.get_dummies(X[[name]], dtype=float).to_numpy(float) for name in X]
    owner = np.repeat(np.arange(X.shape[1]), [part.shape[1] for part in parts])
    x = np.hstack(parts)
    x = StandardScaler().fit(x[train]).transform(x)
    seconds = SECONDS["large" if X.size > LARGE_CELLS else "usual"]
    count = problem.true and len(problem.true)
    ground = Ground(x[train], y[train], folds(y[train], groups, 3, seed), count, seconds, seed)
    for method in methods:
        began = time.perf_counter()
        if method == "jaxga":
            mask = GeneticSelector(n_jobs=1).fit(X.iloc[train], y[train], groups).support_
        elif method == "true columns":
            mask = X.columns.isin(problem.true)
        else:
            mask = np.isin(np.arange(X.shape[1]), owner[PEERS[method](ground).astype(int)])
        took, names = time.perf_counter() - began, X.columns[mask]
        # With no columns, both judges can only answer with the commonest class.
        guess = np.full(len(test), np.bincount(y[train]).argmax())
        network = balanced_accuracy_score(y[test], guess)
        if mask.any():
            guess = SVC().fit(x[train][:, mask[owner]], y[train]).predict(x[test][:, mask[owner]])
            with subset_scorer(X[names], y, cv=[(train, test)], n_jobs=1) as score:
                network = score(np.ones(len(names)))[0]
        rows.append(
            {"table": problem.name, "seed": seed, "method": method, "seconds": took}
            | {"svc": balanced_accuracy_score(y[test], guess), "network": network}
            | {"accuracy": accuracy_score(y[test], guess), "columns": len(names)}
            | {"true": int(names.isin(problem.true).sum()) if problem.true else None}
        )
    print(problem.name, seed, file=sys.stderr, flush=True)
    return rows


def pin(cores: "multiprocessing.Queue[int]") -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[cores.get()]})


def show(rows: pd.DataFrame) -> None:
    measures = ["svc", "network", "accuracy", "columns", "seconds"]
    means = rows.groupby(["table", "method"], sort=False)[measures].mean()

    def wide(values: pd.Series) -> pd.DataFrame:
        return values.unstack().reindex(index=rows.table.unique(), columns=rows.method.unique())

    for judge in ("svc", "network"):
        cells = means.apply(lambda m, j=judge: f"{m[j]:.3f} ({m['columns']:.0f})", axis=1)
        print(f"\nBalanced accuracy (columns), judge: {judge}\n")
        print(wide(cells).fillna("").to_markdown())
    print("\nSeconds\n\n" + wide(means.seconds).to_markdown(floatfmt=".1f"))
    ranks = {
        judge: wide(means[judge].round(3))
        .drop(columns="true columns", errors="ignore")
        .rank(axis=1, ascending=False)
        .mean()
        for judge in measures[:3]
    }
    print("\nMean rank\n\n" + pd.DataFrame(ranks).T.to_markdown(floatfmt=".2f"))
    ours = rows[(rows.method == "jaxga") & rows["true"].notna()]
    print("\njaxga's true columns / all chosen, on each split\n")
    for name, splits in ours.groupby("table", sort=False):
        print(
            name, *(f"{t:.0f}/{c}" for t, c in zip(splits["true"], splits["columns"], strict=True))
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="more tables to measure on")
    parser.add_argument("--only", nargs="+", help="the tables' names")
    parser.add_argument("--methods", nargs="+", default=["jaxga", *PEERS])
    parser.add_argument("--seed", type=int, default=1000, help="the first split's")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, help="a JSON file for every split's result")
    options = parser.parse_args()
    methods = [m for m in options.methods if importlib.util.find_spec(MODULES.get(m, "jaxga"))]
    for missing in set(options.methods) - set(methods):
        print(f"{missing} is not installed, and is left out.", file=sys.stderr)
    problems = [*(from_folder(options.folder) if options.folder else ()), *built_in()]
    tasks = [
        (problem, options.seed + split, methods + ["true columns"] * bool(problem.true))
        for problem in problems
        if not options.only or problem.name in options.only
        for split in range(10 if len(problem.y) <= SMALL_ROWS and not problem.true else 3)
    ]
    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for core in range(options.workers):
        cores.put(core)
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with context.Pool(options.workers, pin, (cores,)) as pool:
        rows = [row for result in pool.imap(contest, tasks) for row in result]
    if options.out:
        options.out.write_text(json.dumps(rows, indent=1))
    show(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
