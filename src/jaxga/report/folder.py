"""The `--out` folder: claimed before the work, written whole, and never overwritten."""

import csv
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from jaxga.core import MODEL
from jaxga.errors import JaxgaError

RESULT = "result.json"
_FIRST_OUTPUTS = (RESULT, "report.html", "history.csv", "subsets.csv", "ranking.csv", "reduced.csv")
"""All that version 0.1.0 wrote."""
_FIGURES = (
    "curve sizing subsets convergence diversity folds roc residuals groups stability permutations "
    "ablation ablation-correlation ablation-magnitude pca tsne ga-ann ga-svm controls "
    "effects pairs calibration"
)
"""With those that only earlier releases wrote, so that new results displace them too."""
OUTPUTS = (
    *_FIRST_OUTPUTS,
    "predictions.csv",
    "effects.csv",
    "methods.txt",
    MODEL,
    *(f"figure-{name}.svg" for name in _FIGURES.split()),
)
SCORES = "scores.sqlite"
_DRAFT = ".jaxga-draft"
_WRITTEN = ".jaxga-written"
"""Holds the checksum of each file that jaxga has put in the folder."""
_EARLIER = "earlier"
_BEGINNINGS = {
    "report.html": "<title>jaxga ",
    "history.csv": '"generation","best_search_score",',
    "subsets.csv": '"size","search_score","status","columns"',
    "ranking.csv": '"feature","',
}


@contextmanager
def claim(folder: Path, inputs: Sequence[Path] = ()) -> Iterator[None]:
    """Prove that the folder can be written with no harm to a user's file, and keep other runs out.

    `inputs` are the tables that the run reads.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"\0")
        held = FileLock(folder / ".jaxga-lock").acquire(timeout=0)
    except Timeout:
        raise JaxgaError(f"Another run is using {folder}. Wait, or choose another --out.") from None
    except OSError as error:
        raise JaxgaError(f"Cannot write to {folder}: {error.strerror}.") from error
    with held:
        for path in _earlier_files(folder):
            if any(table.exists() and table.samefile(path) for table in inputs):
                raise JaxgaError(
                    f"The results would replace the table {path}. Choose another --out."
                )
        yield


def publish(folder: Path, write: Callable[[Path], None]) -> Path | None:
    """Have `write` fill a draft folder, then move its files in. Returns where earlier ones went.

    The result file leaves first and arrives last, so the files beside it are always its own.
    """
    draft, earlier = folder / _DRAFT, None
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        write(draft)
        present = _earlier_files(folder)
        with (folder / _WRITTEN).open("a") as record:
            record.writelines(f"{_checksum(path)}\n" for path in (*present, *draft.iterdir()))
        for path in (*draft.iterdir(), folder / _WRITTEN):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if present:
            (folder / _EARLIER).mkdir(exist_ok=True)
            stamp = time.strftime("%Y%m%d-%H%M%S-")
            earlier = Path(tempfile.mkdtemp(prefix=stamp, dir=folder / _EARLIER))
            shutil.copymode(folder, earlier)
            for path in present:
                path.rename(earlier / path.name)
        for path in sorted(draft.iterdir(), key=lambda path: path.name == RESULT):
            path.rename(folder / path.name)
    except OSError as error:
        raise JaxgaError(f"Cannot write the report to {folder}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return earlier


def _earlier_files(folder: Path) -> list[Path]:
    """The files that new results would displace. It is an error if jaxga did not write one."""
    present = [folder / name for name in OUTPUTS if os.path.lexists(folder / name)]
    record = folder / _WRITTEN
    known = set(record.read_text(errors="replace").split()) if record.exists() else None

    def is_ours(path: Path) -> bool:
        if path.is_symlink() or not path.is_file():
            return False
        return _looks_like_ours(path) if known is None else _checksum(path) in known

    others = [path for path in present if not is_ours(path)]
    if present and (folder / _EARLIER).is_file():
        others.append(folder / _EARLIER)
    if others:
        raise JaxgaError(
            f"{others[0]} is in the way of the results, and jaxga did not write it, or it was"
            " changed since. Move it, or choose another --out."
        )
    return present


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _looks_like_ours(path: Path) -> bool:
    """In a folder without checksums, as 0.1.0 wrote them: is this a part of the result there?"""
    with suppress(OSError, ValueError, LookupError, TypeError, StopIteration, csv.Error):
        result = json.loads((path.parent / RESULT).read_bytes())
        if path.name not in _FIRST_OUTPUTS or not {"format_version", "table", "versions"} <= set(
            result
        ):
            return False
        with path.open(encoding="utf-8-sig", newline="") as file:
            if path.name != "reduced.csv":
                return _BEGINNINGS.get(path.name, "") in file.read(500)
            names = next(csv.reader(file))
        chosen = result.get("selected") or [
            entry["feature"] for entry in result["ranking"] if not entry["redundant_with"]
        ]
        wanted = {*chosen, *(f"'{name}" for name in chosen)}
        found = sum(name in wanted for name in names)
        others = set(names) & set(result.get("features", ())) - set(chosen)
        return found == len(chosen) and 0 < len(names) - found <= 3 and not others
    return False
