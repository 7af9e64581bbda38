"""The kernel's whole path: on a GPU if there is one, else with Triton's interpreter as the driver.

Triton chooses its interpreter when it is imported, so for that this file runs as a script.
"""

import ctypes
import logging
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxga import GeneticSelector, JaxgaError, NetworkSettings, PopulationTrainer
from jaxga.core.preset import Preset
from jaxga.core.setup import open_run
from jaxga.engine import devices
from jaxga.models.network import family, fused
from jaxga.models.network.family import networks_on
from jaxga.options import ModelOptions
from jaxga.ranking import scouting
from jaxga.resampling.folds import training_fold
from jaxga.tables.convert import to_dataset

pytestmark = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton, which needs Linux")

BRIEF = NetworkSettings(epochs=5, learning_rate=0.02, weight_decay=0.01)
CASES = {  # settings, columns, training rows, classes
    "paper": (replace(BRIEF, hidden=(18, 16, 8), anneal=False), 10, 59, 2),
    "mini-batches": (replace(BRIEF, epochs=2, batch_rows=32, balanced=True), 16, 90, 2),
    "regression": (replace(BRIEF, hidden=(5,)), 3, 70, None),
    "20 classes": (BRIEF, 20, 60, 20),
    "scout": (replace(BRIEF, hidden=(16,), first_gain=0.3), 64, 30, 2),
}
MASKS = np.random.default_rng(0).random((5, 20)) < np.linspace(0.3, 1, 5)[:, None]


def trained_by(case, masks=None, **changes):
    """The weights of two networks, or of one for each mask."""
    settings, columns, rows, classes = CASES[case]
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(rows, columns)), rng.uniform(0.5, 2, rows)
    y = (
        X[:, 0] * X[:, 1]
        if classes is None
        else (X[:, 0] * X[:, 1]).argsort().argsort() * classes // rows
    )
    trainer, task = PopulationTrainer(replace(settings, **changes)), classes and "classification"
    seeds = [0, 1] if masks is None else 0
    trained = trainer.train(X, y, masks=masks, seeds=seeds, sample_weight=weights, task=task)
    return np.hstack([part.reshape(len(part), -1) for part in trained.kernels + trained.biases])


def everything_on_the_kernel():
    found = {
        (case, precision): trained_by(case, engine="fused", precision=precision)
        for case in CASES
        for precision in ("float16", "float32")
    }
    found["forwards"], found["backwards"], found["alone"] = (
        trained_by("20 classes", masks, epochs=2) for masks in (MASKS, MASKS[::-1], MASKS[3])
    )
    X = np.random.default_rng(0).normal(size=(40, 2))
    quick = {
        "hidden": (8,),
        "epochs": 5,
        "learning_rate": 0.3,
        "cv": [(np.arange(30), np.arange(30, 40))],
    }
    for scale in (True, False):
        selector = GeneticSelector(**quick, scale=scale, max_features=1, refit=True).fit(
            X, X[:, 1] > 0
        )
        origin = selector.result_.provenance
        found[scale] = (
            selector.result_.selected,
            origin.engine,
            origin.precision,
            selector.score(X, X[:, 1] > 0),
        )
    return found


@pytest.fixture(scope="module")
def on_kernel(from_own_process):
    if (
        devices.find_devices().capability >= fused.OLDEST_CAPABILITY
        and family._kernel_is_installed()
    ):
        return everything_on_the_kernel()
    return from_own_process(TRITON_INTERPRET="1")


@pytest.mark.slow
def test_the_kernels_path_from_jobs_to_results(on_kernel):
    """One test, so that one worker interprets. XLA's path is itself held to NumPy in float64."""
    for case in CASES:
        expected = trained_by(case, engine="xla")
        moved = np.linalg.norm(
            expected - trained_by(case, engine="xla", learning_rate=1e-9), axis=1
        )
        # Adam's first steps magnify rounding, so errors count against how far the weights moved.
        half, single = (
            (np.linalg.norm(on_kernel[case, precision] - expected, axis=1) / moved).max()
            for precision in ("float16", "float32")
        )
        assert single < 1e-3, case
        assert single < half < 0.1, case
    np.testing.assert_array_equal(on_kernel["backwards"][::-1], on_kernel["forwards"])
    np.testing.assert_array_equal(on_kernel["alone"][0], on_kernel["forwards"][3])
    for scale, precision in ((True, "float16"), (False, "float32")):
        assert on_kernel[scale][:3] == (["x1"], "fused", precision)
        assert on_kernel[scale][3] > 0.85


