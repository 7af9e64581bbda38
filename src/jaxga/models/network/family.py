"""The network as the engine sees it: for each fold and subset, the kernel or XLA."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from importlib.util import find_spec
from typing import ClassVar

from jaxga.engine.devices import Devices
from jaxga.engine.family import Learner, Schedule
from jaxga.errors import JaxgaError
from jaxga.models.network import fused, products
from jaxga.models.network.settings import (
    NetworkSettings,
    batch_rows,
    padded_outputs,
    padded_width,
    schedule_of,
)
from jaxga.models.network.xla import XlaNetwork
from jaxga.resampling.folds import Fold

logger = logging.getLogger("jaxga")


@dataclass(frozen=True)
class Networks:
    """A `Family`. Make one with `networks_on`."""

    settings: NetworkSettings
    """Its engine is "fused" if the kernel trains what it can, and otherwise "xla"."""
    devices: Devices
    in_place: ClassVar[bool] = False

    @property
    def identity(self) -> object:
        return self.settings

    @cached_property
    def versions(self) -> tuple[str, ...]:
        kernel = metadata.version("triton") if self.settings.engine == "fused" else ""
        return metadata.version("optax"), kernel

    @property
    def balanced(self) -> bool:
        return self.settings.balanced

    def like(self, settings: NetworkSettings) -> "Networks":
        """Other networks, on the same engine and in the same precision."""
        own = self.settings
        return Networks(replace(settings, engine=own.engine, precision=own.precision), self.devices)

    def schedule(self, fold: Fold) -> Schedule:
        return schedule_of(self.settings, fold)

    def learners(self, fold: Fold, inputs: int) -> list[Learner]:
        settings, tuning = self.settings, self.devices.tuning
        rows, outputs = batch_rows(settings, fold.capacity), fold.outputs
        if tuning.in_turn:
            rows = max(rows, products.FEWEST_ROWS)
        full_batch = settings.batch_rows is None
        sizes = (padded_width(inputs), *settings.hidden, padded_outputs(outputs))
        if full_batch:  # Its programs are the table's own anyway, so they may as well fit it.
            width = padded_width(inputs, fold.view.encoder.features)
            sizes = (width, *settings.hidden, max(outputs, 2))
        rounded = settings.precision == "tensorfloat32" and self.devices.platform != "cpu"
        precision = "tensorfloat32" if rounded else "float32"
        by_xla = XlaNetwork(
            sizes,
            rows,
            precision,
            tuning.in_turn,
            tuning.unroll,
            full_batch,
            bool(settings.sparsity),
        )
        if settings.engine == "fused" and not settings.sparsity:
            half = settings.precision in ("auto", "float16") and fused.suits_half(
                fold, self.balanced
            )
            sizes = (fused.padded(inputs), *settings.hidden, outputs)
            if fused.handles(sizes, half):
                return [fused.FusedNetwork(sizes, rows, half=half), by_xla]
        return [by_xla]


def networks_on(devices: Devices, settings: NetworkSettings) -> Networks:
    """Settle the engine. "auto" is the kernel wherever it can run; "fused" insists on it."""
    engine = settings.engine
    if engine != "xla" and devices.capability < fused.OLDEST_CAPABILITY:
        if engine == "fused":
            raise JaxgaError(
                "The fused engine needs an NVIDIA GPU, Ampere or newer, and JAX found "
                f"{devices.kind}. Use the xla engine."
            )
        engine = "xla"
    if engine != "xla" and not _kernel_is_installed():
        cause = "The GPU kernel needs triton and cuda-bindings, from jaxga's extra cuda or cuda13."
        if engine == "fused":
            raise JaxgaError(f"{cause} Install one, or use the xla engine.")
        logger.warning("%s XLA trains instead.", cause)
        engine = "xla"
    return Networks(replace(settings, engine="xla" if engine == "xla" else "fused"), devices)


def _kernel_is_installed() -> bool:
    return all(find_spec(name) for name in ("triton", "cuda", "cuda.bindings"))
