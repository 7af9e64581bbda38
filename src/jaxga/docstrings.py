"""Fills in the numpydoc entries that several public docstrings share, so each is written once."""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from jaxga.options import Spec, specs_of

Public = TypeVar("Public", bound=Callable[..., Any])

_PLACEHOLDER = re.compile(r"^( *)\{([\w, ]+)\}$", re.MULTILINE)
_WIDTH = 88

_DATA = {
    "X": (
        "array-like or data frame of shape (rows, columns)",
        "The table. An array holds numbers, with NaN where a value is missing. A pandas or polars "
        "frame may also hold text, categories and dates.",
    ),
    "y": ("array-like of shape (rows,)", "The target: each row's class or value."),
    "groups": (
        'array-like of shape (rows,) or "none"',
        "Each row's group, such as its subject. A group stays on one side of every split. jaxga "
        'also looks for rows that belong together, such as copies, unless this is "none".',
    ),
    "sample_weight": (
        "array-like of shape (rows,)",
        "Each row's weight, which is 0 or more. A row of zero weight takes no part.",
    ),
    "order": (
        "array-like of shape (rows,)",
        "Each row's time. Every split then trains on earlier rows and tests on later ones. A "
        "`TimeSeriesSplit` implies that the rows are already in time order.",
    ),
}
"""The type and the description of each argument that holds data."""


def documented(*option_classes: type) -> Callable[[Public], Public]:
    """Replace each line of a docstring such as `{X, y, cv}` by those parameters' entries.

    A name is an argument that holds data, or an option of one of these classes. `{options}`
    stands for every such option in the signature.
    """
    specs = {name: spec for each in option_classes for name, spec in specs_of(each).items()}
    entries = _DATA | {name: _described(spec) for name, spec in specs.items()}

    def decorate(public: Public) -> Public:
        parameters = inspect.signature(public).parameters

        def filled(placeholder: re.Match[str]) -> str:
            indent, names = placeholder[1], placeholder[2].split(", ")
            if names == ["options"]:
                names = [name for name in parameters if name in specs]
            text = "\n".join(_entry(parameters[name], *entries[name]) for name in names)
            return textwrap.indent(text, indent)

        if public.__doc__:  # Under `python -OO` there is none.
            public.__doc__ = _PLACEHOLDER.sub(filled, public.__doc__)
        return public

    return decorate


def naming_options(option_class: type) -> Callable[[Public], Public]:
    """Show a function's last parameter, `**options`, as the fields of the class that it fills.

    `help` then lists them, and a notebook completes them.
    """

    def decorate(function: Public) -> Public:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        named = [
            inspect.Parameter(
                field.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=field.default,
                annotation=field.type,
            )
            for field in sorted(fields(option_class), key=lambda field: bool(field.kw_only))
        ]
        function.__signature__ = signature.replace(parameters=own + named)  # type: ignore[attr-defined]
        return function

    return decorate


def _described(spec: Spec) -> tuple[str, str]:
    """An option's type and description, as they read in Python."""
    kind = spec.kind.__name__
    if spec.choices:
        kind = "{" + ", ".join(f'"{choice}"' for choice in spec.choices) + "}"
    return spec.python_type or kind, f"{spec.help} {spec.in_python}"


def _entry(parameter: inspect.Parameter, kind: str, description: str) -> str:
    heading = f"{parameter.name} : {kind}"
    if isinstance(parameter.default, str):
        heading += f', default="{parameter.default}"'
    elif parameter.default is not parameter.empty:
        heading += f", default={parameter.default}"
    lines = textwrap.wrap(description, _WIDTH, break_on_hyphens=False)
    return "\n    ".join([heading, *lines])