@pytest.fixture
def h100(card, monkeypatch):
    """This machine's device, taken for an H100 with the kernel's libraries."""
    h100 = replace(card, capability=90)
    monkeypatch.setattr(family, "_kernel_is_installed", lambda: True)
    monkeypatch.setattr("jaxga.core.setup.find_devices", lambda count: h100)
    return h100


def first_choice(on, inputs, hidden=(16, 16), outputs=2, half=True):
    rows, precision = np.arange(5 * outputs), "auto" if half else "float32"
    fold = training_fold(to_dataset(rows[:, None], rows // 5, task="classification"), rows)
    return networks_on(on, NetworkSettings(hidden, precision=precision)).learners(fold, inputs)[0]


@pytest.mark.parametrize(
    ("capability", "inputs", "hidden", "half"),
    [
        (80, 10, (16, 16), True),
        (90, 10, (18, 16, 8), True),
        (90, 10, (16, 16), False),
        (90, 128, (16, 16), False),
        (90, 256, (16, 16), True),
        (100, 64, (16,), True),
    ],
)
def test_the_kernel_compiles(h100, capability, inputs, hidden, half, tmp_path, monkeypatch):
    from jaxga.models.network import launch

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    learner = first_choice(replace(h100, capability=capability), inputs, hidden, half=half)
    how = learner.operand_type, learner.tile, learner.warps, capability
    ptx = launch.compiled(learner.sizes, *how).asm["ptx"]
    assert re.search(rf"\.target sm_{capability}", ptx)
    assert ("mma" in ptx) == half


@pytest.mark.parametrize(
    ("capability", "shape", "engine"),
    [
        (80, (256,), "fused"),
        (90, (32, (32, 32, 32), 32), "fused"),
        (90, (128, (16, 16), 2, False), "fused"),
        (90, (129, (16, 16), 2, False), "xla"),
        (90, (8, (16, 16), 100), "xla"),
        (90, (257,), "xla"),
        (90, (8, (256, 128)), "xla"),
        (90, (8, (8,) * 5), "xla"),
        (75, (8,), "xla"),
        (0, (8,), "xla"),
    ],
)
def test_xla_serves_what_the_kernel_does_not(h100, capability, shape, engine):
    assert first_choice(replace(h100, capability=capability), *shape).method.engine == engine


@pytest.mark.parametrize(
    ("fold", "precision", "half"),
    [
        ({}, "auto", True),
        ({}, "float32", False),
        ({}, "tensorfloat32", False),
        ({"scale": False}, "float16", False),
        ({"sample_weight": np.geomspace(1, 100, 150) * 1e9}, "auto", True),
        ({"sample_weight": np.geomspace(1, 1e9, 150)}, "auto", False),
    ],
)
def test_half_precision_needs_standardised_inputs_and_moderate_weights(
    h100, planted, fold_of, fold, precision, half
):
    networks = networks_on(h100, NetworkSettings(precision=precision))
    assert networks.learners(fold_of(*planted(), **fold), 1)[0].half == half


@pytest.mark.parametrize("stage", ["compiling", "launching"])
@pytest.mark.slow
def test_a_kernel_that_fails_is_named_once_and_xla_trains(
    h100, planted, monkeypatch, caplog, tmp_path, stage
):
    from jaxga.models.network import launch

    def fail(*arguments):
        raise RuntimeError("out of order")

    def fit(**options):
        selector = GeneticSelector(checkpoint=tmp_path / "scores", epochs=7, **options)
        return selector.fit(*planted()).result_

    result = jax.ShapeDtypeStruct((), np.float32)
    later = jax.jit(lambda first, *rest: launch.buffer_callback(fail, result)() + first)
    monkeypatch.setattr(launch, "fit_chunk", fail if stage == "compiling" else lambda *_: later)
    with caplog.at_level(logging.WARNING, "jaxga"):
        result = fit()
    (said,) = (record.getMessage() for record in caplog.records if record.name == "jaxga")
    assert re.search("XLA trains instead.*out of order", said)
    assert (result.provenance.engine, result.provenance.precision) == ("xla", "float32")
    assert repr(result.subsets) == repr(fit(engine="xla").subsets)
    assert fit().provenance.jobs_trained == 0


def test_a_failing_assembler_is_quoted_and_prints_nothing(
    h100, planted, monkeypatch, caplog, capfd, tmp_path
):
    """Scouts then get XLA's budget, and not the kernel's."""
    from jaxga.models.network import launch

    def assemble(command, stderr, **how):
        Path(stderr.name).write_text("ptxas fatal   : out of order\n")
        raise subprocess.CalledProcessError(1, command)

    failing = SimpleNamespace(**vars(subprocess) | {"run": assemble})
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(launch.nvidia, "subprocess", failing)
    monkeypatch.setattr(launch, "fit_chunk", launch.compiled.__wrapped__)
    monkeypatch.setattr(scouting, "MOST_SCOUTS", 12)
    dataset = to_dataset(*planted(columns=100))
    with open_run(dataset, ModelOptions(), Preset()) as run:
        (found,) = run.scouts(dataset, 1, None).scout([training_fold(dataset, np.arange(150))], id)
    assert found.scouts <= 12
    assert re.search(r"XLA trains instead. ptxas fatal.*out of order", caplog.text)
    assert not capfd.readouterr().out


def test_without_its_libraries_auto_says_so_and_fused_refuses(h100, monkeypatch, caplog):
    with pytest.raises(JaxgaError, match="needs an NVIDIA GPU, Ampere"):
        networks_on(replace(h100, capability=75), NetworkSettings(engine="fused"))
    monkeypatch.setattr(family, "_kernel_is_installed", lambda: False)
    with pytest.raises(JaxgaError, match="extra cuda"):
        networks_on(h100, NetworkSettings(engine="fused"))
    assert networks_on(h100, NetworkSettings()).settings.engine == "xla"
    assert "XLA trains instead" in caplog.text


class Pointer:
    """As much of a torch tensor as the interpreter asks for."""

    def __init__(self, address, dtype):
        self.data_ptr, self.dtype = lambda: address, np.dtype(dtype)

    def _itself(self, *args, **kwargs):
        return self

    untyped_storage = cpu = new_empty = set_ = copy_ = storage_offset = size = stride = _itself


def interpret_in_place_of_the_driver():
    from jaxga.models.network import launch

    def compiled(sizes, dtype, tile, warps, capability):
        metadata = SimpleNamespace(name="train", shared=0)
        return SimpleNamespace(asm={"cubin": (sizes, dtype, tile)}, metadata=metadata)

    def launch_kernel(kernel, jobs, *rest, one_at_a_time=Lock()):  # noqa: B008
        (sizes, dtype, tile), (values, types) = kernel, rest[-2]
        assert [kind is ctypes.c_void_p for kind in types] == [
            v == 0 or v > 1 << 20 for v in values
        ]
        dtypes = ["f4", dtype, "f4", "f4", "f4", "f4", "i4", "f4"]
        with one_at_a_time:
            launch.train[(jobs,)](
                *map(Pointer, values, dtypes), *values[8:10], **launch.constants(sizes, tile)
            )
        return (0,)

    def load(binary, *rest):
        return 0, binary

    driver = SimpleNamespace(
        cuLibraryLoadData=load, cuLibraryGetKernel=load, cuLaunchKernel=launch_kernel
    )
    sys.modules["cuda.bindings"] = SimpleNamespace(driver=driver)
    launch.compiled, family._kernel_is_installed = compiled, lambda: True
    launch._on_card = lambda context, arrays: (0, [np.asarray(a).ctypes.data for a in arrays])
    tuning = replace(devices.TUNING["gpu"], smallest_chunk=4, largest_chunk=4)
    h100 = devices.Devices(tuple(jax.local_devices()), 2, tuning, 90)
    for user in ("jaxga.core.setup", "jaxga.selectors.trainer"):
        sys.modules[user].find_devices = lambda count: h100


if __name__ == "__main__":
    interpret_in_place_of_the_driver()
    with np.errstate(all="ignore"):
        pickle.dump(everything_on_the_kernel(), sys.stdout.buffer)
