"""Time every feature through the command line and through Python, and say where the time goes.

    python benchmarks/features.py [--only WORD ...]

Every run is a new process. Its cache of compiled programs is what two runs on other tables left.
"x10" rows have ten times the usual rows, columns, population or generations of the first row.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from processes import Run, jaxga_command, python
from sklearn.datasets import make_classification

PHASES = ("reading", "compiling", "training", "search")


class Table(NamedTuple):
    rows: int
    columns: int
    classes: int = 2
    text: int = 0

    def __str__(self) -> str:
        extras = f", {self.classes} classes" * (self.classes > 2) + ", text" * bool(self.text)
        return f"{self.rows:,} × {self.columns:,}{extras}"

    def save(self, folder: Path) -> Path:
        path = folder / f"{'-'.join(map(str, self))}.csv"
        if not path.exists():
            import pyarrow as pa
            from pyarrow.csv import write_csv

            X, y = make_classification(
                self.rows,
                self.columns,
                n_informative=min(7, self.columns - 2),
                n_redundant=0,
                n_classes=self.classes,
                random_state=3,
            )
            frame = pd.DataFrame(X.round(4)).add_prefix("f")
            for name in frame.columns[: self.text]:
                frame[name] = pd.qcut(frame[name], 5, labels=list("vwxyz")).astype(str)
            write_csv(pa.table(frame.assign(label=y)), path)
        return path


USUAL, ONCE = Table(500, 30), "evolve --outer-folds 0"
GA = f"{ONCE} --pop 48 --gens 20"
FIT = "GeneticSelector(population={}, generations={}).fit(X, y).result_"
ASSESS = "assess(GeneticSelector({}), X, y{}).result"
CASES: list[tuple[str, Table, str, str | None]] = [
    ("search", USUAL, GA, FIT.format(48, 20)),
    ("x10 rows", Table(5000, 30), GA, None),
    ("x10 columns", Table(500, 300), GA, None),
    ("x10 population", USUAL, GA.replace("48", "480"), None),
    ("x10 generations", USUAL, GA.replace("20", "200"), None),
    ("evolve", Table(100, 5), "evolve", ASSESS.format("", "")),
    ("evolve", USUAL, "evolve", ASSESS.format("", "")),
    ("evolve", Table(1500, 24, text=12), "evolve", ASSESS.format("", "")),
    (
        "evolve",
        Table(3000, 20, classes=20),
        "evolve --holdout 0.2",
        ASSESS.format("", ", holdout=0.2"),
    ),
    ("evolve", Table(400_000, 50), "evolve", ASSESS.format("", "")),
    (
        "hidden 64,32",
        USUAL,
        f"{ONCE} --hidden 64,32",
        "GeneticSelector(hidden=(64, 32)).fit(X, y).result_",
    ),
    ("svm", USUAL, f"{ONCE} --model svm", "GeneticSelector('svm').fit(X, y).result_"),
    (
        "permutations",
        Table(200, 6),
        "evolve --permutations 49",
        ASSESS.format("", ", permutations=49"),
    ),
    ("linear", USUAL, f"{ONCE} --model linear", "GeneticSelector('linear').fit(X, y).result_"),
    ("judge", USUAL, "evolve --judge boosting", ASSESS.format("", ", judge='boosting'")),
    (
        "costs",
        USUAL,
        "evolve --costs {costs} --budget 60",
        ASSESS.format("costs=range(30), budget=60", ""),
    ),
    (
        "stability",
        USUAL,
        "evolve --holdout 0.2 --stability 5",
        ASSESS.format("", ", holdout=0.2, stability=5"),
    ),
    ("report", USUAL, "evolve --out {out}", None),
    ("resume", USUAL, "evolve --out {out}", None),
    ("predict", Table(1_000_000, 30), "predict {out}", None),
    ("correlation", Table(100_000, 500), "rank", "CorrelationSelector().fit(X, y).result_"),
    (
        "correlation",
        Table(100, 20_000),
        "rank --redundant 0.9",
        "CorrelationSelector(redundant=0.9).fit(X, y).result_",
    ),
    (
        "magnitude",
        Table(5000, 300),
        "rank --method magnitude",
        "MagnitudeSelector().fit(X, y).result_",
    ),
    ("scout", Table(1000, 2000), "rank --method scout", None),
]
SCRIPT = """
import json, sys, time, pandas
from jaxga import *
began = time.perf_counter()
X = pandas.read_csv(sys.argv[1]); y = X.pop("label")
read = time.perf_counter() - began
print(json.dumps({{"seconds": {}.provenance.seconds | {{"reading": read}}}}))
"""
PREDICT = "import sys, pandas, jaxga; jaxga.load(sys.argv[2]).predict(pandas.read_csv(sys.argv[1]))"
PANDAS = "import sys, pandas; X = pandas.read_csv(sys.argv[1]); X.corrwith(X.pop('label'))"


def split(run: Run) -> dict[str, float]:
    assert run.status == 0
    seconds = json.loads(run.output)["seconds"]
    known = {phase: seconds.get(phase, 0.0) for phase in PHASES}
    known["search"] += sum(seconds.get(p, 0.0) for p in ("preparing", "eliminating", "ranking"))
    return {"total": run.seconds, "start-up, writing": run.seconds - sum(known.values())} | known


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--only", nargs="+", default=[""], help="words in the cases' names or tables"
    )
    wanted, rows = parser.parse_args().only, []
    with tempfile.TemporaryDirectory() as scratch:
        costs = Path(scratch, "costs.csv")
        costs.write_text("column,cost\n" + "".join(f"f{n},{n}\n" for n in range(USUAL.columns)))
        for earlier in (Table(300, 12), Table(700, 70)):
            jaxga_command("evolve", earlier.save(Path(scratch)), XDG_CACHE_HOME=f"{scratch}/cache")

        def cache() -> dict[str, str]:
            copy = shutil.copytree(Path(scratch, "cache"), Path(tempfile.mkdtemp(dir=scratch), "c"))
            return {"XDG_CACHE_HOME": str(copy)}

        for name, table, line, expression in CASES:
            if not any(word in f"{name} {table}" for word in wanted):
                continue
            path = table.save(Path(scratch))
            words = line.format(out=(out := Path(scratch, "out")), costs=costs).split()
            if name == "predict":
                run = jaxga_command(*words, path, **cache())
                assert run.output.count(b"\n") >= table.rows
                rows.append(
                    {
                        "what": name,
                        "table": str(table),
                        "total": run.seconds,
                        "MB": round(run.megabytes),
                    }
                )
                rows[-1]["from Python"] = python("-c", PREDICT, path, out).seconds
                continue
            run = jaxga_command(*words, path, "--json", **cache())
            row = {"what": name, "table": str(table), **split(run), "MB": round(run.megabytes)}
            row["training share"] = row["training"] / sum(row[phase] for phase in PHASES)
            if expression:
                row["from Python"] = split(
                    python("-c", SCRIPT.format(expression), path, **cache())
                )["total"]
            if name == "correlation":
                row["pandas"] = python("-c", PANDAS, path).seconds
            rows.append(row)
            print(row, file=sys.stderr, flush=True)
    for name, words in (("--help", ["--help"]), ("option error", ["evolve", "--pop", "1"])):
        rows.append({"what": name, "total": min(jaxga_command(*words).seconds for _ in range(5))})
    print(pd.DataFrame(rows).round(2).astype(object).fillna("").to_markdown(index=False))


if __name__ == "__main__":
    main()
