"""Chunks and resident folds: a result depends on its own job alone, and little compiles."""

from contextlib import closing
from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from jaxga import CorrelationSelector, GeneticSelector, NetworkSettings, correlation
from jaxga.engine import readouts
from jaxga.engine.devices import find_devices
from jaxga.engine.engine import Engine
from jaxga.engine.family import Schedule
from jaxga.engine.jobs import Jobs, Method
from jaxga.engine.pool import read_batch
from jaxga.engine.programs import compile_program
from jaxga.engine.runner import ChunkRunner
from jaxga.models.network.family import networks_on
from jaxga.scoring.compiled import Score
from jaxga.subsets import subsets_of

QUICK = NetworkSettings(hidden=(6,), epochs=40)
OUTPUTS = readouts.TestOutputs()


@pytest.fixture(params=["this machine", "as a card"])
def devices(request, card):
    return card if request.param == "as a card" else find_devices(2)


@pytest.fixture
def work(planted, fold_of):
    """Folds that differ in rows and in a text column's levels, and jobs of several widths."""
    X, y = planted(rows=200, columns=13)
    frame = pd.DataFrame(X).add_prefix("x").assign(site=list("abc") * 50 + list("de") * 25)
    folds = [fold_of(frame, y), fold_of(frame[::-1], y[::-1]), fold_of(frame, y, train=170)]
    rng = np.random.default_rng(1)
    subsets = subsets_of(rng.choice(14, rng.integers(1, 14), replace=False) for _ in range(23))
    return folds, Jobs.of(subsets, np.arange(23) % 3, np.arange(23) % 4)


def test_a_result_depends_on_its_own_job_alone(devices, work, results_of):
    (folds, jobs), networks = work, networks_on(devices, QUICK)
    together = results_of(networks, OUTPUTS, folds, jobs, devices)
    assert len({values.tobytes() for values in together}) == len(jobs)
    backwards = jobs[np.arange(len(jobs))[::-1]]
    one_thread = replace(devices, threads=1)
    np.testing.assert_equal(
        results_of(networks, OUTPUTS, folds, backwards, one_thread)[::-1], together
    )
    for index, expected in enumerate(together):
        alone = Jobs.of(jobs.subsets[[index]], 0, jobs.seed[index])
        found = results_of(networks, OUTPUTS, [folds[jobs.fold[index]]], alone, devices)
        np.testing.assert_array_equal(found[0], expected)


def test_folds_that_do_not_fit_the_device_give_the_same_bits(
    devices, work, results_of, monkeypatch
):
    (folds, jobs), networks = work, networks_on(devices, QUICK)
    resident = results_of(networks, OUTPUTS, folds, jobs, devices)
    monkeypatch.setattr("jaxga.engine.pool.POOL_CELLS", 1 << 13)
    small = replace(devices, tuning=replace(devices.tuning, pool_cells=1 << 13))
    np.testing.assert_equal(results_of(networks, OUTPUTS, folds, jobs, small), resident)


