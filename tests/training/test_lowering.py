"""What can be known of the accelerator programs without an accelerator."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxga.training.devices import TUNING, Devices, chunk_function
from jaxga.training.program import Batch, batch_shapes
from jaxga.training.settings import NetworkSettings, Shape

PAPER = Shape((10, 18, 16, 8, 2), 1, 448, 448, 10_000)
MINI_BATCHES = Shape((64, 16, 16, 20), 40, 512, 5120, 632)


def traced(platform, shape, precision="float32"):
    devices = Devices((SimpleNamespace(platform=platform),), 2, TUNING[platform])
    arrays = batch_shapes(shape, devices.chunk(shape))
    function = chunk_function(NetworkSettings(precision=precision), shape, platform, devices.tuning)
    return jax.jit(function).trace(Batch(*(jax.ShapeDtypeStruct(a, np.float32) for a in arrays)))


@pytest.mark.parametrize(("platform", "target"), [("gpu", "cuda"), ("tpu", "tpu")])
@pytest.mark.parametrize(
    ("shape", "precision", "shown"),
    [
        (PAPER, "float32", "[HIGHEST, HIGHEST]"),
        (MINI_BATCHES, "float32", "[HIGHEST, HIGHEST]"),
        (PAPER, "tensorfloat32", "[HIGH, HIGH]"),
    ],
)
def test_every_product_is_lowered_with_its_precision(platform, target, shape, precision, shown):
    text = traced(platform, shape, precision).lower(lowering_platforms=(target,)).as_text()
    products = [line for line in text.splitlines() if "stablehlo.dot_general" in line]
    # Forward, to the weights and to the inputs in training; forward again on the test rows.
    assert len(products) >= 4 * (len(shape.sizes) - 1) - 1
    assert all(f"precision = {shown}" in line for line in products)
    assert "stablehlo.while" in text


def test_one_gpu_chunk_holds_the_papers_job():
    assert traced("gpu", PAPER).out_info[0].shape[0] >= 1023


@pytest.mark.parametrize("shape", [PAPER, MINI_BATCHES, Shape((2048, 256, 128, 2), 1, 64, 64, 9)])
def test_a_gpu_chunk_fits_a_small_card(shape):
    """The local compiler's buffers stand in for the GPU's. It also knows the GPU's options."""
    options = dict(TUNING["gpu"].compiler_options)
    memory = traced("gpu", shape).lower().compile(compiler_options=options).memory_analysis()
    needed = memory.argument_size_in_bytes + memory.temp_size_in_bytes + memory.output_size_in_bytes
    assert 1 << 26 < needed < 1 << 30
