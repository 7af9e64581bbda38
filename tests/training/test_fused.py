"""The fused kernel against the XLA path: in Triton's interpreter, and on a GPU if there is one."""

import pickle
import re
import subprocess
import sys
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from jaxga.errors import JaxgaError
from jaxga.training import fused
from jaxga.training.devices import TUNING, chunk_function, compile_program, find_devices
from jaxga.training.program import Batch, batch_shapes
from jaxga.training.settings import NetworkSettings, Shape

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs the extra `fused`")
needs_jax_triton = pytest.mark.skipif(not find_spec("jax_triton"), reason="needs jax-triton")

PAPER = NetworkSettings(learning_rate=0.0008, weight_decay=0.0003, anneal=False)
ANNEALED = NetworkSettings(learning_rate=0.02, weight_decay=0.01)
CASES = {
    "paper": (PAPER, Shape((10, 18, 16, 8, 2), 1, 64, 32, 6)),
    "default, in mini-batches": (NetworkSettings(), Shape((8, 16, 16, 2), 3, 32, 32, 7)),
    "regression": (ANNEALED, Shape((3, 5, 1), 1, 96, 32, 6)),
    "many classes": (ANNEALED, Shape((32, 32, 20), 2, 32, 32, 5)),
}


def random_batch(shape, jobs=2):
    """Jobs that differ in every array, with some rows of padding."""
    rng = np.random.default_rng(0)
    parameters, x, target, weights, x_test = map(rng.standard_normal, batch_shapes(shape, jobs))
    if shape.sizes[-1] > 1:
        target = rng.integers(shape.sizes[-1], size=target.shape)
    weights = np.abs(weights) / shape.rows
    weights[..., -5:] = 0
    return Batch(*(a.astype(np.float32) for a in (0.3 * parameters, x, target, weights, x_test)))


def trained_by(engine, settings, shape):
    function = chunk_function(replace(settings, engine=engine), shape, "gpu", TUNING["tpu"])
    return np.asarray(jax.jit(function)(random_batch(shape))[0])


def assert_matches_xla(trained, settings, shape, tolerance=1e-3):
    """Errors are measured against how far training moved the weights."""
    expected = trained_by("xla", replace(settings, precision="float32"), shape)
    moved = np.linalg.norm(expected - random_batch(shape).parameters, axis=1)
    assert (np.linalg.norm(trained - expected, axis=-1) < tolerance * moved).all()


class HostTensor:
    """A NumPy array with as much of a torch tensor and its storage as the interpreter asks for."""

    def __init__(self, array):
        self.array, self.dtype = array, array.dtype

    def __len__(self):
        return len(self.array)

    def data_ptr(self):
        return self.array.ctypes.data

    def _itself(self, *args, **kwargs):
        return self

    untyped_storage = cpu = new_empty = set_ = copy_ = storage_offset = size = stride = _itself


def interpret(settings, shape):
    batch, blocking = random_batch(shape), fused.blocking_of(settings, shape)
    # Tiles of 64 do not divide every count of rows.
    results = {rows: np.full_like(batch.parameters, np.nan) for rows in (blocking.rows, 64)}
    for rows, trained in results.items():
        tensors = [HostTensor(array) for array in batch]
        fused.launch(tensors, HostTensor(trained), settings, shape, blocking._replace(rows=rows))
    return list(results.values())


@pytest.fixture(scope="module")
def interpreted(from_own_process):
    """Triton chooses its interpreter when it is imported, so that needs another process."""
    return from_own_process(TRITON_INTERPRET="1")


@needs_triton
@pytest.mark.parametrize("case", CASES)
def test_the_interpreted_kernel_matches_xla(interpreted, case):
    assert_matches_xla(np.stack(interpreted[case]), *CASES[case])


@needs_jax_triton
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-3), ("tensorfloat32", 0.2)])
@pytest.mark.parametrize("case", CASES)
def test_the_kernel_matches_xla_on_a_gpu(case, precision, tolerance):
    try:
        fused.require(jax.local_devices()[0])
    except JaxgaError as error:
        pytest.skip(str(error))
    settings, shape = replace(CASES[case][0], precision=precision), CASES[case][1]
    trained = trained_by("fused", settings, shape)
    assert_matches_xla(trained, settings, shape, tolerance)
    np.testing.assert_array_equal(trained_by("fused", settings, shape), trained)


