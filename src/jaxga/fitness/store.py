"""Every job's result, kept so that none is trained twice. On disk, it is the checkpoint."""

import logging
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np

from jaxga.errors import JaxgaError

FORMAT_VERSION = 1
APPLICATION_ID = 0x4A584741
_SAVE_SECONDS = 1.0
_KEYS_PER_QUERY = 900
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE IF NOT EXISTS scores (
        context BLOB, subset BLOB, value BLOB, checksum INTEGER, PRIMARY KEY (context, subset)
    ) WITHOUT ROWID;
    COMMIT;
"""

Key = tuple[bytes, bytes]
"""The fingerprint of a job's data, split, seed, settings and engine; and its subset."""

logger = logging.getLogger("jaxga")


class Store:
    """A SQLite table of float64 vectors, in a file or, without a path, in memory."""

    def __init__(self, path: str | PathLike | None = None) -> None:
        self.path = None if path is None else Path(path)
        self._pending: list[tuple[bytes, bytes, bytes, int]] = []
        self._saved_at = time.monotonic()
        with self._guard():
            self._open()

    def get(self, keys: Sequence[Key]) -> list[np.ndarray | None]:
        self.save()
        wanted, found = defaultdict(list), {}
        for context, subset in keys:
            wanted[context].append(subset)
        with self._guard():
            for context, subsets in wanted.items():
                for start in range(0, len(subsets), _KEYS_PER_QUERY):
                    some = subsets[start : start + _KEYS_PER_QUERY]
                    query = (
                        "SELECT subset, value, checksum FROM scores "
                        f"WHERE context = ? AND subset IN ({','.join('?' * len(some))})"
                    )
                    for subset, value, checksum in self._db.execute(query, [context, *some]):
                        if isinstance(value, bytes) and checksum == zlib.crc32(subset + value):
                            found[context, subset] = np.frombuffer(value, "<f8")
        return [found.get(key) for key in keys]

    def put(self, entries: Iterable[tuple[Key, np.ndarray]]) -> None:
        for (context, subset), vector in entries:
            value = np.asarray(vector, "<f8").tobytes()
            self._pending.append((context, subset, value, zlib.crc32(subset + value)))
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Write what is pending, in one transaction."""
        pending, self._pending = self._pending, []
        if pending:
            with self._guard(), self._db:
                self._db.executemany("REPLACE INTO scores VALUES (?, ?, ?, ?)", pending)
        self._saved_at = time.monotonic()

    def close(self) -> None:
        try:
            self.save()
        finally:
            self._db.close()

    def _open(self) -> None:
        self._db = sqlite3.connect(self.path or ":memory:", timeout=60)
        application, version, tables = (
            self._db.execute(query).fetchone()[0]
            for query in (
                "PRAGMA application_id",
                "PRAGMA user_version",
                "SELECT count(*) FROM sqlite_master",
            )
        )
        if tables and (application != APPLICATION_ID or version > FORMAT_VERSION):
            self._db.close()
            origin = "a newer jaxga" if application == APPLICATION_ID else "another program"
            raise JaxgaError(f"{self.path} was written by {origin}. Choose another path.")
        self._db.executescript(_SCHEMA)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """Scores can be trained again, so a damaged store is set aside and the run goes on."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if hasattr(self, "_db"):
                self._db.close()
            if self.path is None or not self._is_damaged(error):
                raise JaxgaError(
                    f"Cannot keep scores in {self.path}: {error}. Those saved so far are safe."
                ) from error
            aside = self.path.with_name(f"{self.path.name}.damaged-{time.time_ns()}")
            self.path.rename(aside)
            logger.warning("%s is damaged. It is now %s; scoring starts anew.", self.path, aside)
            self._open()

    def _is_damaged(self, error: sqlite3.DatabaseError) -> bool:
        """A file that never was a store is somebody's data, and stays where it is."""
        assert self.path is not None
        name = getattr(error, "sqlite_errorname", "")
        if name != "SQLITE_NOTADB":
            return name.startswith("SQLITE_CORRUPT")
        with self.path.open("rb") as file:
            return b"SQLite format 3\0".startswith(file.read(16))
