"""A score does not depend on how the work is spread."""

import pickle
import sys
from contextlib import closing

import jax
import joblib
import numpy as np
import pytest
from joblib.parallel import LokyBackend

from jaxga.errors import JaxgaError
from jaxga.fitness.fitness import Fitness
from jaxga.fitness.metrics import find_metric
from jaxga.fitness.store import Store
from jaxga.fitness.svm import svm_model
from jaxga.resampling.folds import Job, make_folds, make_view
from jaxga.resampling.splits import Split
from jaxga.subsets import from_masks
from jaxga.tables.dataset import Dataset
from jaxga.training.devices import find_devices, run_within_memory
from jaxga.training.settings import NetworkSettings
from jaxga.training.trainer import PopulationTrainer

CLASSES = ("no", "yes")


def every_subset():
    """31 jobs: on three devices, two full calls and one that is partly padding."""
    values = np.random.default_rng(0).standard_normal((5, 90))
    target = (values[0] * values[1] > 0).astype(np.int64)
    dataset = Dataset(values, tuple("abcde"), (None,) * 5, target, CLASSES)
    split = Split(np.arange(60), np.arange(60, 90))
    (fold,) = make_folds(dataset, make_view(dataset, *split), [split])
    masks = (np.arange(1, 32)[:, None] >> np.arange(5)) % 2 == 1
    return [Job(subset, fold, 0) for subset in from_masks(masks)]


def results_on(devices):
    """Each job's weights and outputs, as bytes."""
    results = {}
    for trained in PopulationTrainer(NetworkSettings(hidden=(6,)), devices).train(every_subset()):
        for row, position in enumerate(trained.positions):
            results[position] = trained.parameters[row].tobytes() + trained.outputs[row].tobytes()
    return results


@pytest.fixture(scope="module")
def on_three_devices(from_own_process):
    """The number of CPU devices is fixed when JAX starts, so this needs another process."""
    return from_own_process(JAX_NUM_CPU_DEVICES="3")


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="compares CPU with CPU")
def test_several_cpu_devices_equal_one_bit_for_bit(on_three_devices):
    description, results, _ = on_three_devices
    assert description == "3 x cpu"
    assert len(set(results.values())) == 31
    assert results == results_on(find_devices(1))


def test_all_local_cores_or_accelerators_equal_one():
    assert results_on(find_devices()) == results_on(find_devices(1))


def test_more_devices_than_there_are_is_one_line(on_three_devices):
    assert on_three_devices[2] == "--devices is 4, but this machine has 3."


@pytest.mark.parametrize(
    ("status", "expected"),
    [("RESOURCE_EXHAUSTED", JaxgaError), ("INTERNAL", jax.errors.JaxRuntimeError)],
)
def test_a_full_card_is_one_line_and_other_failures_are_not_hidden(status, expected):
    def program(batch):
        raise jax.errors.JaxRuntimeError(f"{status}: while trying to allocate 1 GiB")

    with pytest.raises(expected):
        run_within_memory(program, None)


def test_the_svm_scores_alike_under_another_joblib_back_end():
    class Processes(LokyBackend):
        """Like a cluster's, its workers share no memory with the caller."""

        used = False

        def start_call(self):
            self.used = True

    def scores():
        model = svm_model(find_metric("roc_auc", CLASSES), False, 2)
        with closing(Store()) as store:
            return Fitness(store).scores(model, every_subset())

    with joblib.parallel_config(backend=(backend := Processes())):
        spread = scores()
    assert backend.used
    assert len(set(spread)) > 10
    np.testing.assert_array_equal(spread, scores())


if __name__ == "__main__":
    with pytest.raises(JaxgaError) as refusal:
        find_devices(4)
    devices = find_devices()
    pickle.dump((devices.describe(), results_on(devices), str(refusal.value)), sys.stdout.buffer)
