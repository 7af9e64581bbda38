"""How often the verdict and the p-value cry signal on noise, and what they say on planted signals.

    python benchmarks/calibration.py [--tables N] [--only CASE ...]

Tables differ in rows, width, class balance and the skew of a regression target. With groups, each
has a look of its own and, in half of the tables, a single label.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from jaxga import GeneticSelector, assess, subset_scorer

PERMUTATIONS = 19


@dataclass
class Case:
    metric: str = "balanced_accuracy"
    grouped: bool | None = None
    """None alternates."""
    widths: tuple[int, ...] = (3, 4)
    share: float = 1.0
    """Of the number of tables asked for."""
    options: dict = field(default_factory=dict)
    planted: bool = False


CASES = {
    "rows": Case(grouped=False, options={"permutations": PERMUTATIONS}),
    "groups": Case(grouped=True, options={"permutations": PERMUTATIONS}),
    "genetic": Case(widths=(16,), share=0.2),
    "hold-out": Case(options={"holdout": 0.3}),
    **{name: Case(name) for name in ("accuracy", "roc_auc", "f1", "log_loss", "r2", "mae")},
    "planted": Case(widths=(24,), share=0.1, planted=True),
}


def table(case: Case, number: int, rng: np.random.Generator) -> tuple:
    rows, width = 300 if case.planted else rng.choice([120, 240]), rng.choice(case.widths)
    X, latent, groups = rng.normal(size=(rows, width)), rng.normal(size=rows), None
    if case.grouped or (case.grouped is None and number % 2):
        groups = np.arange(rows) % 30
        X += rng.normal(size=(30, width))[groups]
        latent = rng.normal(size=30)[groups] + rng.integers(2) * latent
    if case.planted:
        latent = X[:, 0] * X[:, 1] + 0.2 * rng.normal(size=rows)
    if case.metric in ("r2", "mae"):
        return X, np.exp(latent / 2) if rng.integers(2) else latent, groups
    return X, latent > np.quantile(latent, rng.choice([0.5, 0.7])), groups


def measure(name: str, tables: int) -> dict:
    case, rng = CASES[name], np.random.default_rng([*name.encode()])
    found = []
    for number in range(max(round(tables * case.share), 1)):
        X, y, groups = table(case, number, rng)
        selector = GeneticSelector(scoring=case.metric, random_state=number)
        found.append(assess(selector, X, y, groups=groups, **case.options))
    verdicts = Counter(each.verdict for each in found)
    row = {
        "case": name,
        "tables": len(found),
        "verdicts": ", ".join(f"{verdict} {count}" for verdict, count in verdicts.most_common()),
        "search score": np.mean([each.result.search_score for each in found]),
        "held out": np.mean([each.selected for each in found]),
        "no columns": np.mean([each.no_features for each in found]),
    }
    if case.options.get("permutations"):
        p = np.array([each.p_value for each in found])
        fifths = np.histogram(p, np.linspace(0, 1, 6) + 1e-9)[0]
        row["p <= 0.05"] = int((p <= 0.05).sum())
        row["p by fifths"] = f"{fifths.tolist()}, uniform: p = {stats.chisquare(fifths).pvalue:.2f}"
    return row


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
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--paper", type=int, help="instead, the paper's protocol on N noise tables")
    options = parser.parse_args()
    if options.paper:
        print(pure_noise(options.paper).to_markdown(floatfmt=".3f"))
        return
    rows = pd.DataFrame([measure(name, options.tables) for name in options.only])
    print(rows.round(3).astype(object).fillna("").to_markdown(index=False))


if __name__ == "__main__":
    main()
