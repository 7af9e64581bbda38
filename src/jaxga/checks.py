"""Options that are out of range, or that contradict each other."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from jaxga import limits
from jaxga.errors import JaxgaError
from jaxga.options import SearchOptions, Spec, is_module, specs_of

_NETWORK_ONLY = ("hidden", "epochs", "learning_rate", "weight_decay", "engine")


def check(options: Any, *, flags: bool = False) -> None:
    """Refuse values out of range and options that contradict each other.

    Messages use the command line's names if `flags` is set, and otherwise Python's.
    """
    specs = specs_of(options)
    given = {name: value for name in specs if (value := getattr(options, name)) is not None}
    shown = {name: (flags and spec.flag) or name for name, spec in specs.items()}
    for name, value in given.items():
        if problem := _problem(name, value, specs[name]):
            raise JaxgaError(f"{shown[name]} must be {problem}, not {value!r}.")
    if "budget" in given and "costs" not in given:
        raise JaxgaError(f"{shown['budget']} needs {shown['costs']}.")
    module = is_module(given.get("estimator"))
    if not module and (own := sorted({"optimizer", "loss"} & {*given})):
        raise JaxgaError(f"{own[0]} is for a flax module, which the estimator is not.")
    if given.get("method", "scout") != "scout" and "pair_coverage" in given:
        raise JaxgaError(f"{shown['pair_coverage']} needs {shown['method']} scout.")
    if "optimizer" in given and (own := sorted({"learning_rate", "weight_decay"} & {*given})):
        raise JaxgaError(f"Your optimizer has its own settings, so leave {own[0]} out.")
    clashes = [("outer_folds", "holdout"), ("preset", "tolerance"), ("preset", "pair_coverage")]
    if given.get("min_features", 0) > given.get("max_features", float("inf")):
        clashes.append(("min_features", "max_features"))
    if given.get("outer_folds") == 0:
        clashes += [("outer_folds", "judge"), ("outer_folds", "baselines")]
    if given.get("search") == "exhaustive":
        clashes += [("search", name) for name in options.genetic_options]
    if given.get("estimator", "ann") != "ann" and isinstance(options, SearchOptions):
        unused = _NETWORK_ONLY[: 1 if module or given["estimator"] == "linear" else None]
        clashes += [("estimator", name) for name in unused if given.get(name) != "auto"]
    for first, second in clashes:
        if first in given and second in given:
            raise JaxgaError(
                f"{shown[first]} {given[first]} contradicts {shown[second]} {given[second]}."
            )


def _problem(name: str, value: Any, spec: Spec) -> str | None:
    """What the value should have been, if it is not."""
    if name in ("estimator", "judge") and not isinstance(value, str):
        usable = is_module(value) or (hasattr(value, "fit") and not isinstance(value, type))
        return None if usable else "a model's name, a scikit-learn estimator or a flax module"
    if name in ("cv", "outer_folds", "random_state") and not isinstance(value, Real | str):
        return None
    if spec.choices:
        return None if value in spec.choices else f"one of {', '.join(spec.choices)}"
    if name == "hidden":
        widths = value if isinstance(value, Sequence) else [0]
        sound = all(isinstance(width, Integral) and int(width) > 0 for width in widths)
        if (
            sound
            and 0 < len(widths) <= limits.MAX_LAYERS
            and sum(widths) <= limits.MAX_HIDDEN_UNITS
        ):
            return None
        return f"1 to {limits.MAX_LAYERS} widths that add up to at most {limits.MAX_HIDDEN_UNITS}"
    if spec.kind is int and (name, value) in (("outer_folds", 1), ("n_jobs", 0)):
        return "0, or at least 2" if value else "at least 1"
    return _number_problem(value, spec) if spec.kind in (int, float) else None


def _number_problem(value: Any, spec: Spec) -> str | None:
    if not isinstance(value, Integral if spec.kind is int else Real):
        return "a whole number" if spec.kind is int else "a number"
    value = float(value)
    if not (value > spec.low if spec.open_ends else value >= spec.low):
        return f"{'above' if spec.open_ends else 'at least'} {spec.low:,}"
    if not (value < spec.high if spec.open_ends else value <= spec.high) or value == float("inf"):
        return f"{'below' if spec.open_ends else 'at most'} {spec.high:,}"
    return None
