"""A stand-in for one GPU. A run goes as it would there, and the CPU gives the card's answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch

import numpy as np

from jaxga.core import setup
from jaxga.engine.devices import TUNING, find_devices
from jaxga.engine.engine import Engine
from jaxga.engine.family import Launched
from jaxga.engine.pool import Chunk
from jaxga.engine.programs import Shape, compile_program, xla_parts
from jaxga.models.network import family
from jaxga.models.network.xla import XlaNetwork

CAPABILITY = {"T4": 75, "H100": 90}


@contextmanager
def card(name: str, answer: Callable[..., Any]) -> Iterator[None]:
    """Every program is `answer`, which gets its shape and then its arguments."""
    devices = replace(find_devices(), threads=2, tuning=TUNING["gpu"], capability=CAPABILITY[name])
    with (
        patch.object(setup, "find_devices", lambda count: devices),
        patch.object(family, "_kernel_is_installed", lambda: True),
        patch.object(family.Networks, "versions", ()),
        patch.object(Engine, "compile", lambda _, shape, device: lambda *a: answer(shape, *a)),
    ):
        yield


@dataclass
class Trainer:
    """An `answer` that trains for real, and answers at once when it is asked the same again."""

    kept: dict[tuple, Any] = field(default_factory=dict)

    def __call__(self, shape: Shape, pool: Any, chunk: Chunk, *more: Any) -> Any:
        count = np.count_nonzero(chunk.target)
        key = shape, *(part[:count].tobytes() for part in chunk)
        if key not in self.kept:
            if shape.reduction:
                room = [(0, shape.chunk - count)]
                more = *more[:2], *(np.pad(a, room + [(0, 0)] * (a.ndim - 1)) for a in more[2:])
            own = shape.learner
            how = {"spell_out": True, "full_batch": own.full_batch, "lasso": own.lasso}
            learner = XlaNetwork(own.sizes, own.rows, **how)
            program = compile_program(shape._replace(learner=learner), find_devices(1), False)
            results = program(pool, chunk, *more)
            self.kept[key] = (
                results if shape.reduction else [np.array(a)[:count].copy() for a in results]
            )
        return self.kept[key]

    @property
    def shapes(self) -> set[Shape]:
        return {shape for shape, *_ in self.kept}

    @property
    def calls(self) -> int:
        """Chunks sent to the card."""
        return sum(not shape.reduction for shape, *_ in self.kept)

    @property
    def compilations(self) -> int:
        """By XLA. Each shape's call of a kernel is one too."""
        kernels = sum(isinstance(s.learner, Launched) and not s.reduction for s in self.shapes)
        return kernels + sum(len(xla_parts(shape, False, None)) for shape in self.shapes)
