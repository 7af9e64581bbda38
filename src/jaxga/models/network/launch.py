"""The kernel as a JAX function, through public interfaces alone.

Triton compiles it, and keeps the result on disk. `buffer_callback` lends JAX's stream and buffers,
and NVIDIA's cuda-bindings launches. It needs neither PyTorch nor a C compiler.
"""

import ctypes
import logging
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from threading import Lock
from typing import Any

import jax
import triton
from jax.experimental.buffer_callback import buffer_callback
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia import compiler as nvidia

from jaxga.models.network.fused import padded
from jaxga.models.network.kernel import train
from jaxga.models.network.module import parameter_count

_POINTERS = {"float16": "*fp16", "float32": "*fp32"}
# Triton adds two pointers to scratch memory, which this kernel does not use.
_ARGUMENT_TYPES = (*[ctypes.c_void_p] * 8, *[ctypes.c_int32] * 2, *[ctypes.c_void_p] * 2)
_MOST_SHARED_BYTES = 48 * 1024
_compiling: dict[tuple, Lock] = defaultdict(Lock)

# Where the assembler fails, Triton prints the whole kernel to standard output, and then raises.
nvidia.print = partial(logging.getLogger("jaxga").debug, "%s")


def constants(sizes: tuple[int, ...], tile: int) -> dict[str, Any]:
    count = parameter_count(sizes)
    return {"SIZES": sizes, "PADDED": tuple(map(padded, sizes)), "PARAMETERS": count, "TILE": tile}


@cache
def compiled(sizes: tuple[int, ...], dtype: str, tile: int, warps: int, capability: int) -> Any:
    """Needs no GPU. Rows, batches and steps are not compiled in."""
    fixed = constants(sizes, tile)
    types = {"x": _POINTERS[dtype], "counts": "*i32", "room": "i32", "rows": "i32"}
    signature = {n: "constexpr" if n in fixed else types.get(n, "*fp32") for n in train.arg_names}
    aligned = [i for i, n in enumerate(train.arg_names) if n not in fixed and n != "room"]
    attributes = {(i,): [["tt.divisibility", 16]] for i in aligned}
    source = triton.compiler.ASTSource(train, signature, fixed, attributes)
    options = {"num_warps": warps, "num_stages": 1, "enable_fp_fusion": True, "maxnreg": None}
    build = partial(triton.compile, source, GPUTarget("cuda", capability, 32), options)
    # In some releases of Python 3.11 and 3.12, `ast.parse` can fail while another thread is in it.
    for _ in range(5):
        with suppress(SystemError):
            binary = build()
            break
    else:
        binary = build()
    if binary.metadata.shared > _MOST_SHARED_BYTES:
        raise ValueError("The network does not fit on chip.")
    if len(set(re.findall(r"\btrain_param_\d+", binary.asm["ptx"]))) != len(_ARGUMENT_TYPES):
        raise ValueError(f"Triton {triton.__version__} passes a kernel other arguments.")
    return binary


def _checked(result: tuple) -> Any:
    if result[0]:
        raise RuntimeError(f"CUDA failed: {result[0]!r}")
    return result[-1]


def _on_card(context: Any, arrays: tuple) -> tuple[Any, list[int]]:
    """JAX's stream, and the arrays' addresses."""
    return context.stream, [array.__cuda_array_interface__["data"][0] for array in arrays]


def fit_chunk(
    sizes: tuple[int, ...], dtype: str, tile: int, warps: int, capability: int
) -> Callable[..., jax.Array]:
    """A jitted function from the kernel's first seven arrays to the trained parameters."""
    from cuda.bindings import driver

    # Folds of several sizes ask for one kernel at the same time.
    with _compiling[key := (sizes, dtype, tile, warps, capability)]:
        binary = compiled(*key)
    library = _checked(driver.cuLibraryLoadData(binary.asm["cubin"], [], [], 0, [], [], 0))
    kernel = _checked(driver.cuLibraryGetKernel(library, binary.metadata.name.encode()))

    def launch(context: Any, trained: Any, *arrays: Any) -> None:
        jobs, room, rows, _ = arrays[1].shape
        stream, pointers = _on_card(context, (*arrays, trained))
        values = (*pointers, room, rows, 0, 0)
        shape = (jobs, 1, 1, 32 * warps, 1, 1, binary.metadata.shared)
        _checked(driver.cuLaunchKernel(kernel, *shape, stream, (values, _ARGUMENT_TYPES), 0))

    def fit(parameters: jax.Array, *others: jax.Array) -> jax.Array:
        result = jax.ShapeDtypeStruct(parameters.shape, parameters.dtype)
        return buffer_callback(launch, result)(parameters, *others)

    return jax.jit(fit)
