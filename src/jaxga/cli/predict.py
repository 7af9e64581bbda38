"""`jaxga predict`: CSV to standard output as it comes, and then the score."""

import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from jaxga.cli.command import column_list, refuse_shared_input, set_up_jax
from jaxga.cli.options import PredictOptions
from jaxga.cli.terminal import printable, say
from jaxga.report.spreadsheet import csv_text
from jaxga.tables.blocks import read_blocks
from jaxga.tables.grid import Table
from jaxga.tables.join import Join
from jaxga.tables.names import count, listing


def predict_table(folder: Path, table: str, options: PredictOptions) -> None:
    set_up_jax()
    from jaxga.core.predict import Prediction
    from jaxga.core.saving import load
    from jaxga.report.answers import new_frame
    from jaxga.report.words import metric_label, number, scale_for

    refuse_shared_input({"the table": table, "--join": options.join})
    predictor = load(folder, options.trust or ())
    prediction = Prediction(predictor, options.missing or (), options.decimal)
    prediction.require_levels(column_list(options.categorical, predictor.names))
    features, skipped = predictor.features, list[int]()
    layout = options.layout
    if options.header is None:
        layout["header"] = not predictor.origin.unnamed
    blocks = read_blocks(table, features[0] if len(features) == 1 else None, **layout)
    if options.join is not None:
        blocks = _joined(blocks, options.join, options.decimal)
    new_rows, waiting, printed = prediction.new_rows, list[pd.DataFrame](), False
    for block in blocks:
        skipped += block.empty_lines
        if block.notes:
            say(*block.notes)
        if not block.frame.empty:
            waiting.append(new_frame(prediction(block), predictor))
        if waiting and not new_rows.unfilled:  # A column that stays empty is an error.
            _print(waiting, header=not printed)
            waiting, printed = [], True
    unusual = new_rows.finish()
    _print(waiting, header=not printed)
    if skipped:
        say(f"No prediction for {count(len(skipped), 'empty row')}: line {listing(skipped)}.")
    if unusual:
        say(*unusual)
    if prediction.has_target:
        (score, rows), metric, classes = (
            prediction.score(),
            prediction.metric,
            predictor.classes,
        )
        label = metric_label(
            metric.name, str(classes[metric.positive]) if classes and metric.of_one_class else None
        )
        others = f" The other {new_rows.rows - rows:,} have no target that the model knows."
        say(
            f"Score: {number(score, scale=scale_for(metric.name, score))} "
            f"({label}, on {count(rows, 'row')})." + others * (rows < new_rows.rows)
        )


def _print(frames: Sequence[pd.DataFrame], *, header: bool) -> None:
    for at, frame in enumerate(frames):
        for text in csv_text(frame, header=header and not at):
            shown = "\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text
            sys.stdout.buffer.write(shown.encode())
    sys.stdout.flush()


def _joined(blocks: Iterator[Table], source: str, decimal: str | None) -> Iterator[Table]:
    first = next(blocks)
    join = Join(source, first, decimal)
    yield from map(join, chain([first], blocks))
    if notes := join.notes():
        say(*notes)
