"""The tables that the selectors are compared on: a folder's, scikit-learn's and generated ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets

from jaxga.tables.read import read_table
from jaxga.tables.roles import assign_roles

# What the public tables' own descriptions say: roles that no rule could guess, and true columns.
# No selector is told the true columns, or their number.
MADELON = "28 48 64 105 128 153 241 281 318 336 338 378 433 442 451 453 455 472 475 493"
ROLES = {
    "musk": {"groups": "molecule"},
    "parkinsons": {"target": "status"},
    "updrs": {"target": "total_UPDRS"},
}
TRUE_COLUMNS = {
    "madelon": [f"x{number}" for number in MADELON.split()],
    "gametes-1000": ["P1", "P2"],
    "gametes-2way": ["P1", "P2"],
    "gametes-3way": ["P1", "P2", "P3"],
    "parity": [f"Bit {number}" for number in (2, 3, 4, 6, 8)],
}


@dataclass
class Problem:
    name: str
    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None = None
    true: list[str] | None = None


def from_folder(folder: Path) -> Iterator[Problem]:
    """Every classification table in the folder. The judge is a classifier."""
    for path in sorted(filter(Path.is_file, folder.iterdir())):
        name = path.name.split(".")[0]
        roles = assign_roles(read_table(path), **ROLES.get(name, {}))
        data = roles.dataset
        if data.classes is not None:
            X = roles.frame[list(data.names)].reset_index(drop=True)
            yield Problem(name, X, data.target, data.groups, TRUE_COLUMNS.get(name))


def built_in() -> Iterator[Problem]:
    for name in ("breast_cancer", "wine", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield Problem(name, X, y.to_numpy())
    rng = np.random.default_rng(2027)

    def problem(name: str, X: np.ndarray, y: np.ndarray, true: range) -> Problem:
        names, order = [f"c{i}" for i in range(X.shape[1])], rng.permutation(X.shape[1])
        frame = pd.DataFrame(X, columns=names).iloc[:, order]
        return Problem(name, frame, y.astype(int), true=[names[i] for i in true])

    X = rng.normal(size=(1000, 100))
    score = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) * X[:, 3] + 0.3 * rng.normal(size=1000)
    yield problem("interactions", X, score > 0, range(4))

    X = rng.normal(size=(1000, 120))
    score = X[:, :40] @ rng.uniform(0.5, 1.5, 40) + 2 * rng.normal(size=1000)
    yield problem("many-weak", X, score > 0, range(40))

    factors = rng.normal(size=(600, 15))
    X = np.repeat(factors, 8, axis=1) + 0.6 * rng.normal(size=(600, 120))
    score = factors[:, 0] - factors[:, 1] + factors[:, 2] ** 2 + 0.5 * rng.normal(size=600)
    yield problem("blocks", X, score > 1, range(24))

    X = rng.normal(size=(1500, 50))
    score = X[:, 0] + X[:, 1] - X[:, 2] + np.abs(X[:, 3]) + 0.4 * rng.normal(size=1500)
    yield problem("rare-class", X, score > np.quantile(score, 0.94), range(4))
