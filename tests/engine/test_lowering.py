"""What can be known of XLA's accelerator programs without an accelerator."""

from types import SimpleNamespace

import jax
import pytest

from jaxga.engine.devices import TUNING, Devices
from jaxga.engine.programs import Shape, chunk_function
from jaxga.engine.resident import Layout
from jaxga.models.network.family import networks_on
from jaxga.models.network.settings import NetworkSettings, Schedule
from jaxga.scoring.compiled import Score

PAPER = (10, 18, 16, 8, 2), Layout(1, 448, 448)
MINI_BATCHES = (64, 16, 16, 20), Layout(40, 512, 5120)


def shape_on(platform, sizes, layout, precision="auto", expected=1023, metric="accuracy"):
    devices = Devices((SimpleNamespace(platform=platform),), 2, TUNING[platform])
    networks = networks_on(devices, NetworkSettings(sizes[1:-1], precision=precision))
    schedule = Schedule(*layout[:2], 100, 0.04, True, 0.01, sizes[-1], sizes[0], False)
    (learner,) = networks.learners(schedule, sizes[0])
    return Shape(
        learner, Score(metric), layout, devices.chunk(learner, layout, expected), 1 << 20, ()
    )


def traced(shape):
    return jax.jit(chunk_function(shape, False)).trace(*shape.arguments())


@pytest.mark.parametrize(("platform", "target"), [("gpu", "cuda"), ("tpu", "tpu")])
@pytest.mark.parametrize(
    ("case", "precision", "metric", "shown"),
    [
        (PAPER, "auto", "accuracy", "[HIGHEST, HIGHEST]"),
        (MINI_BATCHES, "float16", "roc_auc", "[HIGHEST, HIGHEST]"),
        (PAPER, "tensorfloat32", "f1", "[HIGH, HIGH]"),
    ],
)
def test_every_product_is_lowered_with_its_precision(
    platform, target, case, precision, metric, shown
):
    shape = shape_on(platform, *case, precision, metric=metric)
    text = traced(shape).lower(lowering_platforms=(target,)).as_text()
    products = [line for line in text.splitlines() if "stablehlo.dot_general" in line]
    # Forward, to the weights and to the inputs in training; forward again on the test rows.
    assert len(products) >= 4 * (len(case[0]) - 1) - 1
    assert all(f"precision = {shown}" in line for line in products)
    assert "stablehlo.while" in text


@pytest.mark.parametrize("expected", [1, 20, 100, 144, 300, 1023, 3069, 10_000])
def test_a_request_of_the_expected_size_is_hardly_padded(expected):
    chunk = shape_on("gpu", *PAPER, expected=expected).chunk
    assert chunk >= min(expected, 512)
    assert -expected % chunk <= max(0.05 * expected, 4)


@pytest.mark.parametrize("case", [PAPER, MINI_BATCHES, ((2048, 256, 128, 2), Layout(1, 64, 64))])
def test_a_gpu_chunk_fits_a_small_card(case):
    """The local compiler's buffers stand in for the GPU's. It also knows the GPU's options."""
    options = dict(TUNING["gpu"].compiler_options)
    memory = traced(shape_on("gpu", *case)).lower().compile(options).memory_analysis()
    needed = memory.argument_size_in_bytes + memory.temp_size_in_bytes + memory.output_size_in_bytes
    assert 1 << 26 < needed < 1 << 30
