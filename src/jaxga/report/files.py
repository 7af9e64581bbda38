"""The files of a report."""

from pathlib import Path

import pandas as pd

from jaxga.core.results import Evolution, Ranking
from jaxga.report import frames
from jaxga.report.document import Result, to_json
from jaxga.report.folder import RESULT
from jaxga.report.page import render
from jaxga.report.spreadsheet import write_csv
from jaxga.tables.roles import Roles


def write_files(folder: Path, result: Result, roles: Roles, table: str) -> None:
    """Write the JSON, the page and the CSV files that suit the result. `table` names its source."""
    (folder / RESULT).write_text(to_json(result, table, indent=2) + "\n", encoding="utf-8")
    page = render(result, roles.summary, table)
    # A file's name may hold bytes that are not text.
    (folder / "report.html").write_text(page, encoding="utf-8", errors="backslashreplace")
    for name, frame in _tables(result, roles).items():
        if not frame.empty:
            write_csv(folder / name, frame)


def _tables(result: Result, roles: Roles) -> dict[str, pd.DataFrame]:
    if isinstance(result, Evolution):
        return {
            "history.csv": frames.history(result),
            "subsets.csv": frames.subsets(result),
            "ranking.csv": frames.evidence(result),
            "reduced.csv": frames.reduced(roles, result.selected),
        }
    if isinstance(result, Ranking):
        return {
            "ranking.csv": frames.ranking(result),
            "reduced.csv": frames.reduced(roles, result.kept),
        }
    return {"ranking.csv": frames.paper_rankings(result)}
