"""Compare the subsets of jaxga, at its defaults, with those of other selectors.

    python benchmarks/quality.py [FOLDER] [--only NAME ...] [--methods NAME ...] [--out FILE]

Each method chooses on 75% of a table, or 700 rows, with one core. Three judges are fitted on the
chosen columns and tested on other rows. A score is points of balanced accuracy over all columns.
"""

import argparse
import json
import multiprocessing
import os
import time
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from peers import CHOOSERS, RANKINGS, SLOW, Ground
from processes import pin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import Problem, built_in, from_folder

MOST_TRAINING_ROWS = 700
MOST_TEST_ROWS = 1500
SHARES = {"an eighth": 8, "a quarter": 4}
OURS = ("jaxga", "jaxga, size given")


def folds(y: np.ndarray, groups: np.ndarray | None, count: int, seed: int) -> list[tuple]:
    if groups is None:
        return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(y, y))
    # Renumbering the groups varies the folds far more than the splitter's own shuffle does.
    renumbered = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    return list(splitter.split(y, y, renumbered))


def split(problem: Problem, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A table with known true columns keeps all its rows, which those take to show."""
    y = problem.y
    if problem.groups is not None or problem.true:
        return folds(y, problem.groups, 4, seed)[0]
    rows = min(len(y) * 3 // 4, MOST_TRAINING_ROWS)
    train, test = train_test_split(
        np.arange(len(y)), train_size=rows, stratify=y, random_state=seed
    )
    return train, test[:MOST_TEST_ROWS]


def contest(task: tuple[Problem, int, list[str]]) -> list[dict]:
    warnings.simplefilter("ignore")
    problem, seed, methods = task
    X, y, (train, test) = problem.X, problem.y, split(problem, seed)
    groups = None if problem.groups is None else problem.groups[train]
    parts = [pd.get_dummies(X[[name]], dtype=float).to_numpy(float) for name in X]
    owner = np.repeat(np.arange(X.shape[1]), [part.shape[1] for part in parts])
    x = np.hstack(parts)
    x = np.nan_to_num(StandardScaler().fit(x[train]).transform(x))
    ground = Ground(x[train], y[train], folds(y[train], groups, 3, seed), seed)
    sizes = {name: max(round(X.shape[1] / share), 1) for name, share in SHARES.items()}

    @cache
    def judged(columns: frozenset[int]) -> float:
        if not columns:
            return 100 / len(np.unique(y[test]))
        chosen, weights = x[:, np.isin(owner, list(columns))], {"class_weight": "balanced"}
        judges = SVC(C=3, **weights), ground.forest(), LogisticRegression(max_iter=200, **weights)
        said = (judge.fit(chosen[train], y[train]).predict(chosen[test]) for judge in judges)
        return 100 * float(np.mean([balanced_accuracy_score(y[test], each) for each in said]))

    def ours(size: int | None) -> np.ndarray:
        from jaxga import GeneticSelector

        selector = GeneticSelector(min_features=size, max_features=size, n_jobs=1)
        return selector.fit(X.iloc[train], y[train], groups).get_support(indices=True)

    def choices(method: str) -> Iterator[tuple[str, np.ndarray]]:
        if method in RANKINGS:
            order = pd.unique(owner[RANKINGS[method](ground)])
            yield from ((name, order[:size]) for name, size in sizes.items())
        elif method in CHOOSERS:
            yield "its own", np.unique(owner[CHOOSERS[method](ground)])
        elif method == OURS[0]:
            yield "its own", ours(None)
        else:
            yield from ((name, ours(size)) for name, size in sizes.items())

    rows, everything = [], judged(frozenset(owner.tolist()))
    for method in methods:
        began, chosen = time.perf_counter(), dict(choices(method))
        took = time.perf_counter() - began
        rows += [
            {"table": problem.name, "seed": seed, "method": method, "size": size, "seconds": took}
            | {"points": judged(frozenset(columns.tolist())) - everything, "all": everything}
            | {"columns": len(columns), "share": len(columns) / X.shape[1]}
            | {"true": int(X.columns[columns].isin(problem.true or ()).sum())}
            for size, columns in chosen.items()
        ]
    return rows


def show(rows: pd.DataFrame) -> None:
    for size, some in rows.groupby("size", sort=False):
        means = some.groupby(["table", "method"], sort=False).mean(numeric_only=True)
        cells = means.points.map("{:+.1f}".format)
        if size == "its own":
            cells += means["columns"].map(" ({:.0f})".format)
        overall = means.groupby("method", sort=False)[["points", "share", "seconds"]].mean()
        by_split = some.groupby(["method", "seed"]).points.mean()
        overall["standard error"] = by_split.groupby("method").sem()
        print(f"\nPoints over all columns. Size: {size}\n\n{cells.unstack().to_markdown()}")
        print(f"\n{overall.to_markdown(floatfmt='.2f')}")
    ours = rows[(rows.method == OURS[0]) & (rows["true"] > 0)]
    for name, splits in ours.groupby("table", sort=False):
        found = (f"{t}/{c}" for t, c in zip(splits["true"], splits["columns"], strict=True))
        print(f"{name}, jaxga's true columns / all chosen:", *found)


def main() -> None:
    usual = [method for method in (*OURS, *CHOOSERS, *RANKINGS) if method not in SLOW]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, help="default: bundled tables")
    parser.add_argument("--only", nargs="+", help="the tables' names")
    parser.add_argument("--methods", nargs="+", default=usual, choices=[*usual, *SLOW])
    parser.add_argument("--seed", type=int, default=1000, help="the first split's")
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--out", type=Path, help="JSON lines. What is in it is not run again")
    options = parser.parse_args()
    saved = options.out.read_text() if options.out and options.out.exists() else ""
    rows = [json.loads(line) for line in saved.splitlines()]
    done = {(row["table"], row["seed"], row["method"]) for row in rows}
    tasks = [
        (problem, seed, methods)
        for problem in (from_folder(options.folder) if options.folder else built_in())
        if not options.only or problem.name in options.only
        for seed in range(options.seed, options.seed + options.splits)
        if (methods := [m for m in options.methods if (problem.name, seed, m) not in done])
    ]
    context = multiprocessing.get_context("spawn")
    cores = context.Queue()
    for core in range(options.workers):
        cores.put(core)
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with (
        context.Pool(options.workers, pin, (cores,)) as pool,
        open(options.out or os.devnull, "a") as out,
    ):
        for result in pool.imap(contest, tasks):
            rows += result
            print(*map(json.dumps, result), sep="\n", file=out, flush=True)
    show(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
