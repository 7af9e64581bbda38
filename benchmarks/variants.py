"""jaxga with one stage or constant turned off, for the ablation in `arena.py` and `planted.py`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from jaxga.models.ridge import penalty_by_gcv
from jaxga.search.archive import Rules


def _procedure(change: Callable[[Any], Any]) -> dict[str, Any]:
    def make(*given: Any) -> Any:
        from jaxga.core.setup import make_procedure

        return change(make_procedure(*given))

    return {"jaxga.core.study.make_procedure": make}


def _without(method: str) -> dict[str, Any]:
    return _procedure(
        lambda p: replace(p, eliminators={k: v for k, v in p.eliminators.items() if k != method})
    )


def _strategy(**settings: Any) -> dict[str, Any]:
    return _procedure(lambda p: replace(p, strategy=replace(p.strategy, **settings)))


def _as_they_stand(folds: Any) -> np.ndarray:
    return np.tile(np.arange(folds[0].view.encoder.features), (len(folds), 1))


def _unscouted(scouts: Any, folds: Any, on_work: Any) -> list[Any]:
    noise, none = np.random.default_rng(0).random(scouts.features), np.zeros((0, 1), int)
    return [SimpleNamespace(score=noise, candidates=none, pair_coverage=0.0)] * len(folds)


VARIANTS: dict[str, dict[str, Any]] = {
    "unchanged": {},
    "no-screening": {"jaxga.core.paths.marginal_orders": _as_they_stand},
    "no-additive": _without("additive"),
    "no-linear": _without("linear"),
    "no-networks": _without("networks"),
    "no-products": {"jaxga.core.searching.product_candidates": lambda *_: []},
    "no-scouts": {"jaxga.ranking.scouting.Scouts.scout": _unscouted},
    "no-search": {"jaxga.core.selection.challenge": lambda validate, paths, *_: paths},
    "one-generation": _strategy(generations=1),
    "no-size-penalty": {"jaxga.search.guided.GuidedSearch.rules": Rules(hopeless=3)},
    "no-dropping": {"jaxga.search.guided.GuidedSearch.rules": Rules(size_penalty=0.15)},
    "any-lead": {"jaxga.search.choice.BETTER": 0.0},
    "any-signal": {"jaxga.search.choice.SIGNAL": 0.0},
    "best-size": {"jaxga.search.choice.MOST_LOST": 0.0},
    "double-lost": {"jaxga.search.choice.MOST_LOST": 0.01},
    "no-plateau": {"jaxga.search.choice.PLATEAU": 1},
    "no-unexplained": {"jaxga.ranking.by_networks._unexplained": lambda *_: 1},
    "no-copies": {"jaxga.ranking.screening.COPY": 2},
    "no-evidence": {"jaxga.core.setup.penalty_by_evidence": penalty_by_gcv},
    "no-caution": {"jaxga.models.ridge._CAUTION": 1.0},
    "two-pieces": {"jaxga.models.pieces.PIECES": 2},
    "all-by-halves": {"jaxga.ranking.ridge.ONE_BY_ONE": 8},
    "128-inputs": {"jaxga.ranking.elimination.MOST_INPUTS": 128},
}


@contextmanager
def changed(variant: str | None) -> Iterator[None]:
    with ExitStack() as stack:
        for target, value in VARIANTS[variant or "unchanged"].items():
            stack.enter_context(patch(target, value))
        yield