@needs_triton
@pytest.mark.parametrize("precision", ["float32", "tensorfloat32"])
@pytest.mark.parametrize(
    ("settings", "sizes"), [(PAPER, (10, 18, 16, 8, 2)), (NetworkSettings(), (10, 16, 16, 2))]
)
def test_the_kernel_compiles_for_an_h100(settings, sizes, precision, tmp_path, monkeypatch):
    import triton
    from triton.backends.compiler import GPUTarget

    from jaxga.training.fused_kernel import train

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    settings, shape = replace(settings, precision=precision), Shape(sizes, 1, 448, 448, 10_000)
    blocking = fused.blocking_of(settings, shape)
    constants = fused.constants(settings, shape, blocking)
    signature = {name: "constexpr" if name in constants else "*fp32" for name in train.arg_names}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(5)}
    source = triton.compiler.ASTSource(train, signature, constants, aligned)
    kernel = triton.compile(source, GPUTarget("cuda", 90, 32), blocking.options)
    assert ("mma" in kernel.asm["ptx"]) == (precision == "tensorfloat32")
    (binary := tmp_path / "train.cubin").write_bytes(kernel.asm["cubin"])
    usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", binary])
    # The stack holds what does not fit the registers, and 32 bytes for the cosine.
    assert int(re.search(rb"STACK:(\d+)", usage)[1]) <= 256


@needs_jax_triton
@pytest.mark.parametrize(
    ("sizes", "by_kernel"),
    [((32, 32, 32, 32, 32), True), ((33, 16, 2), False), ((8, 8, 8, 8, 8, 2), False)],
)
def test_xla_serves_the_shapes_that_the_kernel_does_not(sizes, by_kernel):
    shape = Shape(sizes, 1, 32, 32, 3)
    function = chunk_function(NetworkSettings(engine="fused"), shape, "gpu", TUNING["gpu"])
    traced = jax.make_jaxpr(function)(random_batch(shape))
    assert ("triton_kernel_call" in str(traced)) == by_kernel
    assert traced.out_avals[0].shape == (2, shape.parameters)


@needs_jax_triton
@pytest.mark.skipif(
    not (find_spec("jax_cuda12_plugin") or find_spec("jax_cuda13_plugin")),
    reason="needs JAX's CUDA plugin, though no GPU",
)
def test_jax_triton_lowers_the_kernel(monkeypatch):
    import jax_triton

    for_h100 = partial(jax_triton.triton_call, compute_capability=90)
    monkeypatch.setattr(jax_triton, "triton_call", for_h100)
    settings, shape = CASES["default, in mini-batches"]
    function = chunk_function(replace(settings, engine="fused"), shape, "gpu", TUNING["gpu"])
    text = (
        jax.jit(function).trace(random_batch(shape)).lower(lowering_platforms=("cuda",)).as_text()
    )
    assert "triton_kernel_call" in text
    assert "stablehlo.while" not in text


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="needs a machine without accelerators")
def test_the_engine_is_refused_without_a_gpu():
    with pytest.raises(JaxgaError, match=r"needs an NVIDIA GPU.* found cpu"):
        compile_program(NetworkSettings(engine="fused"), CASES["paper"][1], find_devices())


@pytest.mark.parametrize(
    ("capability", "message"), [("7.5", "Ampere"), ("gfx942", "NVIDIA"), ("9.0", "extra `fused`")]
)
def test_the_engine_is_refused_on_other_cards_and_without_its_extra(
    capability, message, monkeypatch
):
    monkeypatch.setattr(fused, "find_spec", lambda name: None)
    with pytest.raises(JaxgaError, match=message):
        fused.require(SimpleNamespace(compute_capability=capability, device_kind="a card"))


if __name__ == "__main__":
    pickle.dump({case: interpret(*CASES[case]) for case in CASES}, sys.stdout.buffer)
