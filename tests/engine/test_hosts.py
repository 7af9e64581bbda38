"""Real processes on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from jaxga.engine.hosts import join_hosts
from jaxga.errors import JaxgaError

EVOLVE = "-m jaxga evolve --json --preset paper --hidden 2 --epochs 20 --lr 0.1 --pop 8 --gens 4"
HANG_SECONDS = 180

MERGE = """
import sys
import numpy as np
from jaxga.errors import JaxgaError
from jaxga.engine.hosts import join_hosts

hosts = join_hosts(sys.argv[2], int(sys.argv[4]), int(sys.argv[6]))
whole = np.arange(1e6).reshape(-1, 2) / 3 * [np.nan, -1]
keys = np.arange(len(whole), dtype=np.uint64) << np.uint64(40)
mine = hosts.share(np.arange(len(whole)))
for _ in range(3):
    (theirs,) = hosts.exchange(keys[mine], whole[mine])
    np.testing.assert_equal(theirs, (np.delete(keys, mine), np.delete(whole, mine, axis=0)))
assert [len(keys) for keys, _ in hosts.exchange(keys[:0], whole[:0])] == [0]
if hosts.index == 0:
    assert len(hosts.client.key_value_dir_get_bytes("jaxga/")) <= 3, "old rounds are kept"
hosts.require_same("same")
try:
    hosts.require_same(str(mine))
except JaxgaError as error:
    print(error)
"""


@pytest.fixture
def start():
    """Starts Python once for each list of arguments; several lists make one run."""
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    def start(*argument_lists):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        processes = []
        for index, arguments in enumerate(argument_lists):
            command = [sys.executable, *map(str, arguments)]
            if len(argument_lists) > 1:
                command += [
                    "--coordinator",
                    address,
                    "--processes",
                    "2",
                    "--process-id",
                    f"{index}",
                ]
            processes.append(subprocess.Popen(command, env=environment, **pipes))
            stack.enter_context(processes[-1])
            stack.callback(processes[-1].kill)
        return processes

    with ExitStack() as stack:
        yield start


def outputs_of(processes):
    streams = [process.communicate(timeout=HANG_SECONDS) for process in processes]
    assert not any(process.returncode for process in processes), streams
    return [output for output, _ in streams]


@pytest.mark.slow
def test_two_processes_give_the_result_of_one_and_resume(start, tmp_path):
    def evolve(*folders):
        return start(*([*EVOLVE.split(), "--out", tmp_path / folder] for folder in folders))

    def subsets(folder):
        return (tmp_path / folder / "subsets.csv").read_text()

    (alone,) = outputs_of(evolve("alone"))
    first, second = outputs_of(evolve("first", "second"))
    alone, first = json.loads(alone), json.loads(first)
    assert subsets("first") == subsets("alone")
    assert (first["selected"], first["search_score"]) == (alone["selected"], alone["search_score"])
    assert first["jobs_trained"] == alone["jobs_trained"] > 8
    assert second == ""

    resumed = json.loads(outputs_of(evolve("first", "second"))[0])
    assert resumed["jobs_trained"] == 0
    assert subsets("first") == subsets("alone")
    assert not (tmp_path / "second").exists()


def test_results_arrive_whole_and_differences_are_refused(start):
    for output in outputs_of(start(["-c", MERGE], ["-c", MERGE])):
        assert output.count("The processes differ") == 1


@pytest.mark.parametrize(("victim", "how"), [(0, signal.SIGTERM), (1, signal.SIGKILL)])
@pytest.mark.slow
def test_a_killed_process_ends_the_other_with_an_error(start, victim, how):
    endless = [*EVOLVE.split(), "--gens", 1_000_000]
    processes = start(endless, endless)
    # The first process names its table once both have joined.
    assert any(line.startswith("Using") for line in processes[0].stderr)
    processes[victim].send_signal(how)
    assert processes[victim].wait(HANG_SECONDS) == -how
    output, errors = processes[1 - victim].communicate(timeout=HANG_SECONDS)
    assert processes[1 - victim].returncode
    assert output == ""
    assert "stopped answering" in errors or "Terminating process" in errors


@pytest.mark.parametrize("chosen", [None, "127.0.0.2:7777"])
def test_the_coordinator_listens_where_the_user_says(chosen, monkeypatch):
    def initialize(**where):
        raise RuntimeError(where["coordinator_bind_address"])

    monkeypatch.setattr("jax.distributed.initialize", initialize)
    monkeypatch.setattr("jax.config.update", lambda *_: None)
    monkeypatch.delenv("JAX_COORDINATOR_BIND_ADDRESS", raising=False)
    if chosen:
        monkeypatch.setenv("JAX_COORDINATOR_BIND_ADDRESS", chosen)
    with pytest.raises(JaxgaError, match=chosen or "127.0.0.1:7777"):
        join_hosts("127.0.0.1:7777", 2, 0)


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:port", "127.0.0.1:70000"])
def test_a_malformed_address_is_one_line(address):
    with pytest.raises(JaxgaError, match="HOST:PORT"):
        join_hosts(address, 2, 0)
