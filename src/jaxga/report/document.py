"""A result as one JSON object."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

from jaxga.core.results import Evolution, Ranking
from jaxga.paper.results import Reproduction

FORMAT_VERSION = 1
_IN_OWN_FILES = ("subsets", "history", "predictions", "predictor", "effects")

Result = Evolution | Ranking | Reproduction


def document(result: Result, table: str) -> dict[str, Any]:
    """The result's fields, but for the long lists that have files of their own."""
    body = {f.name: getattr(result, f.name) for f in fields(result) if f.name not in _IN_OWN_FILES}
    if isinstance(result, Evolution):
        body["p_value"] = result.p_value
    provenance = _plain(body.pop("provenance"))
    return {"format_version": FORMAT_VERSION, "table": table, **_plain(body), **provenance}


def to_json(result: Result, table: str, indent: int | None = None) -> str:
    return json.dumps(document(result, table), allow_nan=False, indent=indent)


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity, so those become null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
