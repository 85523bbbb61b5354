"""An in-memory disk that fails in the ways that real ones do.

Like a kernel, it keeps what a process sees apart from what is durable. To crash, set
`halt_at_step` (or don't, to crash now), then go on with `after_power_loss` or `after_kill`.
"""

import errno
import threading
from concurrent.futures import Future
from contextlib import contextmanager
from copy import deepcopy
from itertools import pairwise


class SimulatedDisk:
    def __init__(self):
        self.steps = 0
        """Counts creations, writes, syncs, renames and removals."""
        self.halt_at_step = None
        """This step, and every one after it, fails without any effect."""
        self.syncs_until_failure = None
        """After this many more, one sync of a file fails, and its pages then look clean."""
        self.room = None
        """How many more bytes may be written. Overwriting counts, as on a copy-on-write disk."""
        self.longest_write = None
        """Longer writes come up short."""
        self._names = {}
        self._durable_names = {}
        self._unsynced_names = []
        self._locked = set()
        self._hold = None
        self._mutex = threading.RLock()

    def after_power_loss(self, random):
        """A new disk with what was synced, and any part of what was not. This one halts."""
        with self._mutex:
            self.halt_at_step = self.steps
            names = dict(self._durable_names)
            for _, change in self._unsynced_names:
                if random.random() < 0.5:
                    _apply(names, change)
            disk = SimulatedDisk()
            for path, node in names.items():
                if path.parent in names or path.parent not in self._names:
                    disk._names[path] = node.after_power_loss(random)
            disk._durable_names = dict(disk._names)
            return disk

    def after_kill(self):
        """The disk as the next process finds it: all is there, and no more of it is durable."""
        with self._mutex:
            self.halt_at_step = self.steps
            disk = SimulatedDisk()
            disk._names, disk._durable_names, disk._unsynced_names = deepcopy(
                (self._names, self._durable_names, self._unsynced_names)
            )
            return disk

    @contextmanager
    def holding_syncs(self):
        """Syncs of files wait until the block ends. The event is set once one is waiting."""
        waiting, released = self._hold = threading.Event(), threading.Event()
        try:
            yield waiting
        finally:
            self._hold = None
            released.set()

    # The rest is `cornhill.journal.disk.Disk`.

    def open(self, path, mode):
        with self._mutex:
            if mode == "create":
                self._step()
                if path not in self._names:
                    self._change_names(path.parent, {path: _Node()})
                self._names[path].empty()
            return _File(self, self._find(path))

    def names(self, directory):
        with self._mutex:
            return [path.name for path in self._names if path.parent == directory]

    def make_directory(self, directory):
        with self._mutex:
            if directory not in self._names:
                self._step()
                self._change_names(directory.parent, {directory: _Node()})

    def sync_directory(self, directory):
        with self._mutex:
            self._step()
            for parent, change in self._unsynced_names:
                if parent == directory:
                    _apply(self._durable_names, change)
            self._unsynced_names = [each for each in self._unsynced_names if each[0] != directory]

    def rename(self, source, target):
        with self._mutex:
            self._step()
            self._change_names(target.parent, {source: None, target: self._find(source)})

    def remove(self, path):
        with self._mutex:
            self._step()
            self._find(path)
            self._change_names(path.parent, {path: None})

    def try_lock(self, directory):
        with self._mutex:
            if directory in self._locked:
                return None
            self._locked.add(directory)
            return _Lock(self._locked, directory)

    def is_locked(self, directory):
        return directory in self._locked

    def wait_for_lock(self, path):
        lock = self.try_lock(path)
        assert lock, "nobody waits on the simulated disk: test overlapping builders on a real one"
        return lock

    def in_background(self, work):
        """At once, so that every run has the same steps."""
        future = Future()
        try:
            future.set_result(work())
        except OSError as error:
            future.set_exception(error)
        return future

    def _step(self):
        if self.halt_at_step is not None and self.steps >= self.halt_at_step:
            raise OSError(errno.EIO, "The disk has halted")
        self.steps += 1

    def _find(self, path):
        if path not in self._names:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", str(path))
        return self._names[path]

    def _change_names(self, directory, change):
        _apply(self._names, change)
        self._unsynced_names.append((directory, change))

    def _write(self, node, offset, data):
        with self._mutex:
            self._step()
            data = data[: self.longest_write][: self.room]
            if self.room == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            if self.room is not None:
                self.room -= len(data)
            node.write(offset, data)
            return len(data)

    def _sync(self, node):
        if hold := self._hold:
            waiting, released = hold
            waiting.set()
            released.wait()
        with self._mutex:
            self._step()
            if self.syncs_until_failure == 0:
                self.syncs_until_failure = None
                node.unsynced.clear()
                raise OSError(errno.EIO, "Input/output error")
            if self.syncs_until_failure is not None:
                self.syncs_until_failure -= 1
            node.sync()


class _File:
    def __init__(self, disk, node):
        self._disk = disk
        self._node = node

    def read(self, offset, size):
        return bytes(self._node.data[offset : offset + size])

    def write(self, offset, data):
        return self._disk._write(self._node, offset, data)

    def size(self):
        return len(self._node.data)

    def sync(self):
        self._disk._sync(self._node)

    def close(self):
        self._node = None


class _Lock:
    def __init__(self, locked, path):
        self.close = lambda: locked.remove(path)


class _Node:
    """A file's bytes. `unsynced` lists writes as (offset, data), and truncations as (0, None)."""

    def __init__(self, data=b""):
        self.data = bytearray(data)
        self.durable = bytearray(data)
        self.unsynced = []

    def empty(self):
        self.data.clear()
        self.unsynced.append((0, None))

    def write(self, offset, data):
        _put(self.data, offset, data)
        self.unsynced.append((offset, data))

    def sync(self):
        for offset, data in self.unsynced:
            _put(self.durable, offset, data)
        self.unsynced.clear()

    def after_power_loss(self, random):
        survivor = bytearray(self.durable)
        for offset, data in self.unsynced:
            fate = random.choice(["dropped", "kept", "torn"])
            if fate == "kept":
                _put(survivor, offset, data)
            elif fate == "torn" and data:
                _tear(survivor, offset, data, random)
        return _Node(survivor)


def _tear(content, offset, data, random):
    """Pieces of a write land in any order, and the file may grow with or without them."""
    if random.random() < 0.5:
        _put(content, offset + len(data), b"")
    cuts = sorted([0, len(data), *(random.randrange(len(data)) for _ in range(2))])
    for start, stop in pairwise(cuts):
        if random.random() < 0.5:
            _put(content, offset + start, data[start:stop])


def _put(content, offset, data):
    if data is None:
        content.clear()
    else:
        content.extend(bytes(max(0, offset - len(content))))
        content[offset : offset + len(data)] = data


def _apply(names, change):
    for path, node in change.items():
        if node is None:
            names.pop(path, None)
        else:
            names[path] = node
