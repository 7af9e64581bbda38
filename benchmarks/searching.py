"""Time the search beside its peers: the SVM path and subsets per second.

python benchmarks/searching.py [--only svm rate peer wide]
"""

import argparse
import json
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from processes import jaxga_command
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from jaxga import GeneticSelector, subset_scorer, synthetic_table
from jaxga.search.space import Space
from jaxga.subsets import to_masks

Line = tuple[str, str]


def clocked(work: Callable[[], object]) -> tuple[float, object]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def svm() -> Iterator[Line]:
    table, rng = synthetic_table(), np.random.default_rng(0)
    paper = table.iloc[:, 1:-1].to_numpy(), table.label.to_numpy() == "calm"
    cases = {
        "620 rows, 1,023 subsets": (*paper, to_masks(Space.of(10, None, None).every_subset(), 10)),
        "5,000 noisy rows, 24 subsets": (
            *make_classification(5000, 30, n_informative=8, flip_y=0.2, random_state=0),
            rng.random((24, 30)) < 0.4,
        ),
        "5,000 separable rows, 200 subsets": (
            *(lambda y: (rng.normal(size=(5000, 12)) + 3 * y[:, None], y))(np.arange(5000) % 2),
            rng.random((200, 12)) < 0.6,
        ),
    }
    for name, (X, y, masks) in cases.items():
        x, (train, test) = scale(X), np.split(rng.permutation(len(y)), [round(0.7 * len(y))])

        def one(mask: np.ndarray, x=x, y=y, train=train, test=test) -> float:
            svc = SVC(gamma="auto").fit(x[train][:, mask], y[train])
            return (svc.predict(x[test][:, mask]) == y[test]).mean()

        def ours(X=X, y=y, masks=masks, cv=((train, test),)) -> np.ndarray:
            with subset_scorer(X, y, estimator="svm", scoring="accuracy", cv=cv) as score:
                return score(masks)

        def spread(prefer: str, masks=masks) -> list[float]:
            return Parallel(-1, prefer=prefer)(delayed(one)(mask) for mask in masks)

        seconds, found = min((clocked(ours) for _ in range(3)), key=lambda pair: pair[0])
        serial, expected = clocked(lambda masks=masks: [one(mask) for mask in masks])
        pool = min(clocked(lambda p=p: spread(p))[0] for p in ("threads", "processes") * 2)
        same = np.isclose(found, expected).mean()
        yield (
            f"SVM, {name}",
            f"{seconds:.2f} s; a loop over SVC {serial / seconds:.1f}×, a joblib loop "
            f"{pool / seconds:.1f}× that; the same score on {same:.1%}",
        )


def sixty_columns() -> tuple[np.ndarray, np.ndarray]:
    return make_classification(208, 60, n_informative=12, n_redundant=20, random_state=1)


def rate() -> Iterator[Line]:
    selector = GeneticSelector(population=100, generations=100)
    seconds, _ = clocked(lambda: selector.fit(*sixty_columns()))
    count = selector.result_.subsets_evaluated
    yield "208 × 60, 3 folds, compiling included", f"{count / seconds:,.0f} subsets a second"


def peer() -> Iterator[Line]:
    """The same network, epochs and folds on both sides, for the same number of subsets."""
    from sklearn_genetic import GAFeatureSelectionCV

    X, y = sixty_columns()
    cv = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
    network = MLPClassifier(
        (16, 16), learning_rate_init=0.04, max_iter=100, n_iter_no_change=100, batch_size=139
    )
    runs = []
    for jobs in (1, -1):
        search = GAFeatureSelectionCV(
            network, cv=cv, generations=9, verbose=False, n_jobs=jobs, random_state=0
        )
        with warnings.catch_warnings(action="ignore"):
            seconds, _ = clocked(lambda search=search: search.fit(scale(X), y))
        runs.append((seconds / len(search.fitness_cache), len(search.fitness_cache), jobs))
    each, count, jobs = min(runs)
    for state in ("compiling included", "compiled"):
        selector = GeneticSelector(
            epochs=100, cv=cv, generations=1000, callback=lambda g: g.subsets_evaluated >= count
        )
        seconds, _ = clocked(lambda selector=selector: selector.fit(X, y))
        ours = seconds / selector.result_.subsets_evaluated
        yield (
            f"sklearn-genetic-opt (n_jobs={jobs}), {count} subsets; jaxga {state}",
            f"{each * count:.1f} s against {ours * count:.2f} s: {each / ours:.0f}×",
        )


def wide() -> Iterator[Line]:
    rng, y = np.random.default_rng(5), np.arange(200) % 2
    X, strong = rng.normal(size=(200, 20_000)), rng.choice(20_000, 5, replace=False)
    X[:, strong] += y[:, None]
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(X.round(4)).add_prefix("g").assign(label=y).to_csv(
            path := Path(folder, "wide.csv"), index=False
        )
        run = jaxga_command("evolve", path, "--json")
    result = json.loads(run.output)
    hits = len({f"g{column}" for column in strong} & set(result["selected"]))
    yield (
        "200 × 20,000 with 5 strong columns, assessment included",
        f"{hits} of them among {len(result['selected'])}; {run.seconds:.0f} s, "
        f"{run.megabytes:,.0f} MB; {result['held_out']['verdict']}",
    )


SECTIONS = {"peer": peer, "svm": svm, "rate": rate, "wide": wide}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    print("| what | result |\n|---|---|")
    for section in parser.parse_args().only:
        for what, result in SECTIONS[section]():
            print(f"| {what} | {result} |", flush=True)
