"""The files of a report."""

from pathlib import Path
from typing import Any

from jaxga.data.roles import Roles
from jaxga.report.document import to_json
from jaxga.report.folder import RESULT


def write_files(folder: Path, result: Any, roles: Roles, table: str) -> None:
    (folder / RESULT).write_text(to_json(result, table), encoding="utf-8")
