"""Time default runs on a CPU: what does not shrink with more cores, and another checkout's time.

    python benchmarks/scaling.py [--against CHECKOUT] [TABLE ...]

The part that does not shrink is measured twice, with a filled cache and start-up aside: as the
share of the run in which no chunk trains, and by Amdahl's law from one core and from all.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from processes import Run, jaxga_command

MAIN_JOB = ("--pop", "100", "--gens", "1000")
START_UP = ("starting", "reading")


def evolve(words: tuple[str, ...], cache: str, checkout: str | None = None) -> Run:
    source = {"PYTHONPATH": str(Path(checkout, "src"))} if checkout else {}
    environment = {"JAX_PLATFORMS": "cpu", "XDG_CACHE_HOME": cache, **source}
    return jaxga_command("evolve", "--json", *words, **environment)


def working_seconds(run: Run) -> tuple[float, float]:
    """Of the whole run but its start-up, and of training."""
    seconds = json.loads(run.output)["seconds"]
    return sum(s for phase, s in seconds.items() if phase not in START_UP), seconds["training"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*")
    parser.add_argument("--against", help="a checkout of another commit")
    arguments, cores = parser.parse_args(), os.sched_getaffinity(0)
    print("| run | what | result |\n|---|---|---|")
    for words in [MAIN_JOB, *((table,) for table in arguments.tables)]:
        name = " ".join(Path(word).name for word in words)
        with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
            for cache in ("empty", "filled"):
                run = evolve(words, ours)
                line = f"{run.seconds:.1f} s, {run.megabytes:.0f} MB"
                if arguments.against:
                    other = evolve(words, theirs, arguments.against)
                    line += f" against {other.seconds:.1f} s, {other.megabytes:.0f} MB"
                    line += f": {other.seconds / run.seconds:.2f}×"
                print(f"| {name} | {cache} cache | {line} |", flush=True)
            os.sched_setaffinity(0, {min(cores)})
            alone = working_seconds(evolve(words, ours))[0]
            os.sched_setaffinity(0, cores)
        whole, training = working_seconds(run)
        serial = (len(cores) * whole - alone) / max(len(cores) - 1, 1)
        line = f"{1 - training / whole:.0%} outside training; {serial / whole:.0%} by Amdahl's law"
        print(f"| {name} | does not shrink | {line} |", flush=True)


if __name__ == "__main__":
    main()