@pytest.mark.parametrize(
    ("rows", "columns", "copies"), [(200_000, 20, 1), (100, 20_000, 1), (2000, 50, 40)]
)
def test_what_is_sent_to_the_device_is_bounded(rows, columns, copies, card, fold_of, monkeypatch):
    """Each table is over the budget. No array that is sent holds all of it."""
    X, sent = np.random.default_rng(0).normal(size=(rows, columns)), []
    folds = [fold_of(X, X[:, 0] > 0, train=rows // 2 + copy) for copy in range(copies)]
    devices = replace(card, tuning=replace(card.tuning, pool_cells=1 << 20))
    monkeypatch.setattr("jaxga.engine.pool.POOL_CELLS", 1 << 20)
    monkeypatch.setattr(
        jax, "device_put", lambda a, d, put=jax.device_put: sent.append(a.nbytes) or put(a, d)
    )
    jobs = Jobs.of(subsets_of([[0, 1, 7]]), np.arange(2 * copies) // 2, np.arange(2 * copies))
    with closing(Engine(devices)) as engine:
        networks = networks_on(devices, NetworkSettings(hidden=(8,), steps=60))
        runner = ChunkRunner(engine, networks, Score("accuracy", 2), folds, 64)
        runner.prepare(jobs)
        assert min(done.values.min() for done in runner.run(jobs)) > 0.8
    assert max(sent) <= max(1 << 22, 2 * 4 * (8 + 3) * rows)


def test_a_table_is_sent_once_and_a_width_compiles_once(devices, planted, fold_of, monkeypatch):
    fold, sent = fold_of(*planted(rows=120, columns=14)), []
    monkeypatch.setattr(
        jax, "device_put", lambda a, d, put=jax.device_put: sent.append(a.nbytes) or put(a, d)
    )
    before, one = compile_program.cache_info().misses, replace(devices, members=devices.members[:1])
    with closing(Engine(one)) as engine:
        networks = networks_on(one, replace(QUICK, hidden=(3,), engine="xla"))
        runner = ChunkRunner(engine, networks, OUTPUTS, [fold], 8)
        for count in (1, 2, 7, 14, 5):
            jobs = Jobs.of(subsets_of(range(size + 1) for size in range(count)), 0, 0)
            runner.prepare(jobs)
            assert sum(len(done.positions) for done in runner.run(jobs)) == count
    assert compile_program.cache_info().misses - before == 2
    assert sum(size >= fold.view.x.nbytes for size in sent) == 1


def test_nothing_compiles_for_a_new_table(planted):
    def use(rows, columns, classes):
        X, y = planted(rows=rows, columns=columns)
        selector = GeneticSelector(refit=True, min_features=9, max_features=9)
        selector.fit(X, y if classes else X[:, 0] * X[:, 1]).predict(X[: rows // 2])
        CorrelationSelector(redundant=0.9).fit(X, y)
        correlation(X)

    use(130, 12, classes=True)
    use(140, 12, classes=False)
    compiled = []

    def listen(event, seconds, **more):
        compiled.extend([more] * ("backend_compile" in event))

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        use(900, 11, classes=True)
        assert compiled == []
        jax.jit(lambda x: x + 1)(0.0)
        assert len(compiled) == 1
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


@dataclass(frozen=True)
class RidgeLearner:
    rows: int
    width, size, outputs, memory, method = 8, 8, 1, 0, Method("xla", "float32")

    def train(self, pool, chunk, schedule):
        def solve(job):
            x, target, weights = read_batch(pool, job, 0)
            weighted = x * weights[None]
            return jnp.linalg.solve(weighted @ x.T + 9 * jnp.eye(8), weighted @ target)

        with jax.default_matmul_precision("float32"):
            return jax.vmap(solve)(chunk)

    def predict(self, slopes, x):
        return (slopes[:, None] * x).sum(axis=0, keepdims=True)


class Ridges:
    identity, versions, balanced, in_place = "ridge", (), False, False

    def schedule(self, fold):
        return Schedule(batches=1, steps=1, outputs=1, rate=0)

    def learners(self, fold, inputs):
        return [RidgeLearner(fold.capacity)]


def test_a_second_family_needs_nothing_of_the_network(devices, planted, fold_of, results_of):
    X, _ = planted()
    y, subsets = 40 + 7 * (X[:, 0] + X[:, 3] - X[:, 4] ** 2), [[0], [0, 3], [1, 2, 4]]
    x = (X - X[:90].mean(0)) / X[:90].std(0)
    expected = [
        r2_score(y[90:], Ridge(9).fit(x[:90, s], y[:90]).predict(x[90:, s])) for s in subsets
    ]
    found = results_of(
        Ridges(), Score("r2", 1), [fold_of(X, y)], Jobs.of(subsets_of(subsets), 0, 0), devices
    )
    np.testing.assert_allclose(np.ravel(found), expected, atol=1e-5)
