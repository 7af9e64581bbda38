"""Check and time jaxga's trainer beside its peers, on whatever device JAX finds.

    python benchmarks/trainer.py [--quick | --brief | --full] [--sections paper shapes] [TABLE ...]

Prints Markdown tables, and writes trainer.json and trainer.png. The exit status is 1 if a side
fails, or trains to other weights than the rest. Each section has a process of its own, so that
its memory and its compilations are its own.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from processes import jaxga_command
from results import Effort, Row, add_ratios, markdown, plot

SECTIONS = {
    "rate": "The device's float32 matrix-product rate",
    "paper": "The paper's job (10-18-16-8-2, 434 rows), by number of networks",
    "shapes": "Other shapes",
    "headline": "From masks to scores",
    "commands": "Whole commands, with an empty and with a filled compilation cache",
}
BRIEF = ("headline", "commands", "paper")
LIBRARIES = ("jaxga-select", "jax", "jaxlib", "numpy", "torch", "triton", "cuda-bindings")
PAPER_EPOCHS = 10_000


def commands(effort: Effort, tables: Sequence[str]) -> Iterator[Row]:
    search = "--pop 8 --gens 2 --outer-folds 0" if effort.quick else "--pop 100 --gens 1000"
    fewer = f" --epochs {effort.paper_epochs}" * (effort.paper_epochs != PAPER_EPOCHS)
    with tempfile.TemporaryDirectory() as folder:
        lines = [search.split(), f"{search} --preset paper{fewer}".split()][effort.quick :]
        if not effort.quick:
            lines += [[table] for table in tables or generated_tables(Path(folder))]
        for index, words in enumerate(lines):
            cache = Path(folder, str(index))
            cold, warm = (_command(words, cache) for _ in range(2))
            same = cold.pop("result") == warm.pop("result")
            yield cold | {"side": "cold"}
            yield warm | {"side": "warm", "agrees": warm["agrees"] and same}
            if len(words) == 1 and not cold["note"].startswith("CPU"):
                yield _command(words, cache / "cpu", JAX_PLATFORMS="cpu") | {"side": "cold, CPU"}


def generated_tables(folder: Path) -> Iterator[str]:
    """Of the sizes of sonar and of madelon."""
    import pandas as pd
    from sklearn.datasets import make_classification

    for rows, columns, informative in ((208, 60, 12), (2600, 500, 5)):
        X, y = make_classification(
            rows,
            columns,
            n_informative=informative,
            n_redundant=15,
            n_clusters_per_class=8,
            random_state=0,
        )
        path = folder / f"{rows}x{columns}.csv"
        pd.DataFrame(X.round(3)).add_prefix("x").assign(label=y).to_csv(path, index=False)
        yield str(path)


def _command(words: list[str], cache: Path, **environment: str) -> Row:
    cache.mkdir(exist_ok=True)
    environment |= {
        "XDG_CACHE_HOME": str(cache),
        "TRITON_CACHE_DIR": str(cache / "triton"),
    }
    output, seconds, megabytes, status = jaxga_command("evolve", "--json", *words, **environment)
    result = {} if status else json.loads(output)
    return {
        "case": f"`jaxga evolve {' '.join(Path(word).name for word in words)}`",
        "seconds": seconds,
        "peak_mb": megabytes,
        "agrees": not status,
        "result": (result.get("selected"), result.get("search_score")),
        "note": "failed" if status else "{device}; {engine}, {precision}".format(**result),
    }


def run_section(name: str, effort: Effort, tables: Sequence[str] = ()) -> list[Row]:
    print(f"{name} ...", file=sys.stderr)
    if name == "commands":
        return list(commands(effort, tables))
    # JAX and PyTorch share the card.
    environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
    if name == "rate":
        # These pin OpenBLAS to an older kernel, which would understate the machine.
        for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            environment.pop(variable, None)
    command = [sys.executable, __file__, "--child", json.dumps([name, *effort])]
    child = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    rows = [json.loads(line) for line in child.stdout.splitlines() if line.startswith('{"')]
    if child.returncode:
        rows.append({"agrees": False, "note": f"failed with status {child.returncode}"})
    return rows


def run_child(name: str, *effort: Any) -> None:
    import sections

    for row in getattr(sections, name)(Effort(*effort)):
        print(json.dumps(row), flush=True)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--quick", action="store_true", help="a smoke run; its times mean nothing")
    size.add_argument(
        "--brief", action="store_true", help="the main figures, sized for five minutes on a GPU"
    )
    size.add_argument(
        "--full",
        action="store_true",
        help="on a CPU too, give the headline job and the paper's command all 10,000 epochs",
    )
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, help="default: all")
    parser.add_argument("tables", nargs="*", help="for whole commands; default: two generated ones")
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"))
    parser.add_argument("--child", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    arguments = parse()
    if arguments.child:
        run_child(*json.loads(arguments.child))
        return 0
    (machine,) = run_section("machine", Effort(True, 0))
    if "platform" not in machine:
        return 1
    on_cpu = machine["platform"] == "cpu"
    epochs = 10 if arguments.quick else 500 if on_cpu and not arguments.full else PAPER_EPOCHS
    effort = Effort(arguments.quick, epochs, arguments.brief)
    names = arguments.sections or (BRIEF if arguments.brief else SECTIONS)
    installed = {found.name: found.version for found in metadata.distributions()}
    machine |= {"processor": platform.machine(), "python": platform.python_version()}
    machine |= {name: installed[name] for name in LIBRARIES if name in installed}
    arguments.out.mkdir(parents=True, exist_ok=True)
    sections: dict[str, list[Row]] = {}
    for name in names:
        sections[name] = run_section(name, effort, arguments.tables)
        add_ratios(sections)
        document = {"machine": machine, **effort._asdict(), "sections": sections}
        (arguments.out / "trainer.json").write_text(json.dumps(document, indent=1))
    plot(sections, machine["device"], arguments.out / "trainer.png")
    print("; ".join(f"{key} {value}" for key, value in machine.items()))
    for name, rows in sections.items():
        print(f"\n### {SECTIONS[name]}\n\n{markdown(rows)}")
    return int(any(row.get("agrees") is False for rows in sections.values() for row in rows))


if __name__ == "__main__":
    sys.exit(main())
