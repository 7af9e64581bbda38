"""The paper's protocol: its network, its split and its genetic algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from jaxga.core.preset import Preset
from jaxga.models.network.settings import NetworkSettings
from jaxga.search import operators
from jaxga.search.archive import Rules
from jaxga.search.operators import Chances, Populations
from jaxga.search.prior import Prior
from jaxga.search.space import Space
from jaxga.search.strategy import Strategy


@dataclass(frozen=True)
class PaperSearch(Strategy):
    """Coin tosses to start, one elite, bits that flip, and the top score wins."""

    population: int = 60
    generations: int | None = 100

    rules: ClassVar[Rules] = Rules()
    eliminates: ClassVar[bool] = False

    @property
    def elites(self) -> int:
        return 1

    @property
    def entrants(self) -> int:
        return max(round(0.6 * self.population), 1)

    def first(self, space: Space, priors: Sequence[Prior], rng: np.random.Generator) -> Populations:
        return operators.flip_bits(
            np.zeros((len(priors), self.population, space.features), bool), 0.5, rng
        )

    def mutate(
        self, children: Populations, chances: Chances, rng: np.random.Generator
    ) -> Populations:
        return operators.flip_bits(children, 1 / children.shape[-1], rng)

    def immigrants(self, space: Space, chances: Chances, rng: np.random.Generator) -> Populations:
        return np.zeros((len(chances), 0, space.features), bool)


PAPER = Preset(
    network=NetworkSettings(
        hidden=(18, 16, 8),
        epochs=10_000,
        learning_rate=0.0008,
        weight_decay=0.0003,
        anneal=False,
        batch_rows=None,
    ),
    search=PaperSearch(),
    cv=0.3,
    seed=7,
    class_metric="accuracy",
    depth="first",
    assess=False,
    examines=False,
    enumerates=False,
)


def preset_named(name: str | None) -> Preset:
    return PAPER if name == "paper" else Preset()
