"""Run Python in a process of its own, and measure it."""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import joblib

MEGABYTES_IN_MAXRSS = 1e-6 if sys.platform == "darwin" else 1024e-6


class Run(NamedTuple):
    output: bytes
    seconds: float
    megabytes: float
    status: int


# A child's peak memory counts that of the process it was forked from, so a small one starts it.
LAUNCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_maxrss} {status}")
"""


def python(*arguments: object, **environment: str) -> Run:
    line = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    printed = subprocess.check_output(line, env=os.environ | environment)
    output, _, figures = printed.rstrip().rpartition(b"\n")
    seconds, memory, status = map(float, figures.split())
    return Run(output, seconds, memory * MEGABYTES_IN_MAXRSS, int(status))


def jaxga_command(*arguments: object, **environment: str) -> Run:
    return python("-m", "jaxga", *arguments, **environment)


def on_own_cores(work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
    """Each task's result, from a process on each core."""
    context, count = multiprocessing.get_context("spawn"), joblib.cpu_count()
    cores = context.Queue()
    for core in range(count):
        cores.put(core)
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with context.Pool(count, pin, (cores,)) as pool:
        return pool.map(work, tasks, 1)


def pin(cores: "multiprocessing.Queue[int]") -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[cores.get()]})
