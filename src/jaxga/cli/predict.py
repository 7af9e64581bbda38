"""`jaxga predict`: CSV to standard output as it comes, and then the score."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from jaxga.cli.command import column_list, refuse_shared_input, set_up_jax
from jaxga.cli.options import FileOptions
from jaxga.cli.terminal import printable, say
from jaxga.tables.blocks import read_blocks
from jaxga.tables.grid import Table
from jaxga.tables.join import Join
from jaxga.tables.names import count, listing, quote


def predict_table(folder: Path, table: str, options: FileOptions) -> None:
    set_up_jax()
    from jaxga.core.predict import Prediction
    from jaxga.core.saving import load
    from jaxga.report.answers import new_frame
    from jaxga.report.spreadsheet import csv_text
    from jaxga.report.words import metric_label, number, scale_for

    refuse_shared_input({"the table": table, "--join": options.join})
    prediction = Prediction(predictor := load(folder), options.missing or ())
    prediction.require_levels(column_list(options.categorical, predictor.like.names))
    features, skipped = predictor.features, list[int]()
    layout = options.layout
    if options.header is None:
        layout["header"] = not predictor.origin.unnamed
    blocks = read_blocks(table, features[0] if len(features) == 1 else None, **layout)
    if options.join is not None:
        blocks = _joined(blocks, options.join, options.decimal)
    for block in blocks:
        skipped += block.empty_lines
        if block.notes:
            say(*block.notes)
        if block.frame.empty:
            continue
        first, frame = not prediction.rows, new_frame(prediction(block), predictor)
        for text in csv_text(frame, header=first):
            shown = "\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text
            sys.stdout.buffer.write(shown.encode())
    sys.stdout.flush()
    if skipped:
        say(f"No prediction for {count(len(skipped), 'empty row')}: line {listing(skipped)}.")
    for name, cells in prediction.unseen.items():
        say(f"In {quote(name)}, {count(cells, 'cell')} held a new level, which counts as empty.")
    if prediction.has_target:
        (score, rows), metric, classes = (
            prediction.score(),
            prediction.metric,
            predictor.like.classes,
        )
        label = metric_label(
            metric.name, str(classes[metric.positive]) if classes and metric.of_one_class else None
        )
        others = f" The other {prediction.rows - rows:,} have no target that the model knows."
        say(
            f"Score: {number(score, scale=scale_for(metric.name, score))} "
            f"({label}, on {count(rows, 'row')})." + others * (rows < prediction.rows)
        )


def _joined(blocks: Iterator[Table], source: str, decimal: str | None) -> Iterator[Table]:
    first = next(blocks)
    join = Join(source, first, decimal)
    yield from map(join, chain([first], blocks))
    if notes := join.notes():
        say(*notes)
