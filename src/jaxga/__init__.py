"""Feature selection by a genetic algorithm whose whole population of networks trains at once.

Names load on first use, so that importing jaxga is instant and starts no JAX back end.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "GeneticSelector": "selectors.genetic",
    "assess": "selectors.assessment",
    "load": "core.saving",
    "CorrelationSelector": "selectors.ranked",
    "MagnitudeSelector": "selectors.ranked",
    "subset_scorer": "selectors.scorer",
    "PopulationTrainer": "selectors.trainer",
    "NetworkSettings": "models.network.settings",
    "correlation": "ranking.correlation",
    "correlation_kernel": "ranking.correlation",
    "magnitude_measure": "ranking.magnitude",
    "synthetic_table": "tables.synthetic",
    "JaxgaError": "errors",
    "UnusualRowsWarning": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'jaxga' has no attribute {name!r}")
    return getattr(import_module(f"jaxga.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
