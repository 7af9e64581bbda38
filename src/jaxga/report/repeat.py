"""The command, or the Python call, that repeats a run."""

import ast
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from jaxga.options import AssessmentOptions, SearchOptions, changed_options

_LONGEST = 20_000
"""Characters of one value. A list of splits may have millions."""
_ELIDED = re.compile(r"\.\.\.|<.*>|RandomState\(|# attributes")
"""What shows that a `repr` is no code."""


def with_command(result: Any, command: str) -> Any:
    return replace(result, provenance=replace(result.provenance, command=command))


def shell_command(words: Sequence[str], seed: int) -> str:
    return shlex.join([*words, "--seed", str(seed)])


def fit_call(selector: SearchOptions, seed: int, *rows: Any) -> str:
    """`rows` are the groups, the sample weights and the order."""
    return f"{_selector(selector, seed)}.fit({', '.join(_table(rows))})"


def assess_call(selector: SearchOptions, options: AssessmentOptions, seed: int, *rows: Any) -> str:
    arguments = [_selector(selector, seed), *_table(rows), *_keywords(changed_options(options))]
    return f"jaxga.assess({', '.join(arguments)})"


def _selector(selector: SearchOptions, seed: int) -> str:
    given = changed_options(selector) | {"random_state": seed}
    for name in ("checkpoint", "verbose"):  # Neither changes the result.
        given.pop(name, None)
    return f"jaxga.{type(selector).__name__}({', '.join(_keywords(given))})"


def _table(rows: Sequence[Any]) -> list[str]:
    pairs = zip(("groups", "sample_weight", "order"), rows, strict=True)
    return ["X", "y", *(f"{name}={name}" for name, given in pairs if given is not None)]


def _keywords(given: dict[str, Any]) -> list[str]:
    """A value that cannot be written out, such as a function, goes by its option's name."""
    return [f"{name}={_code(value) or name}" for name, value in given.items()]


def _code(value: Any) -> str | None:
    """
    >>> _code([np.int64(3), "a  b"]), _code(len)
    ("[3, 'a  b']", None)
    """
    with np.printoptions(legacy="1.25"):  # Scalars print as Python's do.
        text = repr(value)
    if len(text) > _LONGEST:
        return None
    with suppress(ValueError, SyntaxError):
        ast.literal_eval(text)
        return text
    is_estimator_or_splitter = hasattr(value, "get_params") or hasattr(value, "split")
    if is_estimator_or_splitter and not _ELIDED.search(text):
        return re.sub(r"\n\s*", " ", text)
    return None
