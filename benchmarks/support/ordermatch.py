"""QuickFIX's example exchange, `ordermatch`, built from the source in Debian's libquickfix-doc.

It speaks FIX 4.2, checks no dictionary and never syncs its message store. It listens on every
interface, so it and its load run in a network namespace that has only a loopback: this module is
the program that runs there.
"""

import gzip
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest

from benchmarks.support import fix_load
from benchmarks.support.peers import Unavailable
from benchmarks.support.run import ROOT, require, wait_for
from benchmarks.support.table import versus
from benchmarks.support.venue import STEP
from tests.support.namespace import isolated

GOAL = 2
PORT = 5001

_SOURCE = Path("/usr/share/doc/libquickfix-doc/examples/ordermatch")
_PROGRAM = ROOT / ".peers" / "ordermatch" / "ordermatch"
_SETTINGS = f"""
[DEFAULT]
ConnectionType=acceptor
SocketAcceptPort={PORT}
SocketNodelay=Y
FileStorePath=store
StartTime=00:00:00
EndTime=00:00:00
UseDataDictionary=N
ScreenLogShowIncoming=N
ScreenLogShowOutgoing=N
ScreenLogShowEvents=N
BeginString=FIX.4.2
SenderCompID=PEER
"""


class Round(NamedTuple):
    rate: float
    fills: list[int]


class Ordermatch:
    """Time a round of it beside each of ours, then ask for the row."""

    def __init__(self, run):
        self.rounds = []
        self._run = run
        self._absence = None
        try:
            self._command = _command(run)
        except Unavailable as error:
            self._absence = error

    def time(self, count):
        if self._absence is None:
            with tempfile.TemporaryDirectory(dir=self._run.folder) as folder:
                command = [*self._command, folder, str(count), str(self._run.seed)]
                done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
            require(done.returncode == 0, f"ordermatch failed: {done.stderr}")
            self.rounds.append(Round(*json.loads(done.stdout)))

    def row(self, work, rates, unit="/s", goal=GOAL):
        theirs = self._absence or [each.rate for each in self.rounds]
        return versus(work, rates, "ordermatch", theirs, goal, unit)


def _command(run):
    if not _PROGRAM.exists():
        if run.is_quick:
            raise Unavailable("only a full run builds it")
        _build()
    try:
        return isolated(sys.executable, "-m", __name__)
    except pytest.skip.Exception as error:
        raise Unavailable(str(error)) from None


def _build():
    if not _SOURCE.exists() or not shutil.which("g++"):
        raise Unavailable("it needs g++, libquickfix-dev and libquickfix-doc")
    folder = _PROGRAM.parent
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.h").touch()
    application = gzip.decompress((_SOURCE / "Application.cpp.gz").read_bytes())
    (folder / "Application.cpp").write_bytes(application)
    sources = ["Application.cpp", *_SOURCE.glob("*.cpp")]
    options = ["-O2", "-std=c++14", "-w", "-I.", f"-I{_SOURCE}", "-lquickfix", "-pthread"]
    if subprocess.run(["g++", *sources, *options, "-o", _PROGRAM], cwd=folder).returncode:
        raise Unavailable("g++ could not build it")


def _run_round(folder, count, seed):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("this must run in a network namespace that has only a loopback")
    names = [f"MEMBER{number}" for number in range(fix_load.SESSIONS)]
    settings = _SETTINGS + "".join(f"[SESSION]\nTargetCompID={name}\n" for name in names)
    (folder / "settings").write_text(settings)
    with ExitStack() as stack:
        command = [_PROGRAM, "settings"]
        peer = stack.enter_context(subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE))
        stack.callback(peer.kill)
        wait_for(_is_listening, "ordermatch to listen")
        sessions = [
            stack.enter_context(closing(fix_load.Session(PORT, "FIX.4.2", name, "PEER", "", _lots)))
            for name in names
        ]
        fills = fix_load.fills(sessions, seed)
        return Round(fix_load.rate(sessions, count, seed), fills)


def _is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", PORT)) == 0


def _lots(quantity):
    """Its quantities are whole."""
    return int(Decimal(quantity) / STEP)


if __name__ == "__main__":
    print(json.dumps(_run_round(Path(sys.argv[1]), *map(int, sys.argv[2:]))))
