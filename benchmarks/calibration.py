"""How often the verdict errs, and how often the intervals cover, in families of generated tables.

    python benchmarks/calibration.py [--tables N] [--planted N] [--only FAMILY ...] [--short]

On noise, a verdict other than `no signal` or `too few rows` is an error. With a planted signal,
`no signal` is one, and the intervals should cover what the chosen columns, refitted on every row,
score on 100,000 fresh rows.
"""

import argparse
import logging
import multiprocessing
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import joblib
import numpy as np
import pandas as pd
from families import FAMILIES, generate
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, r2_score
from tqdm import tqdm

from jaxga import GeneticSelector, JaxgaError, assess, subset_scorer

SHORT = {"population": 8, "generations": 2}
FRESH_ROWS = 100_000
PERMUTATIONS = 19
NOT_STATIONARY = ("drift",)
"""Fresh rows of these would come from another distribution than the table's."""


def measure(case: tuple[str, int, bool], options: dict, permutations: int) -> dict:
    family, number, planted = case
    world, X, y = generate(*case)
    selector = GeneticSelector(random_state=number, n_jobs=1, **options)
    logging.getLogger("jaxga").setLevel(logging.ERROR)
    row = {"family": family, "planted": planted}
    try:
        found = assess(selector, X, y, permutations=permutations)
    except JaxgaError as error:
        print(*case, error, file=sys.stderr)
        return row | {"verdict": "asked", "dependence": True}
    seen = any("--groups none" in finding for finding in found.result.findings)
    row |= {"verdict": found.verdict, "dependence": seen, "p": found.p_value}
    if planted and family not in NOT_STATIONARY:
        fresh, truth = world.draw(FRESH_ROWS)
        metric, scores = r2_score if world.regression else balanced_accuracy_score, []
        for columns in (found.result.selected, list(fresh)):
            model = GeneticSelector(keep=columns, refit=True, random_state=number, n_jobs=1)
            scores.append(metric(truth, model.fit(X[columns], y).predict(fresh[columns])))
        row["score covered"] = found.selected_low <= scores[0] <= found.selected_high
        row["gain covered"] = found.gain_low <= scores[0] - scores[1] <= found.gain_high
    return row


def summary(rows: pd.DataFrame) -> Iterator[dict]:
    def share(flags: pd.Series) -> str:
        return f"{int(flags.sum())} of {flags.count()}" if flags.count() else ""

    for family, own in rows.groupby("family", sort=False):
        noise, planted = own[~own.planted], own[own.planted]
        line = {
            "family": family,
            "noise: claims a signal": share(
                ~noise.verdict.isin(["no signal", "too few rows", "asked"])
            ),
            "noise: too few rows": share(noise.verdict == "too few rows"),
            "planted: no signal": share(planted.verdict == "no signal"),
            "planted: too few rows": share(planted.verdict == "too few rows"),
            **{
                key: share(planted[key])
                for key in ("score covered", "gain covered")
                if key in planted
            },
            "dependence seen": share(own.dependence),
            "asked": int((own.verdict == "asked").sum()),
        }
        if len(p := noise.p.dropna()):
            fifths = np.histogram(p, np.linspace(0, 1, 6) + 1e-9)[0]
            line["p <= 0.05"] = share(p <= 0.05)
            line["p by fifths"] = (
                f"{fifths.tolist()}, uniform: p = {stats.chisquare(fifths).pvalue:.2f}"
            )
        yield line


def pure_noise(tables: int) -> pd.DataFrame:
    """The paper's protocol and jaxga's own, on tables of the paper's shape that hold nothing."""
    rows, y = [], np.arange(620) % 2
    for seed in range(tables):
        X, fresh = np.random.default_rng(seed).normal(size=(2, 620, 10))
        for name, model in (("the paper's, ANN", "ann"), ("the paper's, SVM", "svm")):
            paper = GeneticSelector(model, preset="paper", refit=True).fit(X, y)
            with subset_scorer(X, y, estimator=model, preset="paper") as score:
                rows.append(
                    (name, score(np.ones(10))[0], paper.search_score_, paper.score(fresh, y))
                )
        ours = assess(GeneticSelector(), X, y)
        name = f"jaxga's: {ours.verdict}"
        rows.append((name, ours.all_features, ours.result.search_score, ours.selected))
    columns = ["protocol", "all columns", "search score", "winner on unseen rows"]
    return pd.DataFrame(rows, columns=columns).groupby("protocol", sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=100, help="of noise, in each family")
    parser.add_argument("--planted", type=int, default=30, help="with a signal, in each family")
    parser.add_argument("--first", type=int, default=0, help="the number of the first table")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--short", action="store_true", help="search 2 generations of 8")
    parser.add_argument("--permute", action="store_true", help="also test the p-values")
    parser.add_argument("--paper", type=int, help="instead, the paper's protocol on N noise tables")
    options = parser.parse_args()
    if options.paper:
        print(pure_noise(options.paper).to_markdown(floatfmt=".3f"))
        return
    cases = [
        (family, options.first + number, planted)
        for family in options.only
        for planted, count in ((False, options.tables), (True, options.planted))
        for number in range(count)
    ]
    one = partial(
        measure, options=SHORT if options.short else {}, permutations=PERMUTATIONS * options.permute
    )
    with ProcessPoolExecutor(joblib.cpu_count(), multiprocessing.get_context("spawn")) as pool:
        rows = pd.DataFrame(tqdm(pool.map(one, cases), total=len(cases), mininterval=30))
    print(pd.DataFrame(summary(rows)).fillna("").to_markdown(index=False))


if __name__ == "__main__":
    main()
