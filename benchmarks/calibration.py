"""How often the verdict errs, and how often the intervals cover, in families of generated tables.

    python benchmarks/calibration.py [--tables N] [--planted N] [--only FAMILY ...] [--short]

On noise, a verdict other than `no signal` or `too few rows` is an error. With a planted signal,
one of those two is a miss, and the intervals should cover what the chosen columns, refitted on
every row, score on 100,000 fresh rows. An interval's width is its mean half-width over 1.96 root
mean square errors: 1 is as narrow as a 95% interval can be.
"""

import argparse
import logging
import sys
from collections.abc import Iterator
from functools import partial
from itertools import count, islice

import numpy as np
import pandas as pd
from families import FAMILIES, WIDTHS, generate
from processes import on_own_cores
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, r2_score

from jaxga import GeneticSelector, JaxgaError, assess, subset_scorer

SHORT = {"population": 8, "generations": 2}
FRESH_ROWS = 100_000
PERMUTATIONS = 19
NO_CLAIM = ("no signal", "too few rows")
NOT_STATIONARY = ("drift",)
"""Fresh rows of these would come from another distribution than the table's."""

Case = tuple[str, int, bool]
"""A table's family and number, and whether it has a planted signal."""


def measure(case: Case, options: dict, permutations: int) -> dict:
    family, number, planted = case
    world, X, y = generate(*case)
    selector = GeneticSelector(random_state=number, n_jobs=1, **options)
    logging.getLogger("jaxga").setLevel(logging.ERROR)
    row = {"family": family, "planted": planted}
    try:
        found = assess(selector, X, y, permutations=permutations)
    except JaxgaError as error:
        print(*case, error, file=sys.stderr)
        return row | {"verdict": "refused", "dependence": True}
    seen = any("--groups none" in finding for finding in found.result.findings)
    row |= {"verdict": found.verdict, "dependence": seen, "p": found.p_value}
    if planted and family not in NOT_STATIONARY:
        fresh, truth = world.draw(FRESH_ROWS)
        metric, scores = r2_score if world.regression else balanced_accuracy_score, []
        for columns in ([name for name in found.result.selected if name in fresh], list(fresh)):
            model = GeneticSelector(keep=columns, refit=True, random_state=number, n_jobs=1)
            scores.append(metric(truth, model.fit(X[columns], y).predict(fresh[columns])))
        row |= errors("score", scores[0], found.selected, found.selected_low, found.selected_high)
        row |= errors("gain", scores[0] - scores[1], found.gain, found.gain_low, found.gain_high)
    return row


def cases_of(family: str, planted: bool, first: int, narrow: int | None) -> Iterator[Case]:
    """Every subset of ten columns is tried, which takes long, so only `narrow` such are taken."""
    seen = 0
    for number in count(first):
        is_narrow = generate(family, number, planted)[0].width == min(WIDTHS)
        seen += is_narrow
        if narrow is None or not is_narrow or seen <= narrow:
            yield family, number, planted


def errors(name: str, truth: float, estimate: float, low: float, high: float) -> dict:
    return {
        f"{name} covered": low <= truth <= high,
        f"{name} error": estimate - truth,
        f"{name} reach": (high - low) / 2,
    }


def summary(family: str, rows: pd.DataFrame) -> dict:
    def share(flags: pd.Series) -> str:
        return f"{int(flags.sum())} of {flags.count()}" if flags.count() else ""

    judged = rows[rows.verdict != "refused"]
    noise, planted = judged[~judged.planted], judged[judged.planted]
    line = {
        "family": family,
        "noise: claims a signal": share(~noise.verdict.isin(NO_CLAIM)),
        "planted: shows it": share(~planted.verdict.isin(NO_CLAIM)),
    }
    for name in ("score", "gain"):
        if f"{name} error" in planted and planted[f"{name} error"].count():
            least = 1.96 * np.sqrt((planted[f"{name} error"] ** 2).mean())
            line[f"{name}: covered"] = share(planted[f"{name} covered"])
            line[f"{name}: width"] = f"{planted[f'{name} reach'].mean() / least:.2f}"
    line |= {"dependence seen": share(rows.dependence), "refused": len(rows) - len(judged)}
    if len(p := noise.p.dropna()):
        fifths = np.histogram(p, np.linspace(0, 1, 6) + 1e-9)[0]
        line["p <= 0.05"] = share(p <= 0.05)
        line["p by fifths"] = (
            f"{fifths.tolist()}, uniform: p = {stats.chisquare(fifths).pvalue:.2f}"
        )
    return line


def pure_noise(tables: int) -> pd.DataFrame:
    """The paper's protocol and jaxga's own, on tables of the paper's shape that hold nothing."""
    rows, y = [], np.arange(620) % 2
    for seed in range(tables):
        X, fresh = np.random.default_rng(seed).normal(size=(2, 620, 10))
        paper = GeneticSelector("svm", preset="paper", refit=True).fit(X, y)
        with subset_scorer(X, y, estimator="svm", preset="paper") as score:
            every = score(np.ones(10))[0]
        rows.append(("the paper's, SVM", every, paper.search_score_, paper.score(fresh, y)))
        ours = assess(GeneticSelector(), X, y)
        name = f"jaxga's: {ours.verdict}"
        rows.append((name, ours.all_features, ours.result.search_score, ours.selected))
    columns = ["protocol", "all columns", "search score", "winner on unseen rows"]
    return pd.DataFrame(rows, columns=columns).groupby("protocol", sort=False).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=int, default=30, help="of noise, in each family")
    parser.add_argument("--planted", type=int, default=30, help="with a signal, in each family")
    parser.add_argument("--first", type=int, default=0, help="the number of the first table")
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--short", action="store_true", help="search 2 generations of 8")
    parser.add_argument("--narrow", type=int, help="the most tables of ten columns, of each kind")
    parser.add_argument("--permute", action="store_true", help="also test the p-values")
    parser.add_argument("--paper", type=int, help="instead, the paper's protocol on N noise tables")
    options = parser.parse_args()
    if options.paper:
        print(pure_noise(options.paper).to_markdown(floatfmt=".3f"))
        return
    cases = [
        case
        for family in options.only
        for planted, tables in ((False, options.tables), (True, options.planted))
        for case in islice(cases_of(family, planted, options.first, options.narrow), tables)
    ]
    search = SHORT if options.short else {}
    one = partial(measure, options=search, permutations=PERMUTATIONS * options.permute)
    rows = pd.DataFrame(on_own_cores(one, cases))
    lines = [summary(*family) for family in [*rows.groupby("family", sort=False), ("all", rows)]]
    print(pd.DataFrame(lines).fillna("").to_markdown(index=False))


if __name__ == "__main__":
    main()
