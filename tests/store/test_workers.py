"""Worker processes start, report their faults, restart and never outlive their server."""

import asyncio
import fcntl
import os
import signal
import subprocess
import sys

import pytest
from structlog.testing import capture_logs

from cornhill.model.errors import CornhillError
from cornhill.venue import workers
from cornhill.venue.workers import Supervisor, run_once

WORKER = """
import fcntl, os, signal, sys, time
from cornhill.model.errors import CornhillError
from cornhill.venue.workers import work
work(lambda inbox: exec(sys.argv[1]))
"""
SERVER = """
import asyncio, sys
from cornhill.venue.workers import Supervisor
async def main():
    say = lambda line: print(line.decode(), end="", flush=True)
    Supervisor("worker", sys.argv[1], on_line=say, on_exit=print)
    await asyncio.sleep(600)
asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def worker_module(tmp_path, monkeypatch):
    """A worker that runs the code it is given."""
    (tmp_path / "worker.py").write_text(WORKER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def test_a_worker_ignores_ctrl_c_and_its_output_is_returned():
    code = "os.kill(os.getpid(), signal.SIGINT); print('one'); print(sys.argv[2])"
    assert asyncio.run(run_once("worker", code, "two")) == "one\ntwo\n"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("raise CornhillError('the disk is full')", "the disk is full"),
        ("print('noise' * 10**5, file=sys.stderr); {}[1]", "KeyError: 1"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "the worker was ended by signal 9"),
    ],
)
def test_a_failure_is_raised_as_one_line(code, message):
    with pytest.raises(CornhillError, match=f"^{message}$"):
        asyncio.run(run_once("worker", code))


def test_a_busy_worker_ends_when_its_server_is_killed(tmp_path):
    with (tmp_path / "lock").open("w") as lock:
        code = f"f = open({lock.name!r}); fcntl.flock(f, fcntl.LOCK_EX); print('up', flush=True)"
        command = [sys.executable, "-c", SERVER, f"{code}; time.sleep(600)"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"up\n"
            with pytest.raises(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            server.send_signal(signal.SIGKILL)
        fcntl.flock(lock, fcntl.LOCK_EX)  # returns only once the worker has gone


def test_a_failing_worker_is_restarted_after_longer_and_longer_pauses():
    async def two_lives():
        exits = asyncio.Semaphore(0)
        supervisor = Supervisor("worker", "1 / 0", on_line=print, on_exit=exits.release)
        await exits.acquire()
        await exits.acquire()
        await supervisor.stop()

    with capture_logs() as logs:
        asyncio.run(two_lives())
    assert [(log["reason"], log["retry_seconds"]) for log in logs] == [
        ("ZeroDivisionError: division by zero", 0.05),
        ("ZeroDivisionError: division by zero", 0.1),
    ]


def test_a_worker_that_will_not_stop_is_killed(monkeypatch):
    async def start_and_stop():
        lines = asyncio.Queue()
        code = "signal.signal(15, signal.SIG_IGN); print(os.getpid(), flush=True); time.sleep(600)"
        supervisor = Supervisor("worker", code, on_line=lines.put_nowait, on_exit=print)
        pid = int(await lines.get())
        await supervisor.stop()
        return pid

    monkeypatch.setattr(workers, "STOP_SECONDS", 0.05)
    pid = asyncio.run(start_and_stop())
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
