import sqlite3
from contextlib import closing

import numpy as np
import pytest

from jaxga.errors import JaxgaError
from jaxga.fitness.store import FORMAT_VERSION, Store

KEYS = [(b"context", number.to_bytes(4, "little")) for number in range(2000)]
VALUES = np.random.default_rng(0).normal(size=(2000, 2))


@pytest.fixture
def path(tmp_path):
    with closing(Store(tmp_path / "scores")) as store:
        store.put(zip(KEYS, VALUES, strict=True))
    return tmp_path / "scores"


def read(path):
    with closing(Store(path)) as store:
        return store.get(KEYS)


def test_values_come_back_exactly(path):
    np.testing.assert_array_equal(read(path), VALUES)


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.3, 0.99])
def test_a_truncated_store_gives_no_wrong_value(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    found = read(path)
    assert any(value is None for value in found)
    assert all(v is None or (v == w).all() for v, w in zip(found, VALUES, strict=True))


def test_a_flipped_bit_loses_that_value_alone(path):
    data, old = path.read_bytes(), VALUES[700].tobytes()
    path.write_bytes(data.replace(old, bytes([old[0] ^ 1]) + old[1:]))
    assert [index for index, value in enumerate(read(path)) if value is None] == [700]


def test_a_full_disk_is_one_error_and_loses_nothing_saved(path):
    store = Store(path)
    store._db.execute("PRAGMA max_page_count = 1")
    store.put(((b"other", subset), VALUES[0]) for _, subset in KEYS)
    with pytest.raises(JaxgaError, match="disk is full"):
        store.close()
    np.testing.assert_array_equal(read(path), VALUES)


def test_other_files_are_refused_and_left_alone(path, tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n" * 100)
    with (
        closing(sqlite3.connect(tmp_path / "theirs")) as theirs,
        closing(sqlite3.connect(path)) as db,
    ):
        theirs.execute("CREATE TABLE notes (text)")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    for name, cause in (
        ("table.csv", "not a database"),
        ("theirs", "another"),
        ("scores", "newer"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(JaxgaError, match=cause):
            Store(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
