"""A score does not depend on how the work is spread."""

import pickle
import sys
from contextlib import closing
from types import SimpleNamespace

import jax
import joblib
import numpy as np
import pytest
from joblib.parallel import LokyBackend
from sklearn.neighbors import KNeighborsClassifier

from jaxga import NetworkSettings, PopulationTrainer, subset_scorer
from jaxga.engine.devices import find_devices
from jaxga.engine.engine import Engine
from jaxga.errors import JaxgaError

X = np.random.default_rng(0).standard_normal((90, 5))
Y = X[:, 0] * X[:, 1] > 0
MASKS = (np.arange(1, 32)[:, None] >> np.arange(5)) % 2 == 1


def results_on(count):
    """Each subset's weights and outputs, as bytes."""
    trainer = PopulationTrainer(NetworkSettings(hidden=(6,)), count)
    trained = trainer.train(X, Y, masks=MASKS, test=range(30))
    return [
        k.tobytes() + o.tobytes() for k, o in zip(trained.kernels[0], trained.outputs, strict=True)
    ]


@pytest.fixture(scope="module")
def on_three_devices(from_own_process):
    """The number of CPU devices is fixed when JAX starts, so this needs another process."""
    return from_own_process(JAX_NUM_CPU_DEVICES="3")


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="compares CPU with CPU")
def test_several_cpu_devices_equal_one_bit_for_bit(on_three_devices):
    description, results = on_three_devices
    assert description == "3 x cpu"
    assert len(set(results)) == 31
    assert results == results_on(1)


def test_all_local_cores_or_accelerators_equal_one():
    assert results_on(None) == results_on(2) == results_on(1)


@pytest.mark.parametrize(("capability", "expected"), [("9.0", 90), ("12.0", 120), ("gfx942", 0)])
def test_two_jobs_on_a_machine_with_one_card_use_that_card(capability, expected, monkeypatch):
    only = SimpleNamespace(platform="gpu", device_kind="a card", compute_capability=capability)
    monkeypatch.setattr(jax, "local_devices", lambda: [only])
    assert (find_devices(2).describe(), find_devices(2).capability) == ("1 x a card", expected)


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("RESOURCE_EXHAUSTED", JaxgaError),
        ("CUDA_ERROR_OUT_OF_MEMORY", JaxgaError),
        ("INTERNAL", jax.errors.JaxRuntimeError),
    ],
)
def test_a_full_card_is_one_line_and_other_failures_are_not_hidden(status, expected):
    def call():
        raise jax.errors.JaxRuntimeError(f"{status}: while trying to allocate 1 GiB")

    with closing(Engine(find_devices())) as engine, pytest.raises(expected):
        list(engine.each([call]))


def test_the_svm_scores_alike_under_another_joblib_back_end():
    class Processes(LokyBackend):
        """Like a cluster's, its workers share no memory with the caller."""

        used = False

        def start_call(self):
            self.used = True

    def scores():
        with subset_scorer(X, Y, estimator="svm", scoring="roc_auc", n_jobs=2) as score:
            return score(MASKS)

    with joblib.parallel_config(backend=(backend := Processes())):
        spread = scores()
    assert backend.used
    assert len(set(spread)) > 10
    np.testing.assert_array_equal(spread, scores())


def test_scikit_learns_models_score_alike_on_a_dask_cluster():
    from distributed import Client

    def scores():
        found = []
        for estimator in ("svm", KNeighborsClassifier()):
            with subset_scorer(X, Y, estimator=estimator, scoring="roc_auc") as score:
                found.append(score(MASKS))
        return found

    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    local |= {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with Client(**local) as client, joblib.parallel_config("dask"):
        spread = scores()
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(done.values()) >= 2
    np.testing.assert_array_equal(spread, scores())


if __name__ == "__main__":
    pickle.dump((find_devices(4).describe(), results_on(4)), sys.stdout.buffer)
