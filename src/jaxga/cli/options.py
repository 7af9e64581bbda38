"""The options of the command line alone, and the typer parameters for every option."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxga.checks import check
from jaxga.errors import JaxgaError
from jaxga.options import Spec, changed_options, option, specs_of


@dataclass(kw_only=True)
class RoleOptions:
    target: str | None = option("--target", str, "The column to predict.")
    groups: str | None = option(
        "--groups", str, "The column whose rows belong together, such as a subject, or 'none'."
    )
    drop: list[str] | None = option("--drop", list, "Columns that are not features.")


@dataclass(kw_only=True)
class FileOptions:
    sheet: str | None = option("--sheet", str, "The sheet of a workbook.")
    decimal: str | None = option(
        "--decimal", str, "The decimal mark, where a file is ambiguous.", choices=(".", ",")
    )
    header: bool | None = option(
        "--header/--no-header", bool, "Whether the first row names the columns, where unclear."
    )
    missing: list[str] | None = option(
        "--missing", list, "A cell that means missing; * is any word among numbers. Repeatable."
    )
    categorical: list[str] | None = option("--categorical", list, "Columns whose cells are levels.")
    transpose: bool = option("--transpose", bool, "The table has a column for each example.", False)
    join: str | None = option(
        "--join", str, "A table of more columns, such as labels, matched on the first column."
    )

    @property
    def layout(self) -> dict[str, Any]:
        """The options that `read_table` takes."""
        return {name: getattr(self, name) for name in ("sheet", "decimal", "header", "transpose")}


@dataclass(kw_only=True)
class PredictOptions(FileOptions):
    trust: list[str] | None = option(
        "--trust", list, "A type in your own saved estimator that may run code. Repeatable."
    )


@dataclass(kw_only=True)
class TableOptions(FileOptions, RoleOptions):
    pass


@dataclass(kw_only=True)
class OwnSplitOptions:
    test: str | None = option("--test", str, "A table of test rows, matched by column name.")
    order_by: str | None = option("--order-by", str, "A time column: splits only look forward.")


@dataclass(kw_only=True)
class RunOptions:
    out: Path | None = option(
        "--out", Path, "A folder for the report and the scores. A run resumes from it."
    )
    json: bool = option("--json", bool, "Print one JSON object.", False)
    coordinator: str | None = option(
        "--coordinator", str, "HOST:PORT of process 0 in a run on several hosts, or 'auto'."
    )
    processes: int | None = option("--processes", int, "How many processes join it.", low=1)
    process_id: int | None = option("--process-id", int, "This one's number, from 0.", low=0)

    def __post_init__(self) -> None:
        numbers = (self.processes, self.process_id)
        if self.coordinator in (None, "auto"):
            if numbers != (None, None):
                raise JaxgaError("--processes and --process-id need --coordinator HOST:PORT.")
        elif None in numbers or (self.process_id or 0) >= (self.processes or 0):
            raise JaxgaError("--coordinator needs --processes N and a --process-id below N.")


Table = Annotated[
    str | None,
    typer.Argument(
        metavar="[TABLE]",
        help="Delimited text, Excel, Parquet or ARFF; - is standard input. "
        "Default: the built-in synthetic table.",
    ),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of `jaxga evolve`.")]
NewTable = Annotated[
    str, typer.Argument(metavar="TABLE", help="The rows to predict; - is standard input.")
]


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Let typer see the fields of a command's option classes as its parameters.

    The command takes its arguments, then one parameter for each class of options.
    """
    own = inspect.signature(command).parameters.values()
    arguments = [parameter for parameter in own if not is_dataclass(parameter.annotation)]
    offered = {
        group: {name: spec for name, spec in specs_of(group).items() if spec.flag}
        for group in [parameter.annotation for parameter in own if parameter not in arguments]
    }

    def wrapper(**given: Any) -> None:
        parts = [
            group(**{name: _parse(given[name], spec) for name, spec in specs.items()})
            for group, specs in offered.items()
        ]
        for part in parts:
            check(part, flags=True)
        command(*(given[argument.name] for argument in arguments), *parts)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [
        each.replace(kind=keyword, default=None if each.annotation is Table else each.empty)
        for each in arguments
    ] + [
        inspect.Parameter(f.name, keyword, default=f.default, annotation=_annotation(specs[f.name]))
        for group, specs in offered.items()
        for f in fields(group)
        if f.name in specs
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    wrapper.__name__, wrapper.__doc__ = command.__name__, command.__doc__
    return wrapper


def command_line(name: str, table: str | None, *parts: Any) -> list[str]:
    """The words that give these options again, but for the seed."""
    words = ["jaxga", name]
    if table is not None:
        words.append(f"./{table}" if table.startswith("-") and table != "-" else table)
    for part in parts:
        for key, value in changed_options(part).items():
            if key != "random_state":
                words += _words(specs_of(part)[key], value)
    return words


def _words(spec: Spec, value: Any) -> list[str]:
    on, _, off = str(spec.flag).partition("/")
    if spec.kind is bool:
        return [on if value else off]
    if spec.kind is tuple:
        return [on, ",".join(map(str, value))]
    return [word for each in (value if spec.kind is list else [value]) for word in (on, str(each))]


def _annotation(spec: Spec) -> Any:
    kind = {tuple: str, list: list[str]}.get(spec.kind, spec.kind)
    metavar = "|".join(spec.choices) or {tuple: "N,N", list: "A,B"}.get(spec.kind)
    metavar = {"--missing": "TEXT", "--join": "TABLE", "--trust": "TYPE"}.get(
        str(spec.flag), metavar
    )
    text = f"{spec.help} {spec.on_command_line}".strip()
    return Annotated[
        kind | None, typer.Option(spec.flag, help=text, metavar=metavar, show_default=False)
    ]


def _parse(value: Any, spec: Spec) -> Any:
    if value is not None and spec.kind is tuple:
        try:
            return tuple(int(part) for part in value.replace(",", " ").split())
        except ValueError:
            raise JaxgaError(f"{spec.flag} takes numbers such as 18,16,8, not {value!r}.") from None
    return value.lower() if value and spec.choices else value
