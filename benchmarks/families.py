"""Families of generated tables, for the calibration. Each can also draw fresh, independent rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import f, norm

ROWS = (120, 240)
"""Few sizes, so that few shapes compile."""
WIDTHS = (10, 20, 60)

Table = tuple[pd.DataFrame, np.ndarray]


@dataclass
class World:
    """A distribution of rows. Its columns may be correlated, skewed or whole numbers."""

    width: int
    regression: bool
    planted: bool
    rng: np.random.Generator
    share: float = 0.5
    """Of the rarer class."""
    skew: float = 0.0
    classes: int = 2
    signals: int = 2
    noise: float = 0.5
    """A planted target is the sum of the first `signals` columns and this much noise."""

    def __post_init__(self) -> None:
        rng = self.rng
        self.loadings = rng.normal(size=(2, self.width)) * rng.choice([0, 0.7])
        self.kinds = rng.choice(3, self.width, p=rng.permutation([[1, 0, 0], [0.6, 0.2, 0.2]])[0])
        self.loadings[:, 1] = self.kinds[:2] = 0

    def latent(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Columns and a target's noise, all standard normal."""
        x = (
            self.rng.normal(size=(rows, self.width))
            + self.rng.normal(size=(rows, 2)) @ self.loadings
        )
        return x / np.sqrt(1 + (self.loadings**2).sum(axis=0)), self.rng.normal(size=rows)

    def table(self, x: np.ndarray, noise: np.ndarray) -> Table:
        cells = np.select([self.kinds == 1, self.kinds == 2], [np.exp(x), np.round(3 * x)], x)
        signal = x[:, : self.signals].sum(axis=1)
        y = noise
        if self.planted:
            y = (signal + self.noise * noise) / np.sqrt(self.signals + self.noise**2)
        if self.classes > 2:
            y = (self.classes * norm.cdf(y)).astype(int)
        elif not self.regression:
            y = y > norm.isf(self.share)
        elif self.skew:
            y = np.exp(self.skew * y)
        return pd.DataFrame(cells.round(4)).add_prefix("x"), y

    def draw(self, rows: int) -> Table:
        return self.table(*self.latent(rows))


def sorted_table(world: World, rows: int) -> Table:
    """Clean, but sorted by its target, by a column, or by both."""
    X, y = world.draw(rows)
    column = X.iloc[:, world.rng.integers(world.width)]
    order = np.lexsort([[y], [column], [column, y]][world.rng.integers(3)])
    return X.iloc[order].reset_index(drop=True), y[order]


