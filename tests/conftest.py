import os
import pickle
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import jax
import numpy as np
import pytest
from hypothesis import settings

from jaxga.core.setup import open_run
from jaxga.engine.devices import TUNING, Devices, find_devices
from jaxga.engine.engine import Engine
from jaxga.engine.runner import ChunkRunner
from jaxga.paper.protocol import preset_named
from jaxga.resampling.resampler import Resampler
from jaxga.resampling.splits import Split
from jaxga.tables.convert import to_dataset

# Workers share one card, so none may reserve most of it. JAX reads this at its first computation.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Shapes that only match by broadcasting across ranks are a mistake here.
jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Compiled programs must not land in the user's own cache. All workers share this one."""
    home = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        shared = home.parent if "PYTEST_XDIST_WORKER" in os.environ else home
        patch.setenv("XDG_CACHE_HOME", str(shared / "cache"))
        yield


@pytest.fixture
def rank_promotion():
    """As users have it, which flax's own layers need. The engine compiles on other threads."""
    jax.config.update("jax_numpy_rank_promotion", "allow")
    yield
    jax.config.update("jax_numpy_rank_promotion", "raise")


@pytest.fixture
def planted():
    """A maker of tables whose label follows x0 + x1, and nothing else."""

    def make(rows=150, columns=5, seed=0, noise=0.2):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, columns))
        return X, (X[:, :2].sum(axis=1) + noise * rng.normal(size=rows) > 0).astype(int)

    return make


@pytest.fixture
def fold_of():
    """A maker of folds that train on the first rows of a table, and test on the rest."""

    def make(X, y, train=90, scale=True, **more):
        split = Split(*np.split(np.arange(len(y)), [train]))
        return Resampler(scale=scale).folds(to_dataset(X, y, **more), [split])[0]

    return make


@pytest.fixture
def card():
    """This machine's first device, driven as a GPU would be, but in small chunks."""
    tuning = replace(TUNING["gpu"], smallest_chunk=8, largest_chunk=8)
    return Devices(tuple(jax.local_devices()[:1]), 2, tuning)


@pytest.fixture
def results_of():
    """Runs jobs on an engine of their own. Returns what each gave back, in their order."""

    def run(family, readout, folds, jobs, devices=None, expected=8):
        with closing(Engine(devices or find_devices())) as engine:
            runner = ChunkRunner(engine, family, readout, folds, expected)
            runner.prepare(jobs)
            found = {p: v for done in runner.run(jobs) for p, v in zip(*done, strict=True)}
        return [found[position] for position in range(len(jobs))]

    return run


@pytest.fixture
def perform():
    """Calls a procedure of the core, such as `evolve`, inside a run of its own."""

    def call(procedure, dataset, options, *more):
        with open_run(dataset, options, preset_named(options.preset)) as run:
            return procedure(run, dataset, options, *more)

    return call


@pytest.fixture
def command():
    """The real command in a process of its own; `wait=False` leaves it running."""

    def run(*arguments, wait=True, **more):
        line = [sys.executable, "-m", "jaxga", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        more["env"] = os.environ | more.get("env", {})
        if wait:
            return subprocess.run(line, timeout=300, **pipes, **more)
        return subprocess.Popen(line, **pipes, **more)

    return run


@pytest.fixture(scope="module")
def from_own_process(request):
    """Run the test's file as a script on the CPU, with more variables, and load what it prints."""

    def run(**variables):
        environment = os.environ | {"JAX_PLATFORMS": "cpu"} | variables
        return pickle.loads(
            subprocess.check_output([sys.executable, request.path], env=environment)
        )

    return run
