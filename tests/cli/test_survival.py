"""Runs that are killed, interrupted, repeated or short of disk."""

import errno
import json
import signal
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial

import numpy as np
import pandas as pd
import pytest

from jaxga.errors import JaxgaError
from jaxga.report import folder

pytestmark = pytest.mark.slow

SMALL = ["--epochs", 300, "--hidden", 32, "--pop", 30, "--outer-folds", 2, "--json"]


def answer(done):
    found = json.loads(done.stdout)
    return {key: found[key] for key in ("selected", "search_score", "held_out", "best_by_size")}


def stored(out):
    with suppress(sqlite3.Error), closing(sqlite3.connect(out / folder.SCORES)) as db:
        return db.execute("SELECT total(length(keys)) / 8 FROM blocks").fetchone()[0]
    return 0


def wait_for_scores(process, out, count):
    deadline = time.monotonic() + 200
    while stored(out) <= count:
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_kills_at_random_moments_change_nothing(command, planted, tmp_path, tmp_path_factory):
    # Too many subsets for an accelerator to score them all ahead.
    X, y = planted(columns=30)
    table = tmp_path_factory.mktemp("table") / "table.csv"
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(table, index=False)
    command = partial(command, "evolve", table, "--max-features", 8)
    unbroken = command(*SMALL, "--gens", 12)
    rng = np.random.default_rng(0)
    for _ in range(2):
        before = stored(tmp_path)
        with command(*SMALL, "--gens", 10**5, "--out", tmp_path, wait=False) as process:
            wait_for_scores(process, tmp_path, before)
            time.sleep(rng.uniform(0, 0.3))
            process.kill()
    resumed = command(*SMALL, "--gens", 12, "--out", tmp_path)
    assert answer(resumed) == answer(unbroken)
    assert json.loads(resumed.stdout)["jobs_trained"] < json.loads(unbroken.stdout)["jobs_trained"]
    first = (tmp_path / folder.RESULT).read_bytes()
    other = command(*SMALL, "--gens", 2, "--seed", 1, "--out", tmp_path)
    assert "Earlier results are in" in other.stderr
    assert [path.read_bytes() for path in tmp_path.glob("earlier/*/result.json")] == [first]


def test_ctrl_c_shows_the_best_so_far_and_a_second_run_is_kept_out(command, tmp_path):
    # A shell starts background jobs with Ctrl-C ignored, and a child would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = command("evolve", *SMALL[:-1], "--gens", 10**6, "--out", tmp_path, wait=False)
    signal.signal(signal.SIGINT, previous)
    with process:
        try:
            wait_for_scores(process, tmp_path, 600)
            second = command("rank", "--out", tmp_path)
            process.send_signal(signal.SIGINT)
            printed, _ = process.communicate(timeout=100)
        finally:
            process.kill()
    assert (second.returncode, "Another run is using" in second.stderr) == (1, True)
    assert (process.returncode, "Best so far" in printed) == (130, True)
    assert not (tmp_path / folder.RESULT).exists()


def test_a_folder_that_cannot_be_written_stops_the_run_before_the_work(command, tmp_path):
    (tmp_path / "file").touch()
    done = command(
        "evolve", "--preset", "paper", "--epochs", 10**6, "--out", tmp_path / "file" / "x"
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "Cannot write to" in done.stderr


def test_a_full_disk_keeps_the_earlier_result(tmp_path):
    def fill(draft):
        (draft / folder.RESULT).write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    folder.publish(tmp_path, lambda draft: (draft / folder.RESULT).write_text("whole"))
    with pytest.raises(JaxgaError, match="No space left"):
        folder.publish(tmp_path, fill)
    assert [(path.name, path.read_text()) for path in tmp_path.glob("[!.]*")] == [
        ("result.json", "whole")
    ]
