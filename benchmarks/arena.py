"""Selectors side by side on real tables, judged on rows that none of them saw.

    python benchmarks/arena.py [METHOD ...] [--splits 0 1 2 3] [--tables FILE] [--out FOLDER]

A method is forest, lightgbm, plain, jaxga, or one of the changes to jaxga in `variants.py`. Each
runs on one core. Differences are clipped to ten points, so that one table cannot carry a mean.
The folder keeps what has been worked out: delete a method's files there when it changes.
"""

import argparse
import json
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from judges import Judges, Table, load, split
from processes import on_own_cores
from rivals import SIZES, Found, by_forest, by_lightgbm, by_plain
from variants import VARIANTS, changed


def by_jaxga(table: Table, variant: str | None = None, store: Path | None = None) -> Found:
    """One default fit, whose result lists a subset of each size. Its time leaves out compiling.

    Variants share a `store` of scores, so their times mean nothing.
    """
    from jaxga import GeneticSelector

    task = "classification" if table.classes else "regression"
    selector = GeneticSelector(task=task, n_jobs=1, checkpoint=store)
    with changed(variant):
        for _ in range(2):
            began, result = time.process_time(), selector.fit(table.X, table.y, "none").result_
            seconds = np.nan if store else time.process_time() - began
            if store or "compiling" not in result.provenance.seconds:
                break
    found: Found = {len(size.columns): size.columns for size in result.sizing.sizes}
    return found | {"chosen": result.selected, "seconds": seconds, "by": result.elimination}


METHODS = {"forest": by_forest, "lightgbm": by_lightgbm, "plain": by_plain, "jaxga": by_jaxga}


def measure(row: tuple, out: Path, methods: list[str], splits: list[int]) -> list[tuple]:
    """One line for each split, method and size of a table."""
    warnings.simplefilter("ignore")
    table, name, lines = load(*row), row[1], []
    columns = list(table.X.columns)
    for seed in splits:
        train, test = split(table, seed)
        judges = Judges(train, test, out / f"judged.{name}.{seed}.json")
        for method in methods:
            if not (path := out / f"{method}.{name}.{seed}.json").exists():
                store = out / f"scores.{name}.{seed}.sqlite"
                select = METHODS.get(method) or partial(by_jaxga, variant=method, store=store)
                began, found = time.process_time(), select(train)
                path.write_text(json.dumps({"seconds": time.process_time() - began} | found))
            found = json.loads(path.read_text())
            for size in ["chosen", *(str(size) for size in SIZES if size < 0.75 * len(columns))]:
                if size in found:
                    share, gains = (
                        len(found[size]) / len(columns),
                        judges(found[size]) - judges(columns),
                    )
                    lines.append((name, seed, method, size, share, gains.mean(), found["seconds"]))
    return lines


def summary(lines: pd.DataFrame, beside: str) -> pd.DataFrame:
    """The chosen subset against all columns, and those of given sizes against the forest's.

    Each ± is the standard error, over the tables, of the difference from the method `beside`.
    """

    def paired_error(values: pd.DataFrame) -> pd.Series:
        return values.sub(values[beside], axis=0).groupby("table").mean().sem()

    wide = lines.set_index(["table", "split", "size", "method"])["points"].unstack()
    chosen, given = wide.xs("chosen", level="size").clip(-10, 10), wide.drop("chosen", level="size")
    given = given.sub(given["forest"], axis=0).clip(-10, 10)
    own = lines[lines["size"] == "chosen"].groupby("method")
    figures = {
        "chosen": chosen.mean(),
        "±": paired_error(chosen),
        "columns": own.share.mean(),
        "loses 3": (chosen < -3).sum() / chosen.count(),
        "given sizes": given.mean(),
        "± ": paired_error(given),
        **{size: given.xs(str(size), level="size").mean() for size in SIZES},
        "CPU s": own.seconds.mean(),
    }
    return pd.DataFrame(figures).loc[lines.method.unique()].drop("forest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("methods", nargs="*", default=["jaxga", "plain", "lightgbm"])
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2, 3])
    parser.add_argument("--tables", type=Path, default=Path(__file__).with_suffix(".csv"))
    parser.add_argument("--out", type=Path, default=Path("build/arena"))
    given = parser.parse_args()
    methods = list(VARIANTS) if given.methods == ["ablation"] else given.methods
    given.out.mkdir(parents=True, exist_ok=True)
    rows = pd.read_csv(given.tables, keep_default_na=False).iloc[:, :4].itertuples(False, None)
    work = partial(measure, out=given.out, methods=["forest", *methods], splits=given.splits)
    lines = [line for own in on_own_cores(work, list(rows)) for line in own]
    frame = pd.DataFrame(
        lines, columns=["table", "split", "method", "size", "share", "points", "seconds"]
    )
    frame.to_csv(given.out / "lines.csv", index=False)
    print(summary(frame, methods[0]).to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
