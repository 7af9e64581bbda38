"""Default fits on tables whose true columns are known, most of which only matter together.

    python benchmarks/planted.py [VARIANT ...] [--seeds N] [--only NAME ...]

The variants are those of `variants.py`. A cell has the share of the true columns among as many
as were listed for that size, then the share of them that were selected, and then how many others.
The four tables of uniform columns follow Passemiers, Folco, Raimondi and others.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd
from interactions import planted as product_of
from processes import on_own_cores
from variants import VARIANTS, changed

Planted = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The table, the target and the true columns."""


def uniform(count: int, label: Callable[..., np.ndarray], seed: int) -> Planted:
    rng = np.random.default_rng([seed, count])
    X, true = rng.random((1000, 1024)) - 0.5, rng.choice(1024, count, replace=False)
    return X, label(*X[:, true].T, noise=rng.normal(0, 0.2, 1000)), true


def ring(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return abs(np.hypot(a, b) - 0.35)


def parity(seed: int) -> Planted:
    X = np.random.default_rng(seed).integers(2, size=(1000, 12))
    return X, X[:, :5].sum(axis=1) % 2, np.arange(5)


def two_products(seed: int) -> Planted:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(620, 30))
    return X, X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + rng.normal(0, 0.6, 620) > 0, np.arange(4)


def additive(rows: int, columns: int, count: int, noise: float, seed: int) -> Planted:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X[:, :count].sum(axis=1) + rng.normal(0, noise, rows) > 0, np.arange(count)


TABLES: dict[str, Callable[[int], Planted]] = {
    "ring": partial(uniform, 2, lambda a, b, noise: ring(a, b) <= 0.1151),
    "xor": partial(uniform, 2, lambda a, b, noise: a * b <= 0),
    "ring+xor": partial(
        uniform, 4, lambda a, b, c, d, noise: (ring(a, b) <= 0.0704) | (c * d <= -0.0337)
    ),
    "ring+xor+sum": partial(
        uniform,
        6,
        lambda a, b, c, d, e, f, noise: (
            (ring(a, b) <= 0.0479) | (c * d <= -0.0598) | (e + f + noise >= 0.4074)
        ),
    ),
    "triple": partial(product_of, 200, 3),
    "parity": parity,
    "products": two_products,
    "wide": partial(additive, 200, 2000, 5, 1.0),
    "weak": partial(additive, 600, 15, 6, 4.0),
    "noise": partial(additive, 200, 30, 0, 1.0),
    "wide-noise": partial(additive, 80, 500, 0, 1.0),
}


def trials(task: tuple[str, int, list[str]]) -> list[dict]:
    """The variants share a store of scores."""
    warnings.simplefilter("ignore")
    name, seed, methods = task
    with tempfile.TemporaryDirectory() as folder:
        return [trial(name, seed, method, Path(folder, "scores")) for method in methods]


def trial(name: str, seed: int, method: str, store: Path) -> dict:
    from jaxga import GeneticSelector

    X, y, true = TABLES[name](seed)
    with changed(method):
        selector = GeneticSelector(n_jobs=1, checkpoint=store).fit(X, y, "none")
    names, result = {f"x{column}" for column in true}, selector.result_
    listed = {size.size: size.columns for size in result.sizing.sizes}.get(len(true), ())
    return {
        "table": name,
        "method": method,
        "listed": len(names.intersection(listed)) / len(names) if names else np.nan,
        "selected": len(names.intersection(result.selected)) / len(names) if names else np.nan,
        "others": len({*result.selected} - names),
        "smallest": len(result.selected) == 1,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*", default=["unchanged"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    given = parser.parse_args()
    methods = list(VARIANTS) if given.methods == ["ablation"] else given.methods
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    rows = pd.DataFrame(chain(*on_own_cores(trials, list(product(given.only, seeds, [methods])))))
    means = rows.groupby(["method", "table"], sort=False).mean()
    cells = means.apply(
        lambda m: (
            f"one column in {m.smallest:.0%}"
            if np.isnan(m.listed)
            else f"{m.listed:.2f}, {m.selected:.2f} + {m.others:.1f}"
        ),
        axis=1,
    )
    print(cells.unstack().loc[methods, given.only].to_markdown())


if __name__ == "__main__":
    main()
