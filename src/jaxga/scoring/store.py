"""Every job's result, kept so that none is trained twice. On disk, it is the checkpoint."""

import logging
import sqlite3
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import numpy as np
from jaxtyping import Float

from jaxga.arrays import Ids, KeyIndex, Keys, grown
from jaxga.errors import JaxgaError

FORMAT_VERSION = 2
APPLICATION_ID = 0x4A584741
_SAVE_SECONDS = 1.0
_BLOCK_VALUES = 4096
"""A damaged block loses about this many numbers."""
_WIDEST_SAVED = 1 << 26
"""Numbers in one result. SQLite takes no cell of over a gigabyte."""
# This is also the migration from version 1, whose table `scores` stays as it is.
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION};
    CREATE TABLE IF NOT EXISTS blocks (context TEXT, keys BLOB, results BLOB, checksum INTEGER);
    CREATE INDEX IF NOT EXISTS blocks_by_context ON blocks (context);
    COMMIT;
"""

Results = Float[np.ndarray, "jobs width"]

logger = logging.getLogger("jaxga")


def _checksum(context: str, keys: bytes, results: bytes) -> int:
    return zlib.crc32(context.encode() + keys + results)


class _Table:
    """The results of one context. Rows that are shorter than others end in NaN."""

    def __init__(self) -> None:
        self.index, self.results = KeyIndex(), np.full((1, 1), np.nan)

    def add(self, keys: Keys, results: Results) -> Ids:
        """Returns the positions of those that were new."""
        start, new = self.index.count, self.index.add(keys)[1]
        self.results = grown(self.results, np.nan, self.index.count, results.shape[1])
        self.results[start : self.index.count, : results.shape[1]] = results[new]
        return new


class Store:
    """Results by key, in memory. With a path, they also go to a SQLite file, a block at a time.

    A context is the fingerprint of a model, and has its blocks read when it is first asked for.
    """

    def __init__(self, path: str | PathLike | None = None) -> None:
        self.path = None if path is None else Path(path)
        self._tables: dict[str, _Table] = {}
        self._pending: dict[tuple[str, int], list[tuple[Keys, Results]]] = defaultdict(list)
        self._saved_at = time.monotonic()
        with self._guard():
            self._open()

    def get(self, context: str, keys: Keys) -> tuple[Results, Ids]:
        """Each key's results, and the positions of the keys that have none."""
        self._save_if_due()
        table = self._table(context)
        ids = table.index.find(keys)
        return table.results.take(ids, axis=0), (ids < 0).nonzero()[0]

    def put(self, context: str, keys: Keys, results: Results) -> None:
        new = self._table(context).add(keys, results)
        if self.path and len(new) and results.shape[1] <= _WIDEST_SAVED:
            self._pending[context, results.shape[1]].append((keys[new], results[new]))
        self._save_if_due()

    def save(self) -> None:
        """Write what is pending, in one transaction."""
        pending, self._pending, blocks = self._pending, defaultdict(list), []
        for (context, width), parts in pending.items():
            keys, results = map(np.concatenate, zip(*parts, strict=True))
            step = max(_BLOCK_VALUES // width, 1)
            for start in range(0, len(keys), step):
                some = keys[start : start + step].astype("<u8").tobytes()
                theirs = results[start : start + step].astype("<f8").tobytes()
                blocks.append((context, some, theirs, _checksum(context, some, theirs)))
        if blocks:
            with self._guard(), self._db:
                self._db.executemany("INSERT INTO blocks VALUES (?, ?, ?, ?)", blocks)
        self._saved_at = time.monotonic()

    def close(self) -> None:
        try:
            self.save()
        finally:
            self._db.close()

    def _save_if_due(self) -> None:
        if self._pending and time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def _table(self, context: str) -> _Table:
        if context not in self._tables:
            table = self._tables[context] = _Table()
            query = (
                "SELECT CAST(keys AS BLOB), CAST(results AS BLOB), checksum "
                "FROM blocks WHERE context = ?"
            )
            with self._guard():
                for keys, results, checksum in self._db.execute(query, [context]):
                    if keys and results and checksum == _checksum(context, keys, results):
                        keys = np.frombuffer(keys, "<u8")
                        table.add(keys, np.frombuffer(results, "<f8").reshape(len(keys), -1))
        return self._tables[context]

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
