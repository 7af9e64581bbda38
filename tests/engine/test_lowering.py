"""What can be known of XLA's accelerator programs without an accelerator."""

import re
from functools import partial
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxga.engine.devices import TUNING, Devices
from jaxga.engine.programs import xla_parts
from jaxga.engine.runner import ChunkRunner
from jaxga.models.network.family import networks_on
from jaxga.models.network.settings import NetworkSettings
from jaxga.scoring.compiled import Score

PAPER = (10, 18, 16, 8, 2), None, 434
MINI_BATCHES = (64, 16, 16, 20), 256, 5000


@pytest.fixture
def shape_on(fold_of):
    def make(platform, sizes, batch_rows, rows, precision="auto", expected=1023):
        devices = Devices((SimpleNamespace(platform=platform),), 2, TUNING[platform])
        settings = NetworkSettings(sizes[1:-1], batch_rows=batch_rows, precision=precision)
        X, y = np.eye(2 * rows, sizes[0]), np.arange(2 * rows) % sizes[-1]
        fold, engine = fold_of(X, y, rows, task="classification"), SimpleNamespace(devices=devices)
        runner = ChunkRunner(engine, networks_on(devices, settings), None, [fold], expected)
        return runner._shape(0, sizes[0])

    return make


def traced(shape):
    ((function, arguments),) = xla_parts(shape, False, None).items()
    return jax.jit(partial(function, shape)).trace(*arguments)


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
    shape_on, platform, target, case, precision, metric, shown
):
    shape = shape_on(platform, *case, precision)
    text = traced(shape).lower(lowering_platforms=(target,)).as_text()
    products = [line for line in text.splitlines() if "stablehlo.dot_general" in line]
    # Forward, to the weights and to the inputs in training; forward again on the test rows.
    assert len(products) >= 4 * (len(case[0]) - 1) - 1
    assert all(f"precision = {shown}" in line for line in products)
    assert "stablehlo.while" in text
    scoring = traced(shape._replace(reduction=Score(metric, case[0][-1])))
    assert f"tensor<{shape.chunk}x1xf32>" in scoring.lower(lowering_platforms=(target,)).as_text()


def test_a_tpu_gathers_whole_lines(shape_on):
    text = traced(shape_on("tpu", *MINI_BATCHES)).lower(lowering_platforms=("tpu",)).as_text()
    assert set(re.findall(r"gather.*slice_sizes = array<i64: ([\d, ]+)>", text)) == {"1, 256"}


def test_chunks_come_in_few_sizes(shape_on):
    requests = 1, 72, 100, 144, 300, 1023, 10_000
    chunks = [shape_on("gpu", *PAPER, expected=expected).chunk for expected in requests]
    assert chunks == [128, 128, 128, 256, 512, 1024, 1024]


@pytest.mark.parametrize("case", [PAPER, MINI_BATCHES, ((2048, 256, 128, 2), 64, 64)])
def test_a_gpu_chunk_fits_a_small_card(shape_on, case):
    """The local compiler's buffers stand in for the GPU's. It also knows the GPU's options."""
    options = dict(TUNING["gpu"].compiler_options)
    memory = traced(shape_on("gpu", *case)).lower().compile(options).memory_analysis()
    working = memory.temp_size_in_bytes + memory.output_size_in_bytes
    assert 1 << 26 < working < (1 << 30) - memory.argument_size_in_bytes
