"""Decides when to take a snapshot. A worker builds it from the journal, so trading never pauses."""

import asyncio
import os
import sys
from pathlib import Path

import structlog

from cornhill.journal.snapshots import build_snapshot, newest_snapshot_size
from cornhill.model.errors import CornhillError
from cornhill.venue.committer import Committer
from cornhill.venue.workers import Inbox, run_once, work

START_UP_BYTES = 128 << 20
"""A snapshot is due when start-up would read more than this, and a fifth of that is the journal.

So start-up reads little more than the live state, and snapshots cost a bounded share of the work.
"""
CHECK_SECONDS = 1.0
RETRY_SECONDS = 30.0

log = structlog.get_logger()


class Snapshotter:
    def __init__(self, directory: Path, committer: Committer, tail_bytes: int) -> None:
        self._directory = directory
        self._committer = committer
        self._covered_bytes = -tail_bytes  # of the committer's count
        self._last_size = newest_snapshot_size(directory)
        self._turn = asyncio.Lock()

    async def take(self) -> int:
        """Snapshot everything confirmed so far, and return the sequence that it reaches."""
        async with self._turn:
            written = self._committer.bytes_written
            sequence, size = (await run_once(__name__, str(self._directory))).split()
            self._covered_bytes, self._last_size = written, int(size)
            return int(sequence)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            tail_bytes = self._committer.bytes_written - self._covered_bytes
            if tail_bytes >= max(START_UP_BYTES - self._last_size, self._last_size // 4):
                try:
                    await self.take()
                except CornhillError as error:
                    log.error("snapshot failed", reason=str(error))
                    await asyncio.sleep(RETRY_SECONDS)


def _main(inbox: Inbox) -> None:
    os.nice(3)  # behind trading, but ahead of the store: start-up waits for what this leaves
    directory = Path(sys.argv[1])
    print(build_snapshot(directory).sequence, newest_snapshot_size(directory))


if __name__ == "__main__":
    work(_main)
