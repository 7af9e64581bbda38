"""How often a marker is selected, or confirmed, that only carries the effect of a kept column.

    python benchmarks/covariates.py [--tables N] [--first N] [--pairs N]

Age, sex and site are kept, and all three move the target. Of 40 or 200 markers, a quarter differ
between the sites, and an eighth follow age. In half of the tables, two further markers
have an effect of their own.
"""

import argparse
import logging

import numpy as np
import pandas as pd
from processes import on_own_cores

from jaxga.core.evolve import evolve
from jaxga.core.preset import Preset
from jaxga.core.setup import open_run
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.tables.convert import to_dataset

KEPT = ["age", "sex", "site"]


def generate(number: int, planted: bool) -> tuple[pd.DataFrame, np.ndarray]:
    """A third of the tables have a regression target."""
    rng = np.random.default_rng([number, int(planted)])
    rows, sites, width = rng.choice([240, 480]), rng.choice([2, 3, 6]), rng.choice([40, 200])
    site, sex = rng.integers(sites, size=rows), rng.integers(2, size=rows)
    age, of_site = rng.normal(size=rows), rng.permutation(np.linspace(-1.5, 1.5, sites))[site]
    carried = np.array([of_site] * (width // 4) + [age] * (width // 8)).T
    markers, carriers = rng.normal(size=(rows, width)), carried.shape[1]
    markers[:, :carriers] += carried * rng.uniform(0.5, 2, carriers)
    y = of_site + 0.7 * age + 0.5 * sex + rng.normal(size=rows)
    if planted:
        y += 0.7 * markers[:, -2:].sum(axis=1)
    names = [f"{'carrier' if at < carriers else 'noise'}{at}" for at in range(width - 2)]
    X = pd.DataFrame(markers.round(3), columns=[*names, "true0", "true1"])
    X = X.assign(age=(60 + 10 * age).round(), sex=sex, site=[f"site {n}" for n in site])
    return X, y if number % 3 == 2 else y > 0


def trial(case: tuple[int, bool, int]) -> dict:
    number, planted, pairs = case
    logging.getLogger("jaxga").setLevel(logging.ERROR)
    options = SearchOptions(keep=KEPT, random_state=number, n_jobs=1)
    with open_run(dataset := to_dataset(*generate(number, planted)), options, Preset()) as run:
        found = evolve(run, dataset, options, AssessmentOptions(outer_folds=0, stability=pairs))
    panels = {"selected": found.selected}
    if found.stability:
        panels["confirmed"] = found.stability.confirmed
    row = {"true markers": 2 * planted, "runs": 1}
    for how, names in panels.items():
        row[f"a carrier {how}"] = any(name.startswith("carrier") for name in names)
        row[f"noise {how}"] = any(name.startswith("noise") for name in names)
        row[f"both true {how}"] = {"true0", "true1"} <= {*names}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=30, help="with true markers, and without")
    parser.add_argument("--first", type=int, default=0, help="the number of the first table")
    parser.add_argument("--pairs", type=int, default=10, help="of halves; 0 confirms nothing")
    options = parser.parse_args()
    numbers = range(options.first, options.first + options.tables)
    cases = [(number, planted, options.pairs) for number in numbers for planted in (False, True)]
    print(pd.DataFrame(on_own_cores(trial, cases)).groupby("true markers").sum().to_markdown())


if __name__ == "__main__":
    main()
