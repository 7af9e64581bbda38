import sqlite3
from contextlib import closing

import numpy as np
import pytest

from jaxga.arrays import mixed
from jaxga.errors import JaxgaError
from jaxga.scoring.store import APPLICATION_ID, FORMAT_VERSION, Store

KEYS = mixed(np.arange(9000))
VALUES = np.random.default_rng(0).normal(size=(9000, 2))


@pytest.fixture
def path(tmp_path):
    with closing(Store(tmp_path / "scores")) as store:
        store.put("context", KEYS, VALUES)
    return tmp_path / "scores"


def read(path, context="context"):
    with closing(Store(path)) as store:
        return store.get(context, KEYS)


def test_values_come_back_exactly_and_to_their_own_context_alone(path):
    np.testing.assert_array_equal(read(path)[0], VALUES)
    assert len(read(path, "another")[1]) == len(KEYS)


def test_results_of_several_widths_share_a_context(path):
    with closing(Store(path)) as store:
        store.put("mixed", KEYS[:1], np.array([[1.0]]))
        store.put("mixed", KEYS[:2], np.array([[9.0, 9.0], [2.0, np.nan]]))
    found, missing = read(path, "mixed")
    np.testing.assert_array_equal(found[:2], [[1, np.nan], [2, np.nan]])
    assert missing.tolist() == list(range(2, len(KEYS)))


@pytest.mark.parametrize("share", [0.0001, 0.01, 0.3, 0.99])
def test_a_truncated_store_gives_no_wrong_value(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    found, missing = read(path)
    assert len(missing)
    assert (np.delete(found, missing, 0) == np.delete(VALUES, missing, 0)).all()


def test_a_flipped_bit_loses_that_block_alone(path):
    data, old = path.read_bytes(), VALUES[700].tobytes()
    path.write_bytes(data.replace(old, bytes([old[0] ^ 1]) + old[1:]))
    assert read(path)[1].tolist() == list(range(2048))


def test_a_full_disk_is_one_error_and_loses_nothing_saved(path):
    store = Store(path)
    store._db.execute("PRAGMA max_page_count = 1")
    store.put("other", KEYS, VALUES)
    with pytest.raises(JaxgaError, match="disk is full"):
        store.close()
    np.testing.assert_array_equal(read(path)[0], VALUES)


def test_a_store_of_version_1_opens_and_keeps_every_score(tmp_path):
    old = [
        (b"c" * 16, bytes([feature, 0, 0, 0]), VALUES[feature].tobytes(), feature)
        for feature in range(50)
    ]
    with closing(sqlite3.connect(tmp_path / "old")) as db, db:
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute("PRAGMA user_version = 1")
        db.execute(
            "CREATE TABLE scores (context BLOB, subset BLOB, value BLOB, checksum INTEGER, "
            "PRIMARY KEY (context, subset)) WITHOUT ROWID"
        )
        db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?)", old)
    with closing(Store(tmp_path / "old")) as store:
        store.put("context", KEYS, VALUES)
    np.testing.assert_array_equal(read(tmp_path / "old")[0], VALUES)
    with closing(sqlite3.connect(tmp_path / "old")) as db:
        assert db.execute("SELECT * FROM scores").fetchall() == old
        assert db.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)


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
