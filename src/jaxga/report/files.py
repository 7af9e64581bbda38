"""The files of a report."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from jaxga.core import MODEL
from jaxga.core.predictor import Predictor
from jaxga.core.results import Evolution, Ranking
from jaxga.core.saving import save
from jaxga.core.stored_estimators import Unsavable
from jaxga.report import frames
from jaxga.report.answers import held_out_frame
from jaxga.report.document import Result, to_json
from jaxga.report.figures import Figures
from jaxga.report.folder import RESULT
from jaxga.report.methods import methods
from jaxga.report.page import render
from jaxga.report.spreadsheet import write_csv
from jaxga.tables.cells import Notation
from jaxga.tables.roles import Roles


def write_files(folder: Path, result: Result, roles: Roles | None, table: str) -> None:
    """Write the files that suit the result. `table` names its source. Python has no roles."""
    (folder / RESULT).write_text(to_json(result, table, indent=2) + "\n", encoding="utf-8")
    summary, target = (roles.summary, roles.target) if roles else ((), None)
    page = render(result, summary, target, table, figures := Figures())
    # A file's name may hold bytes that are not text.
    (folder / "report.html").write_text(page, encoding="utf-8", errors="backslashreplace")
    for name, image in figures.files.items():
        (folder / name).write_bytes(image)
    for name, frame in _tables(result, roles).items():
        if frame is not None and not frame.empty:
            write_csv(folder / name, frame)
    if isinstance(result, Evolution):
        paragraph = methods(result, target) + "\n"
        (folder / "methods.txt").write_text(paragraph, encoding="utf-8", errors="backslashreplace")
        if result.predictor:
            try:
                save(with_roles(result.predictor, result, roles), folder / MODEL)
            except Unsavable as error:
                (folder / MODEL).unlink(missing_ok=True)
                logging.getLogger("jaxga").warning("The report has no %s. %s", MODEL, error)


def with_roles(predictor: Predictor, result: Evolution, roles: Roles | None) -> Predictor:
    if roles is None:
        return predictor
    # What a look at the rows set aside were ids too.
    ids = [*roles.ids, *sorted({*roles.dataset.names} - {*result.features})]
    origin = replace(
        predictor.origin, target=roles.target, ids=ids, unnamed=roles.unnamed, missing=roles.missing
    )
    if predictor.classes is None:
        notation = roles.dataset.notations.get(roles.target, Notation())
        origin = replace(origin, target_notation=notation)
    return replace(predictor, origin=origin)


def _tables(result: Result, roles: Roles | None) -> dict[str, pd.DataFrame | None]:
    if isinstance(result, Evolution):
        return {
            "history.csv": frames.history(result),
            "subsets.csv": frames.subsets(result),
            "ranking.csv": frames.evidence(result),
            "reduced.csv": frames.reduced(roles, result.selected) if roles else None,
            "effects.csv": frames.effects(result.effects) if result.effects else None,
            "predictions.csv": held_out_frame(result.predictions) if result.predictions else None,
        }
    if isinstance(result, Ranking):
        return {
            "ranking.csv": frames.ranking(result),
            "reduced.csv": frames.reduced(roles, result.kept) if roles else None,
        }
    return {"ranking.csv": frames.paper_rankings(result)}
