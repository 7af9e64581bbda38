"""Time the host's part of a run, with a stand-in for a device that costs nothing.

    python benchmarks/host.py [TABLE ...] [--permutations N] [--scouts]

Each run is made twice. The first trains for real, in chunks of the size that the GPU kernel takes,
and keeps what every chunk returned. The second is timed, and is handed those answers, so its
searches take their real course. Reading the table and importing are left out.
"""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from jaxga import subset_scorer, synthetic_table
from jaxga.core import setup
from jaxga.core.evolve import evolve
from jaxga.engine import devices, programs
from jaxga.engine.engine import Engine
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.paper.protocol import preset_named
from jaxga.tables.convert import to_dataset
from jaxga.tables.dataset import Dataset
from jaxga.tables.read import Table, read_table
from jaxga.tables.roles import assign_roles

REPEATS = 3


@contextmanager
def stand_in(
    answer: Callable[[programs.Shape, Any, Any, np.ndarray], np.ndarray],
) -> Iterator[None]:
    """One accelerator with the kernel's chunks, whose every program is `answer`."""
    card = replace(devices.find_devices(), threads=2, tuning=devices.TUNING["gpu"])
    with (
        patch.object(setup, "find_devices", lambda count: card),
        patch.object(devices.Devices, "chunk", lambda *_: devices.LAUNCHED_CHUNK),
        patch.object(Engine, "compile", lambda _, *where: lambda *work: answer(*where, *work)),
    ):
        yield


def run_seconds(
    dataset: Dataset, options: SearchOptions, assessment: AssessmentOptions, repeats: int
) -> tuple[float, int]:
    """The host's seconds for `evolve`, and how many chunks it sent."""
    kept: dict[tuple, np.ndarray] = {}

    def answer(shape: programs.Shape, device: Any, pool: Any, jobs: np.ndarray) -> np.ndarray:
        key = shape, jobs[: np.count_nonzero(jobs[:, 0] >= 0)].tobytes()
        if key not in kept:
            quick = replace(shape.learner, spell_out=not shape.learner.brief, unroll=1)
            program = programs.compile_program(
                shape._replace(learner=quick), device, devices.TUNING["cpu"], 0, False
            )
            kept[key] = np.asarray(program(pool, jobs))
        return kept[key]

    def run() -> float:
        began = time.perf_counter()
        with setup.open_run(dataset, options, preset_named(options.preset)) as opened:
            evolve(opened, dataset, options, assessment)
        return time.perf_counter() - began

    with stand_in(answer):
        run()
        return float(np.median([run() for _ in range(repeats)])), len(kept)


def scouting_seconds(columns: int) -> float:
    """A whole run on 1,200 rows with every pair covered. No card is at hand to say what scouts and
    networks would answer, so the stand-in gives random numbers."""
    rng, answers = np.random.default_rng(0), dict[programs.Shape, np.ndarray]()

    def answer(shape: programs.Shape, device: Any, pool: Any, jobs: np.ndarray) -> np.ndarray:
        if shape not in answers:
            kind = type(shape.readout).__name__
            width = {"Score": 1, "TestOutputs": 2 * shape.layout.test_rows}.get(
                kind, shape.learner.width
            )
            if kind == "WeightsAndOutputs":
                width += 1 + 2 * shape.layout.test_rows
            answers[shape] = rng.random((len(jobs), width), np.float32)
            if kind == "WeightsAndOutputs":
                answers[shape][:, 0] = shape.learner.width
        return answers[shape]

    dataset = to_dataset(rng.normal(size=(1200, columns)), np.arange(1200) % 2)
    options, began = SearchOptions(pair_coverage=0.99), time.perf_counter()
    with stand_in(answer), setup.open_run(dataset, options, preset_named(None)) as opened:
        evolve(opened, dataset, options, AssessmentOptions())
    return time.perf_counter() - began


def job_microseconds(masks_in_a_call: int, on_disk: bool) -> tuple[float, float]:
    """Through `subset_scorer` on 60 columns: for a new job, and for a stored one."""
    rng = np.random.default_rng(0)
    X, masks = rng.normal(size=(620, 60)), rng.random((100_000, 60)) < 0.15
    masks[:, 0] = True
    scores, seconds = rng.random((devices.LAUNCHED_CHUNK, 1), np.float32), []
    with stand_in(lambda *_: scores), tempfile.TemporaryDirectory() as folder:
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
        return print(f"| every pair of 20,000 columns | {scouting_seconds(20_000):.1f} s |")
    runs = {Path(path).name: (read_table(path), SearchOptions()) for path in asked.tables}
    assessment, repeats = AssessmentOptions(outer_folds=0, permutations=asked.permutations), 1
    if not asked.permutations:
        assessment, repeats = AssessmentOptions(), REPEATS
        runs["the main job"] = (
            Table(synthetic_table(), ()),
            SearchOptions(population=100, generations=1000),
        )
    for name, (table, options) in runs.items():
        seconds, chunks = run_seconds(
            assign_roles(table, groups="none" if asked.permutations else None).dataset,
            options,
            assessment,
            repeats,
        )
        print(f"| {name} | {seconds:.2f} s, for {chunks:,} chunks |", flush=True)
    if asked.permutations:
        return None
    for count, on_disk in ((10_000, False), (10_000, True), (1000, False), (100, False)):
        new, stored = np.median([job_microseconds(count, on_disk) for _ in range(3)], axis=0)
        what = f"{count:,} masks a call" + ", with a checkpoint" * on_disk
        print(f"| {what} | {new:.1f} µs a new job, {stored:.1f} µs a stored one |", flush=True)


if __name__ == "__main__":
    main()
