"""Find columns that only matter together, among many that do not matter at all.

    python benchmarks/interactions.py [--only pair triple peers] [--seeds N]

The label is the sign of the columns' product, flipped in a tenth of the 1,200 rows.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from peers import Ground, best_first, multisurf
from processes import jaxga_command

ROWS = 1200


def planted(columns: int, order: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng([seed, columns])
    X, true = rng.normal(size=(ROWS, columns)).round(3), rng.choice(columns, order, replace=False)
    return X, ((X[:, true].prod(axis=1) > 0) != (rng.random(ROWS) < 0.1)).astype(int), true


def by_command(columns: int, order: int, seeds: int, *options: object) -> str:
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(seeds):
            X, y, true = planted(columns, order, seed)
            table = pd.DataFrame(X).add_prefix("x").assign(label=y)
            table.to_parquet(path := Path(folder, "table.parquet"))
            run = jaxga_command("evolve", path, "--json", "--outer-folds", 0, *options)
            chosen = set(json.loads(run.output)["selected"])
            wanted = {f"x{column}" for column in true}
            runs.append((wanted <= chosen, wanted == chosen, run.seconds, run.megabytes))
    found, exact, seconds, memory = np.array(runs).T
    return (
        f"found on {found.sum():.0f} of {seeds}, alone on {exact.sum():.0f}; "
        f"{np.median(seconds):.0f} s, at most {seconds.max():.0f} s and {memory.max():,.0f} MB"
    )


def pair(seeds: int) -> Iterator[tuple[str, str]]:
    yield (
        "A pair among 4,000, `--pair-coverage 0.99`",
        by_command(4000, 2, seeds, "--pair-coverage", 0.99),
    )


def triple(seeds: int) -> Iterator[tuple[str, str]]:
    yield "A triple among 200", by_command(200, 3, seeds)


def scouts(ground: Ground) -> np.ndarray:
    """A ranking, as the peers give, and with compiling included."""
    from jaxga.core.preset import Preset
    from jaxga.core.rank import rank
    from jaxga.core.setup import open_run
    from jaxga.options import ModelOptions, RankOptions, SplitOptions
    from jaxga.tables.convert import to_dataset

    how = RankOptions(method="scout", pair_coverage=0.99)
    with open_run(dataset := to_dataset(ground.x, ground.y), ModelOptions(), Preset()) as run:
        found = rank(run, dataset, ModelOptions(), how, SplitOptions())
    return np.array([int(each.feature[1:]) for each in found.ranking])


def peers(seeds: int) -> Iterator[tuple[str, str]]:
    """One table of each width. The peers' times leave out starting and reading."""
    for columns in (1000, 2000, 4000):
        X, y, true = planted(columns, 2, 0)
        ground = Ground(X, y, [], 0)

        def forest(ground: Ground) -> np.ndarray:
            trees = ground.forest(n_jobs=-1).set_params(n_estimators=500)
            return best_first(trees.fit(ground.x, ground.y).feature_importances_)

        yield f"A pair among {columns:,}: jaxga, at its defaults", by_command(columns, 2, 1)
        for name, peer in {
            "jaxga's scouts": scouts,
            "a forest": forest,
            "MultiSURF": multisurf,
        }.items():
            began, ranks = time.perf_counter(), np.argsort(peer(ground))[true] + 1
            took = time.perf_counter() - began
            yield f"The same: {name}", f"ranks {sorted(ranks.tolist())}; {took:.1f} s"


SECTIONS = {"pair": pair, "triple": triple, "peers": peers}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    print("| what | result |\n|---|---|")
    for section in options.only:
        for what, result in SECTIONS[section](options.seeds):
            print(f"| {what} | {result} |", flush=True)
