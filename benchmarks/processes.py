"""Run Python in a process of its own, and measure it."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

MEGABYTES_IN_MAXRSS = 1e-6 if sys.platform == "darwin" else 1024e-6


class Run(NamedTuple):
    output: bytes
    seconds: float
    megabytes: float
    status: int


def python(*arguments: object, **environment: str) -> Run:
    line = [sys.executable, *map(str, arguments)]
    began = time.perf_counter()
    with subprocess.Popen(line, env=os.environ | environment, stdout=subprocess.PIPE) as process:
        output, _, status, usage = process.stdout.read(), *os.wait4(process.pid, 0)
    return Run(output, time.perf_counter() - began, usage.ru_maxrss * MEGABYTES_IN_MAXRSS, status)


def jaxga_command(*arguments: object, **environment: str) -> Run:
    return python("-m", "jaxga", *arguments, **environment)
