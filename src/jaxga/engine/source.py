"""Stored traces and scores are only good for the code that made them."""

from functools import cache
from pathlib import Path

from jaxga.resampling.folds import fingerprint


@cache
def source_fingerprint() -> str:
    """A digest of all of jaxga's code."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return fingerprint(*(path.read_bytes() for path in files))
