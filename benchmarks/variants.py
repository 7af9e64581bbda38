"""jaxga with one stage or constant turned off, for the ablation in `arena.py` and `planted.py`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch


def _procedure(change: Any) -> dict[str, Any]:
    def changed_procedure(
        *given: Any, make: Any = resolve_name("jaxga.core.setup:make_procedure")
    ) -> Any:
        return change(make(*given))

    return {"jaxga.core.study.make_procedure": changed_procedure}


def _without(method: str) -> dict[str, Any]:
    return _procedure(
        lambda p: replace(p, eliminators={k: v for k, v in p.eliminators.items() if k != method})
    )


def _strategy(**settings: Any) -> dict[str, Any]:
    return _procedure(lambda p: replace(p, strategy=replace(p.strategy, **settings)))


VARIANTS: dict[str, dict[str, Any]] = {
    "no-additive": _without("additive"),
    "no-linear": _without("linear"),
    "no-networks": _without("networks"),
    "no-challenge": {"jaxga.core.selection.challenge": lambda validate, paths, *_: paths},
    "p24": _strategy(population=24, patience=2),
}


@contextmanager
def changed(variant: str) -> Iterator[None]:
    with ExitStack() as stack:
        for target, value in VARIANTS.get(variant, {}).items():
            stack.enter_context(patch(target, value))
        yield
