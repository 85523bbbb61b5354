"""Servers to do harm to: one whose disk and wall clock a test holds, and builds with other code."""

import asyncio
import shutil
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path

import uvloop

import cornhill
from cornhill.gateway.listener import Listener
from cornhill.gateway.server import Gateway
from cornhill.journal.disk import OS_DISK, OsDisk, write_all
from cornhill.model import venue_file
from cornhill.venue.clocks import WallClock
from cornhill.venue.venue import Venue
from tests.support.disk import SimulatedDisk
from tests.support.server import VENUE, Server

PATIENCE_SECONDS = 60

SETTLE = "    settle(step, taker, maker, resting.book_pips, lots)\n"
BUG = ("core/book/matching.py", SETTLE, f"{SETTLE}    1 / (lots - 13)\n")
"""A fill of 13 lots raises, after its money has moved."""


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.003)
    return result


class RiggedServer(Server):
    """The real venue, gateway and workers, with the event loop in a thread of the test."""

    def __init__(self, folder, venue=VENUE, wall=None):
        super().__init__(folder, venue)
        self.wall = wall

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._mirror = _MirroredDisk(self.directory)
        self.disk = self._mirror.simulated
        self._stop, ready = Future(), Future()
        pool = ThreadPoolExecutor(1)
        self._running = pool.submit(uvloop.run, self._serve(ready))
        pool.shutdown(wait=False)
        [first, *_], _ = wait([ready, self._running], return_when=FIRST_COMPLETED)
        self.port = first.result()
        return self

    def stop(self):
        """Returns what the venue failed with, if it did."""
        if not self._stop.done():
            self._stop.set_result(None)
        return self._running.result()

    def wait_for_failure(self):
        return self._running.result(PATIENCE_SECONDS)

    def lose_power(self, random):
        """Once stopped: leave the journal what was synced, and any part of what was not."""
        self._mirror.lose_power(random)

    async def _serve(self, ready):
        seed = venue_file.parse(self.file.read_text())
        async with (
            Venue.open(seed, self.data, self.wall, self._mirror) as venue,
            Listener(Gateway(venue)).listening("127.0.0.1", 0) as url,
        ):
            self.venue = venue
            ready.set_result(int(url.rpartition(":")[2]))
            failure = venue.committer.failure
            ends = [asyncio.wrap_future(self._stop), failure]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        return failure.result() if failure.done() else None


class JumpingClock(WallClock):
    """A wall clock that stands at `time_ns`, wherever that is put."""

    def __init__(self, time_ns):
        self.time_ns = time_ns

    def now_ns(self):
        return self.time_ns


class _MirroredDisk(OsDisk):
    """The simulated disk decides what fails and what is durable. The real one is its page cache,
    so workers read what they would in production."""

    def __init__(self, directory):
        self.directory, self.simulated = directory, SimulatedDisk()
        self.simulated.make_directory(directory)
        self.simulated.sync_directory(directory.parent)
        for path in self._journal_files():
            with closing(self.simulated.open(path, "create")) as file:
                write_all(file, 0, path.read_bytes())
                file.sync()
        self.simulated.sync_directory(directory)

    def lose_power(self, random):
        survivor = self.simulated.after_power_loss(random)
        for path in self._journal_files():
            path.unlink()
        for name in survivor.names(self.directory):
            file = survivor.open(self.directory / name, "read")
            (self.directory / name).write_bytes(file.read(0, file.size()))

    def open(self, path, mode):
        if mode == "read":
            return super().open(path, mode)
        return _MirroredFile(self.simulated.open(path, mode), super().open(path, mode))

    def sync_directory(self, directory):
        self.simulated.sync_directory(directory)

    def rename(self, source, target):
        self.simulated.rename(source, target)
        super().rename(source, target)

    def remove(self, path):
        self.simulated.remove(path)
        super().remove(path)

    def _journal_files(self):
        patterns = ["*.journal", "journal.mark", "segment.draft", "*.torn"]
        return [path for pattern in patterns for path in self.directory.glob(pattern)]


class _MirroredFile:
    def __init__(self, simulated, real):
        self._simulated, self._real = simulated, real
        self.read, self.size, self.close = real.read, real.size, real.close
        self.sync = simulated.sync

    def write(self, offset, data):
        taken = self._simulated.write(offset, data)
        write_all(self._real, offset, data[:taken])
        return taken


def edited_build(folder, *edits):
    """The command that runs a copy of the source, with each (file, old text, new text) changed."""
    package = folder / "build" / "cornhill"
    shutil.copytree(Path(cornhill.__file__).parent, package, ignore=shutil.ignore_patterns("*.so"))
    for name, old, new in edits:
        text = (package / name).read_text()
        assert text.count(old) == 1, f"{name} has changed: find another place for this edit"
        (package / name).write_text(text.replace(old, new))
    return ["env", f"PYTHONPATH={package.parent}", sys.executable, "-m", "cornhill"]


def workers(server, module="cornhill.venue."):
    """The ids of the live workers on this server's directory, whether or not it is still there."""
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            match (path / "cmdline").read_bytes().decode(errors="replace").split("\0"):
                case [*_, "-m", name, directory, ""] if name.startswith(module):
                    found += [int(path.name)] if directory == str(server.directory) else []
    return found


def is_in_use(server):
    return OS_DISK.is_locked(server.directory)


def files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}
