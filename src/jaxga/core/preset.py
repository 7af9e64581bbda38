"""The two sets of defaults that options override: jaxga's own, and the paper's protocol."""

from dataclasses import dataclass, field

from jaxga.fitness.bench import INNER_FOLDS
from jaxga.search.settings import SearchSettings
from jaxga.training.settings import NetworkSettings


@dataclass(frozen=True)
class Preset:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    cv: int | float = INNER_FOLDS
    seed: int = 0
    class_metric: str = "balanced_accuracy"
    depth: str = "all"
    assess: bool = True


PAPER = Preset(
    network=NetworkSettings(
        hidden=(18, 16, 8),
        epochs=10_000,
        learning_rate=0.0008,
        weight_decay=0.0003,
        anneal=False,
        batch_rows=None,
    ),
    search=SearchSettings(population=60, generations=100, tournament_share=0.6, plain=True),
    cv=0.3,
    seed=7,
    class_metric="accuracy",
    depth="first",
    assess=False,
)


def preset_named(name: str | None) -> Preset:
    return PAPER if name == "paper" else Preset()
