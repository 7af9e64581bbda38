"""Compiled programs on disk. Each run is a process of its own, with this file as its script."""

import os
import pickle
import sys

import jax
import numpy as np
import pytest

from jaxga import NetworkSettings, PopulationTrainer
from jaxga.engine import cache


def train(rows, columns):
    """The weights, how often XLA was asked for a program, and whether JAX's settings stayed."""
    compiled, settings = [], dict(jax.config.values)
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, seconds, **more: compiled.append("backend_compile" in event)
    )
    X = np.random.default_rng(0).normal(size=(rows, columns))
    trained = PopulationTrainer(NetworkSettings(hidden=(4,))).train(X, X[:, 0] > 0, test=range(20))
    return trained.outputs.tobytes(), sum(compiled), dict(jax.config.values) == settings


@pytest.fixture
def run(from_own_process, tmp_path):
    return lambda **more: from_own_process(**{"XDG_CACHE_HOME": str(tmp_path)} | more)


@pytest.mark.slow
def test_another_process_compiles_nothing_for_another_table(run, tmp_path):
    weights, compiled, settings_stayed = run()
    assert (compiled, settings_stayed) == (1, True)
    assert run() == (weights, 0, True)
    assert run(OTHER_TABLE="1")[1] == 0
    (program,) = tmp_path.glob("jaxga/programs/*")
    program.write_bytes(program.read_bytes()[:-9])
    assert run() == (weights, 1, True)
    assert run() == (weights, 0, True)
    assert run(JAX_ENABLE_COMPILATION_CACHE="false") == (weights, 1, True)
    assert run(XDG_CACHE_HOME=str(program)) == (weights, 1, True)  # No folder can be made there.


def test_a_program_that_solves_equations_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for function, stored in ((jax.numpy.linalg.inv, 0), (jax.numpy.exp, 1)):
        cache.cached_program(function, [np.eye(3)], {}, jax.devices("cpu")[0], function.__name__)
        assert len([*tmp_path.glob("jaxga/programs/*")]) == stored


def test_it_lives_beside_jaxs_own_cache(run, tmp_path):
    """A program from JAX's cache would be stored without its code, and fail when it is called."""
    own = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "own")}
    own["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    weights = run(**own)[0]
    (program,) = tmp_path.glob("own/jaxga-programs/*")
    program.unlink()
    assert [run(**own)[0] for _ in range(2)] == [weights] * 2
    assert not (tmp_path / "jaxga").exists()


def test_the_least_recently_used_programs_go(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    compiled = []

    def program(number):
        def add_one(x):
            compiled.append(number)
            return x + 1

        x = np.float32(number)
        return cache.cached_program(add_one, [x], {}, jax.devices()[0], number)(x)

    assert program(0) == 1
    (first,) = tmp_path.glob("jaxga/programs/*")
    monkeypatch.setattr(cache, "MOST_BYTES", 2.5 * first.stat().st_size)
    assert [program(number) for number in (1, 0, 2, 0, 1)] == [2, 1, 3, 1, 2]
    assert compiled == [0, 1, 2, 1]


if __name__ == "__main__":
    pickle.dump(train(*(1500, 7) if "OTHER_TABLE" in os.environ else (90, 5)), sys.stdout.buffer)
