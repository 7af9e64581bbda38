"""Time the host's part of a run, with a stand-in for a device that costs nothing.

    python benchmarks/host.py [TABLE ...] [--permutations N] [--scouts]

Each run is made twice. The first trains for real, in an H100's chunks, and keeps what every chunk
returned. The second is timed, and is handed those answers, so its searches take their real course.
Reading the table and importing are left out.
"""

import argparse
import gc
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from stand_in import Trainer, card

from jaxga import subset_scorer, synthetic_table
from jaxga.core import setup
from jaxga.core.evolve import evolve
from jaxga.engine.programs import Shape
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.paper.protocol import preset_named
from jaxga.ranking.magnitude import Magnitudes
from jaxga.tables.convert import to_dataset
from jaxga.tables.dataset import Dataset
from jaxga.tables.read import Table, read_table
from jaxga.tables.roles import assign_roles

REPEATS = 3


def run_seconds(
    dataset: Dataset, options: SearchOptions, assessment: AssessmentOptions, repeats: int
) -> tuple[float, Trainer]:
    """The host's seconds for `evolve`, and what it asked of the card."""

    def run() -> float:
        began = time.perf_counter()
        with setup.open_run(dataset, options, preset_named(options.preset)) as opened:
            evolve(opened, dataset, options, assessment)
        return time.perf_counter() - began

    with card("H100", trainer := Trainer()):
        run()
        return float(np.median([run() for _ in range(repeats)])), trainer


@cache
def random_answer(shape: Shape) -> Any:
    rng, learner = np.random.default_rng(0), shape.learner
    if shape.reduction:
        width = learner.width if isinstance(shape.reduction, Magnitudes) else 1
        return rng.random((shape.chunk, width), np.float32)
    return [rng.random(room, np.float32) for room in shape.results]


def scouting_seconds(rows: int, columns: int) -> float:
    """A whole run with every pair covered. A processor would take hours to train the scouts, so
    the stand-in gives random numbers."""
    dataset = to_dataset(np.random.default_rng(0).normal(size=(rows, columns)), np.arange(rows) % 2)
    options, began = SearchOptions(pair_coverage=0.99), time.perf_counter()
    with (
        card("H100", lambda shape, *_: random_answer(shape)),
        setup.open_run(dataset, options, preset_named(None)) as opened,
    ):
        evolve(opened, dataset, options, AssessmentOptions())
    return time.perf_counter() - began


def job_microseconds(masks_in_a_call: int, on_disk: bool) -> tuple[float, float]:
    """Through `subset_scorer` on 60 columns: for a new job, and for a stored one."""
    rng = np.random.default_rng(0)
    X, masks = rng.normal(size=(620, 60)), rng.random((100_000, 60)) < 0.15
    masks[:, 0] = True
    seconds = []
    with (
        card("H100", lambda shape, *_: random_answer(shape)),
        tempfile.TemporaryDirectory() as folder,
    ):
        path = Path(folder, "scores") if on_disk else None
        with subset_scorer(X, X[:, 0] > 0, checkpoint=path) as score:
            for _ in ("new", "stored"):
                began = time.perf_counter()
                for start in range(0, len(masks), masks_in_a_call):
                    score(masks[start : start + masks_in_a_call])
                seconds.append(time.perf_counter() - began)
            began = time.perf_counter()
        seconds[0] += time.perf_counter() - began  # the last write
    return 1e6 * seconds[0] / (3 * len(masks)), 1e6 * seconds[1] / (3 * len(masks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help="files to run `evolve` on, at its defaults")
    parser.add_argument("--permutations", type=int, help="time this test on the tables instead")
    parser.add_argument("--scouts", action="store_true", help="time 20,000 columns instead")
    asked = parser.parse_args()
    gc.set_threshold(200_000)  # as the command does
    print("| what | host time |\n|---|---|")
    if asked.scouts:
        return print(f"| every pair of 2,400 x 20,000 | {scouting_seconds(2400, 20_000):.1f} s |")
    runs = {Path(path).name: (read_table(path), SearchOptions()) for path in asked.tables}
    assessment, repeats = AssessmentOptions(outer_folds=0, permutations=asked.permutations), 1
    if not asked.permutations:
        assessment, repeats = AssessmentOptions(), REPEATS
        runs["the main job"] = (
            Table(synthetic_table(), ()),
            SearchOptions(population=100, generations=1000),
        )
    for name, (table, options) in runs.items():
        seconds, trainer = run_seconds(
            assign_roles(table, groups="none" if asked.permutations else None).dataset,
            options,
            assessment,
            repeats,
        )
        work = f"{trainer.calls:,} calls and {trainer.compilations} XLA compilations"
        print(f"| {name} | {seconds:.2f} s, for {work} |", flush=True)
    if asked.permutations:
        return None
    for count, on_disk in ((10_000, False), (10_000, True), (1000, False), (100, False)):
        new, stored = np.median([job_microseconds(count, on_disk) for _ in range(3)], axis=0)
        what = f"{count:,} masks a call" + ", with a checkpoint" * on_disk
        print(f"| {what} | {new:.1f} µs a new job, {stored:.1f} µs a stored one |", flush=True)


if __name__ == "__main__":
    main()
