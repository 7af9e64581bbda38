import os
import pickle
import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import settings

# Shapes that only match by broadcasting across ranks are a mistake here.
jax.config.update("jax_numpy_rank_promotion", "raise")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """The command keeps compiled programs, which must not land in the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def planted():
    """A maker of tables whose label follows x0 + x1, and nothing else."""

    def make(rows=150, columns=5, seed=0, noise=0.2):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, columns))
        return X, (X[:, :2].sum(axis=1) + noise * rng.normal(size=rows) > 0).astype(int)

    return make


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