def copies(world: World, rows: int) -> Table:
    """Every row two or three times, a bootstrap sample, or the rarer class oversampled."""
    rng, kind = world.rng, world.rng.integers(3 if world.regression else 4)
    if kind == 3:
        world.share = 0.25
    X, y = world.draw(rows // (2, 3, 1, 1)[kind])
    picks = rng.integers(rows, size=rows) if kind == 2 else np.arange(rows) % len(y)
    if kind == 3:
        picks = np.r_[rng.choice(np.flatnonzero(y), rows // 2), np.flatnonzero(~y)[: rows // 2]]
    picks = rng.permutation(picks)
    return X.iloc[picks].reset_index(drop=True), y[picks]


def replicates(world: World, rows: int, with_id: bool = False) -> Table:
    """Two to six measurements of each subject. Those shuffled without an id lie closer."""
    rng = world.rng
    subject = np.arange(rows) // rng.choice([2, 4, 6])
    shuffled = rng.random() < 0.5
    error = rng.uniform(0.1, 0.4 if shuffled and not with_id else 0.8)
    (own, effect), (jitter, noise) = world.latent(subject.max() + 1), world.latent(rows)
    x = (own[subject] + error * jitter) / np.hypot(1, error)
    X, y = world.table(
        x, (effect[subject] + 0.1 * noise * world.regression) / np.hypot(1, 0.1 * world.regression)
    )
    if with_id:
        X.insert(0, "cage", rng.permutation(subject.max() + 1)[subject] + 101)
    order = rng.permutation(rows) if shuffled else np.arange(rows)
    return X.iloc[order].reset_index(drop=True), y[order]


def few_subjects(world: World, rows: int) -> Table:
    """Eight to twelve subjects, and a column that names them. On noise, each has one target."""
    rng = world.rng
    count, error = rng.integers(8, 13), rng.uniform(0.3, 1.0)
    subject = rng.permutation(rows) % count
    (own, effect), (jitter, _) = world.latent(count), world.latent(rows)
    x = (own[subject] + error * jitter) / np.hypot(1, error)
    X, y = world.table(x, effect[subject])
    names = [f"m{number}" for number in subject]
    X.insert(rng.integers(world.width), str(rng.choice(["mouse", "mouse_id"])), names)
    return X, y


def smote(world: World, rows: int) -> Table:
    """The rarer class is filled up with points between its rows and their five nearest."""
    rng = world.rng
    world.regression, world.share = False, rng.uniform(0.15, 0.3)
    X, y = world.draw(rows)
    rare = X[y].to_numpy()
    nearest = np.argsort(((rare[:, None] - rare) ** 2).sum(axis=2), axis=1)[:, 1:6]
    first = rng.integers(len(rare), size=rows - 2 * len(rare))
    second = nearest[first, rng.integers(5, size=len(first))]
    made = rare[first] + rng.random((len(first), 1)) * (rare[second] - rare[first])
    X = pd.concat([X, pd.DataFrame(made.round(4), columns=X.columns)], ignore_index=True)
    return X, np.r_[y, np.ones(len(made), bool)]


def weak_linear(world: World, rows: int) -> Table:
    """A planted table is drawn until an F test of all its columns has p between 1e-6 and 1e-4."""
    rng = world.rng
    world.signals = rng.integers(1, 6)
    world.loadings[:, : world.signals] = world.kinds[: world.signals] = 0
    while True:
        world.noise = np.sqrt(world.signals) * rng.uniform(0.3, 3.5)
        X, y = world.draw(rows)
        inputs, freedom = np.c_[X, np.ones(rows)], rows - world.width - 1
        left = np.linalg.lstsq(inputs, 1.0 * y)[1][0] / (rows * y.var())
        p = f.sf((1 - left) / left * freedom / world.width, world.width, freedom)
        if not world.planted or 1e-6 < p < 1e-4:
            return X, y


def drift(world: World, rows: int) -> Table:
    """Random walks, or series that forget slowly; the target is one more."""
    memory = world.rng.choice([0.8, 0.95, 1.0, 1.0])
    x, noise = (lfilter([1], [1, -memory], steps, axis=0) for steps in world.latent(rows))
    return world.table(*((series - series.mean(0)) / series.std(0) for series in (x, noise)))


def rare_classes(world: World, rows: int) -> Table:
    world.regression, world.share = False, world.rng.uniform(0.05, 0.12)
    while (table := world.draw(rows))[1].sum() < 5:
        pass
    return table


def many_classes(world: World, rows: int) -> Table:
    world.regression, world.classes = False, world.rng.choice([4, 10])
    return world.draw(rows)


def skewed_target(world: World, rows: int) -> Table:
    world.regression, world.skew = True, world.rng.uniform(1, 2)
    return world.draw(rows)


def outlying_target(world: World, rows: int) -> Table:
    """One to three cells are 5 to 1,000 standard deviations off. Fresh rows have none."""
    world.regression = True
    (X, y), count = world.draw(rows), world.rng.integers(1, 4)
    y[:count] += world.rng.choice([-1, 1], count) * 5 * 200 ** world.rng.random(count)
    return X, y


FAMILIES: dict[str, Callable[[World, int], Table]] = {
    "independent": World.draw,
    "sorted": sorted_table,
    "copies": copies,
    "replicates, with an id": lambda world, rows: replicates(world, rows, True),
    "replicates, no id": replicates,
    "few subjects": few_subjects,
    "drift": drift,
    "SMOTE": smote,
    "rare classes": rare_classes,
    "many classes": many_classes,
    "skewed target": skewed_target,
    "outlying target": outlying_target,
    "weak linear": weak_linear,
}


def generate(family: str, number: int, planted: bool) -> tuple[World, pd.DataFrame, np.ndarray]:
    """A third of the tables have a regression target, unless the family decides."""
    rng = np.random.default_rng([*family.encode(), number, int(planted)])
    world = World(rng.choice(WIDTHS), number % 3 == 2, planted, rng)
    return world, *FAMILIES[family](world, rng.choice(ROWS))
