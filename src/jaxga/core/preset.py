"""A set of defaults that options override. As it stands, a `Preset` holds jaxga's own."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from jaxga.models.network.settings import NetworkSettings
from jaxga.resampling.resampler import INNER_FOLDS
from jaxga.search.guided import GuidedSearch
from jaxga.search.strategy import Strategy

Settings = TypeVar("Settings", bound=Any)


@dataclass(frozen=True)
class Preset:
    network: NetworkSettings = field(default_factory=NetworkSettings)
    search: Strategy = field(default_factory=GuidedSearch)
    cv: int | float = INNER_FOLDS
    seed: int = 0
    class_metric: str = "balanced_accuracy"
    depth: str = "all"
    assess: bool = True
    examines: bool = True
    """Whether gaps get inputs of their own, and wild cells of the target are left out."""
    enumerates: bool = True
    """Whether a table with few subsets has them all tried, unless a GA option is given."""


def overridden(settings: Settings, options: object, **more: object) -> Settings:
    """`settings` with every option of the same name that was given."""
    given = {f.name: getattr(options, f.name, None) for f in fields(settings)}
    return replace(settings, **{k: v for k, v in given.items() if v is not None}, **more)
