"""The fused engine: which shapes its kernel handles, and how it is launched.

The kernel has not yet run on hardware. Triton is imported only when a launch needs it.
"""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

import jax
from jaxtyping import Array, Float

from jaxga.errors import JaxgaError
from jaxga.training.program import Batch
from jaxga.training.settings import NetworkSettings, Shape, weight_decay_of

MOST_HIDDEN_LAYERS = 3
WIDEST = 32
"""Of the inputs, of every hidden layer and of the outputs."""
NARROWEST_BLOCK = 16
"""What `tl.dot` takes."""
OLDEST_CAPABILITY = 8.0

_DOT = {"float32": "ieee", "tensorfloat32": "tf32"}


class Blocking(NamedTuple):
    """How many rows a program takes at a time, and with how many warps."""

    rows: int
    warps: int

    @property
    def options(self) -> dict[str, Any]:
        """Triton's options. Its default for fusing products with sums varies by release."""
        return {"num_warps": self.warps, "num_stages": 1, "enable_fp_fusion": True}


def blocking_of(settings: NetworkSettings, shape: Shape) -> Blocking:
    """Chosen from the compiler's count of spills, and not yet from timings."""
    wide = settings.precision == "float32" and max(shape.sizes) > NARROWEST_BLOCK
    return Blocking(rows=32, warps=8 if wide else 4)


def require(device: Any) -> None:
    """Refuse a device or an installation that cannot launch the kernel."""
    capability = str(getattr(device, "compute_capability", ""))
    # An AMD card is a "gpu" too, with a capability such as "gfx942".
    if not capability.replace(".", "").isdigit() or float(capability) < OLDEST_CAPABILITY:
        raise JaxgaError(
            f"The fused engine needs an NVIDIA GPU, Ampere or newer, and JAX found "
            f"{device.device_kind}. Use the xla engine."
        )
    if not (find_spec("triton") and find_spec("jax_triton")):
        raise JaxgaError(
            "The fused engine needs jaxga's extra `fused`, on Python 3.12 or newer. "
            "Install it, or use the xla engine."
        )


def handles(shape: Shape) -> bool:
    """Whether the network fits on chip. XLA trains the others."""
    return len(shape.sizes) - 2 <= MOST_HIDDEN_LAYERS and max(shape.sizes) <= WIDEST


def constants(settings: NetworkSettings, shape: Shape, blocking: Blocking) -> dict[str, Any]:
    """The kernel's compile-time arguments."""
    return {
        "SIZES": shape.sizes,
        "PADDED": tuple(max(NARROWEST_BLOCK, 1 << (n - 1).bit_length()) for n in shape.sizes),
        "PARAMETERS": shape.parameters,
        "BATCHES": shape.batches,
        "ROWS": shape.rows,
        "STEPS": shape.steps,
        "RATE": float(settings.learning_rate),
        "ANNEAL": settings.anneal,
        "DECAY": float(weight_decay_of(settings, shape)),
        "DOT": _DOT[settings.precision],
        "TILE": blocking.rows,
    }


def fit_chunk(
    batch: Batch, settings: NetworkSettings, shape: Shape
) -> Float[Array, "jobs parameters"]:
    """What `jax.vmap(fit)` returns."""
    import jax_triton

    from jaxga.training.fused_kernel import train

    blocking = blocking_of(settings, shape)
    return jax_triton.triton_call(
        *batch[:4],
        kernel=train,
        out_type=jax.ShapeDtypeStruct(batch.parameters.shape, batch.parameters.dtype),
        grid=len(batch.parameters),
        backend_options=blocking.options,
        **constants(settings, shape, blocking),
    )


def launch(
    batch: Sequence[Any], trained: Any, settings: NetworkSettings, shape: Shape, blocking: Blocking
) -> None:
    """Fill `trained` without JAX, from contiguous torch tensors in the order of a `Batch`."""
    from jaxga.training.fused_kernel import train

    arguments = constants(settings, shape, blocking) | blocking.options
    train[(len(trained),)](*batch[:4], trained, **arguments)
