"""The `--out` folder: claimed before the work, written whole, and never overwritten."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from jaxga.errors import JaxgaError

RESULT = "result.json"
OUTPUTS = (RESULT, "report.html", "history.csv", "subsets.csv", "ranking.csv", "reduced.csv")
SCORES = "scores.sqlite"
_DRAFT = ".jaxga-draft"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Prove that the folder can be written, and keep other runs out of it."""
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
        for path in draft.iterdir():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        if present := [name for name in OUTPUTS if (folder / name).exists()]:
            (folder / "earlier").mkdir(exist_ok=True)
            stamp = time.strftime("%Y%m%d-%H%M%S-")
            earlier = Path(tempfile.mkdtemp(prefix=stamp, dir=folder / "earlier"))
            shutil.copymode(folder, earlier)
            for name in present:
                (folder / name).rename(earlier / name)
        for path in sorted(draft.iterdir(), key=lambda path: path.name == RESULT):
            path.rename(folder / path.name)
    except OSError as error:
        raise JaxgaError(f"Cannot write the report to {folder}: {error.strerror}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return earlier
