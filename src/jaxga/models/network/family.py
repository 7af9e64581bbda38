"""The network as the engine sees it: for each fold and subset, the kernel or XLA."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import metadata
from importlib.util import find_spec
from typing import ClassVar

import flax
import optax

from jaxga.engine.devices import Devices
from jaxga.engine.family import Learner
from jaxga.errors import JaxgaError
from jaxga.models.network import fused, products
from jaxga.models.network.settings import WIDE, NetworkSettings, Schedule, padded_width, schedule_of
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
        return flax.__version__, optax.__version__, kernel

    @property
    def balanced(self) -> bool:
        return self.settings.balanced

    def like(self, settings: NetworkSettings) -> "Networks":
        """Other networks, on the same engine and in the same precision."""
        own = self.settings
        return Networks(replace(settings, engine=own.engine, precision=own.precision), self.devices)

    def for_few(self) -> "Networks":
        """Unless the user asked for epochs, which may be enough to outlast any compiling."""
        settings = self.settings
        return (
            self if settings.epochs else replace(self, settings=replace(settings, padding="coarse"))
        )

    def schedule(self, fold: Fold) -> Schedule:
        settings = self.settings
        wanted = settings.engine == "fused" and settings.precision in ("auto", "float16")
        schedule = schedule_of(settings, fold, wanted and fused.suits_half(fold, self.balanced))
        fewest = products.FEWEST_ROWS if self.devices.tuning.in_turn else 0
        return schedule._replace(rows=max(schedule.rows, fewest))

    def learners(self, schedule: Schedule, inputs: int) -> list[Learner]:
        settings, tuning = self.settings, self.devices.tuning
        later, gain = (*settings.hidden, schedule.outputs), settings.first_gain
        on_cpu = self.devices.platform == "cpu"
        rounded = settings.precision == "tensorfloat32" and not on_cpu
        # What a learner does not use is left out of it, so that more folds share its programs.
        plain = schedule._replace(features=0, half=False)
        sizes = (padded_width(inputs, schedule.features, settings.padding), *later)
        precision = "tensorfloat32" if rounded else "float32"
        few = settings.padding == "coarse"
        spell_out, brief = tuning.in_turn and not few, few or sizes[0] > 2 * WIDE
        by_xla = XlaNetwork(
            sizes, plain, gain, precision, spell_out, tuning.unroll, settings.sparsity, brief
        )
        sizes = (fused.padded(inputs), *later)
        if settings.engine == "fused" and not settings.sparsity and fused.handles(sizes):
            return [
                fused.FusedNetwork(sizes, schedule._replace(features=0), gain, "float32"),
                by_xla,
            ]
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
