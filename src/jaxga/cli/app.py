"""The commands. Heavy imports wait until the options have been accepted."""

import gc
import io
import logging
import os
import sys
from dataclasses import replace

import typer

from jaxga.cli.options import (
    Folder,
    NewTable,
    OwnSplitOptions,
    PredictOptions,
    RunOptions,
    Table,
    TableOptions,
    command_line,
    with_options,
)
from jaxga.cli.terminal import say
from jaxga.errors import JaxgaError
from jaxga.options import (
    AssessmentOptions,
    ModelOptions,
    RankOptions,
    ReproduceOptions,
    SearchOptions,
    SplitOptions,
)

INTERRUPTED = 130

app = typer.Typer(
    help="Which columns does a model need, and is the gain real?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.command()
@with_options
def evolve(
    table: Table,
    reading: TableOptions,
    search: SearchOptions,
    assessment: AssessmentOptions,
    own: OwnSplitOptions,
    run: RunOptions,
) -> None:
    """Search for a subset of columns, then measure it on rows that the search never saw."""
    from jaxga.cli.command import start

    words = command_line("evolve", table, reading, search, assessment, own)
    wanted = [*(search.keep or ()), *(search.together or ())]
    compared = assessment.baselines or ()
    with start(table, reading, own, run, search.task, search.costs, wanted, compared) as command:
        from jaxga.core import evolve as core

        keep = command.features(search.keep, "--keep")
        command.refuse_copies_of_target(keep)
        search = replace(
            search,
            keep=keep or None,
            together=search.together
            and [command.features([each], "--together") for each in search.together],
            costs=None if search.costs is None else command.costs(search.costs),
            checkpoint=command.checkpoint,
        )
        baselines = [
            command.features([each], "--baseline", command.with_dropped) for each in compared
        ]
        try:
            with command.open(search) as opened:
                result = core.evolve(
                    opened,
                    command.dataset,
                    search,
                    replace(assessment, baselines=baselines or None),
                    refitted=bool(run.out),
                    with_dropped=command.with_dropped,
                )
        except core.Interrupted as stop:
            command.show(stop.result)
            raise
        command.finish(result, words)


@app.command()
@with_options
def predict(folder: Folder, table: NewTable, reading: PredictOptions) -> None:
    """Apply a saved model to new rows, and print its predictions as CSV."""
    from jaxga.cli.predict import predict_table

    predict_table(folder, table, reading)


@app.command()
@with_options
def rank(
    table: Table,
    reading: TableOptions,
    ranking: RankOptions,
    model: ModelOptions,
    splits: SplitOptions,
    own: OwnSplitOptions,
    run: RunOptions,
) -> None:
    """Order the columns, strongest first."""
    from jaxga.cli.command import start

    words = command_line("rank", table, reading, ranking, model, splits, own)
    with start(table, reading, own, run, model.task) as command:
        from jaxga.core import rank as core

        model = replace(model, checkpoint=command.checkpoint)
        with command.open(model) as opened:
            result = core.rank(opened, command.dataset, model, ranking, splits)
        command.finish(result, words)


@app.command()
@with_options
def reproduce(
    table: Table, reading: TableOptions, options: ReproduceOptions, run: RunOptions
) -> None:
    """Run every experiment of the paper, with the paper's figures beside ours."""
    from jaxga.cli.command import start

    words = command_line("reproduce", table, reading, options)
    with start(table, reading, OwnSplitOptions(), run, "classification") as command:
        from jaxga.paper import reproduce as paper

        options = replace(options, checkpoint=command.checkpoint)
        command.finish(paper.reproduce(command.dataset, options, command.connections), words)


def main() -> None:
    """Turn every expected failure into one line and an exit status."""
    # Importing and tracing make many objects and little garbage.
    gc.set_threshold(200_000)
    logging.getLogger("jaxga").addHandler(logging.StreamHandler())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status: object = 0
    try:
        app()
    except SystemExit as stop:
        status = stop.code
    except (JaxgaError, OSError, MemoryError) as error:
        say(f"Error: {str(error) or 'out of memory'}")
        status = 1
    if status in (1, INTERRUPTED):
        # A compiled loop cannot be cancelled, and a normal exit would wait for it, or for the
        # other hosts. The store has been saved by now.
        sys.stderr.flush()
        os._exit(1 if status == 1 else INTERRUPTED)
    gc.freeze()  # spares the last collection
    sys.exit(status)  # type: ignore[arg-type]
