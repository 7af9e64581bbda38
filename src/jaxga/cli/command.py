"""What every command does before and after its work."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxga.cli.options import OwnSplitOptions, RunOptions, TableOptions
from jaxga.cli.terminal import say
from jaxga.errors import JaxgaError
from jaxga.options import ModelOptions
from jaxga.report import folder
from jaxga.stopwatch import timed
from jaxga.tables.costs import read_costs
from jaxga.tables.dataset import Dataset
from jaxga.tables.guess import copies_of_target
from jaxga.tables.join import Join
from jaxga.tables.names import find_columns, listing, quote
from jaxga.tables.read import Table, read_table
from jaxga.tables.roles import Roles, assign_roles
from jaxga.tables.sentinels import refuse_sentinels
from jaxga.tables.synthetic import synthetic_table

if TYPE_CHECKING:
    from jaxga.core.setup import Connections, Run
    from jaxga.report.progress import ProgressDisplay

SYNTHETIC = "the built-in synthetic table"


@dataclass(frozen=True)
class Command:
    table: str
    roles: Roles
    with_dropped: Dataset
    """The dataset, with those of the dropped columns that a baseline names."""
    run: RunOptions
    connections: "Connections"
    display: "ProgressDisplay"

    @property
    def dataset(self) -> Dataset:
        return self.roles.dataset

    @property
    def speaks(self) -> bool:
        """In a run on several hosts, only the first process prints and writes."""
        return self.connections.hosts.index == 0

    @property
    def checkpoint(self) -> Path | None:
        return self.run.out and self.run.out / folder.SCORES

    def open(self, options: ModelOptions) -> "AbstractContextManager[Run]":
        from jaxga.core.setup import open_run
        from jaxga.paper.protocol import preset_named

        return open_run(self.dataset, options, preset_named(options.preset), self.connections)

    def costs(self, source: str) -> dict[str, float]:
        return read_costs(source, self.dataset.names, list(self.roles.frame.columns))

    def features(
        self, given: Sequence[Any] | None, option: str, among: Dataset | None = None
    ) -> list[str]:
        """The columns that an option names, `among` those of a dataset: by default, the run's."""
        if not given:
            return []
        columns = list(self.roles.frame.columns)
        names = [columns[at] for at in find_columns(columns, column_list(given, columns), option)]
        allowed = among or self.dataset
        if others := [name for name in names if name not in allowed.names]:
            raise JaxgaError(
                f"{option}: {listing(others)} is no feature, but the target, the groups, the time"
                " or dropped."
            )
        return names

    def refuse_copies_of_target(self, keep: Sequence[str]) -> None:
        """A search would find only the column that is the target itself, unless it is kept."""
        if copies := [name for name in copies_of_target(self.dataset) if name not in keep]:
            raise JaxgaError(
                f"The target {quote(self.roles.target)} is repeated, row for row, in"
                f" {listing(copies)}. Leave that out with --drop, or name it in --keep if it is"
                " known before the target is."
            )

    def show(self, result: Any) -> None:
        from jaxga.report.document import to_json
        from jaxga.report.text import summary

        self.display.close()
        if self.speaks:
            say(*([to_json(result, self.table)] if self.run.json else summary(result)), err=False)

    def finish(self, result: Any, words: Sequence[str]) -> None:
        """`words` are the command line. The result is printed first, so that a full disk cannot
        lose it."""
        from jaxga.report.repeat import shell_command, with_command

        result = with_command(result, shell_command(words, result.provenance.seed))
        self.show(result)
        if (out := self.run.out) and self.speaks:
            from jaxga.report.files import write_files

            earlier = folder.publish(out, lambda d: write_files(d, result, self.roles, self.table))
            say(
                f"Wrote {out / 'report.html'}."
                + f" Earlier results are in {earlier}." * bool(earlier)
            )


@contextmanager
def start(
    table: str | None,
    reading: TableOptions,
    own: OwnSplitOptions,
    run: RunOptions,
    task: str | None,
    costs: str | None = None,
    wanted: Sequence[Any] = (),
    baselines: Sequence[Any] = (),
) -> Iterator[Command]:
    """`wanted` are columns that options name as features. `baselines` need not be features."""
    set_up_jax()
    with ExitStack() as stack, timed("starting"):
        # JAX takes most of a second to import, which reading the table hides.
        importing = stack.enter_context(ThreadPoolExecutor(1)).submit(import_module, "jax")
        with timed("reading"):
            roles, with_dropped = _read(table, reading, own, task, wanted, baselines)
        importing.result()
        from jaxga.core.setup import Connections
        from jaxga.engine.hosts import Hosts, join_hosts
        from jaxga.report.progress import ProgressDisplay

        hosts = Hosts()
        if run.coordinator:
            hosts = join_hosts(run.coordinator, run.processes, run.process_id)
        display = stack.enter_context(closing(ProgressDisplay()))
        connections = Connections(hosts=hosts)
        if hosts.index == 0:
            connections = Connections(display, hosts)
            if run.out:
                sources = (table, own.test, reading.join, costs)
                inputs = [Path(name).expanduser() for name in sources if name]
                stack.enter_context(folder.claim(run.out, inputs))
            say(f"Using {table or SYNTHETIC}.", *roles.summary, "")
        yield Command(table or SYNTHETIC, roles, with_dropped, run, connections, display)


def column_list(given: Sequence[Any] | None, names: Sequence[str]) -> list[str]:
    """Names given one by one or with commas between them. A column's own comma is respected."""
    items = [[text] if text in names else text.split(",") for text in given or ()]
    return [name for item in items for name in item if name.strip()]


def _read(
    table: str | None,
    reading: TableOptions,
    own: OwnSplitOptions,
    task: str | None,
    wanted: Sequence[Any],
    baselines: Sequence[Any],
) -> tuple[Roles, Dataset]:
    refuse_shared_input({"the table": table, "--test": own.test, "--join": reading.join})
    source = Table(synthetic_table(), ()) if table is None else read_table(table, **reading.layout)
    test = None if own.test is None else read_table(own.test, **reading.layout)
    if reading.join is not None:
        join = Join(reading.join, source, reading.decimal)
        join.require_match(source)
        source, test = join(source), test and join(test)
        source = replace(source, notes=(*source.notes, *join.notes()))
    names = list(source.frame.columns)
    drop, features = column_list(reading.drop, names), column_list(wanted, names)
    assign = partial(
        assign_roles,
        source,
        groups=reading.groups,
        task=task,
        order_by=own.order_by,
        test=test,
        missing=reading.missing or (),
        categorical=column_list(reading.categorical, names),
    )
    roles = widest = assign(target=reading.target, drop=drop, wanted=features)
    compared = [
        names[at] for at in find_columns(names, column_list(baselines, names), "--baseline")
    ]
    if {*compared} - {*roles.dataset.names}:
        dropped = {names[at] for at in find_columns(names, drop, "--drop")} - {*compared}
        widest = assign(target=roles.target, drop=[*dropped], wanted=[*features, *compared])
    if "" not in (reading.missing or ()):
        refuse_sentinels(widest.dataset, roles.target)
    return roles, widest.dataset


def refuse_shared_input(sources: dict[str, str | None]) -> None:
    """`sources` has the file that each option names."""
    piped = [option for option, source in sources.items() if source == "-"]
    if len(piped) > 1:
        raise JaxgaError(f"Standard input cannot be both {piped[0]} and {piped[1]}.")


def set_up_jax() -> None:
    """The command owns its process, so it may set what the library never touches."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
