"""Worker processes: the server's half, then the worker's.

A worker is a module that hands its main function to `work`. It talks in lines, over its standard
input and output. Only the server holds the other end of that input, so the worker sees it close
and ends at once however the server dies.
"""

import asyncio
import os
import signal
import sys
import threading
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from queue import SimpleQueue
from typing import NoReturn, cast

import structlog

from cornhill.model.errors import CornhillError

FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 10.0
"""The pause before a restart doubles up to this. A worker that lives longer starts it over."""
STOP_SECONDS = 2.0
"""How long a worker has to tidy up after SIGTERM."""
MAX_LINE_BYTES = 256 << 20
MAX_ERROR_BYTES = 8 << 10

Inbox = SimpleQueue[bytes]
"""The lines that the server has sent."""

log = structlog.get_logger()


async def run_once(module: str, *args: str) -> str:
    """Run a worker to its end and return its output. Cancelling this ends the worker."""
    lines: list[bytes] = []
    async with _spawned(module, *args) as process:
        await _follow(process, lines.append)
    return b"".join(lines).decode()


class Supervisor:
    """Keeps one worker running. `on_line` hears each line it writes, `on_exit` each end."""

    def __init__(
        self,
        module: str,
        *args: str,
        on_line: Callable[[bytes], None],
        on_exit: Callable[[], None],
    ) -> None:
        self._module = module
        self._args = args
        self._on_line = on_line
        self._on_exit = on_exit
        self._process: Process | None = None
        self._task = asyncio.create_task(self._supervise())

    def send(self, line: bytes) -> None:
        """The line is lost if the worker is down. The caller bounds how many are unanswered."""
        pipe = None if self._process is None else self._process.stdin
        if pipe is not None and not pipe.is_closing():
            pipe.write(line)

    def replace(self) -> None:
        """End a worker that is stuck. Another is started, as after any end."""
        if self._process is not None:
            with suppress(ProcessLookupError):
                self._process.kill()

    def cancel(self) -> None:
        self._task.cancel()

    async def stop(self) -> None:
        self.cancel()
        await asyncio.wait([self._task])

    async def _supervise(self) -> None:
        pause = FIRST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            reason = await self._run()
            if time.monotonic() - started > LONGEST_PAUSE_SECONDS:
                pause = FIRST_PAUSE_SECONDS
            log.error("worker ended", worker=self._module, reason=reason, retry_seconds=pause)
            self._on_exit()
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def _run(self) -> str:
        try:
            async with _spawned(self._module, *self._args) as process:
                self._process = process
                await _follow(process, self._on_line)
        except Exception as error:  # whatever went wrong, a new worker is the remedy
            return str(error)
        return "the worker had nothing more to do"


@asynccontextmanager
async def _spawned(module: str, *args: str) -> AsyncIterator[Process]:
    command = [sys.executable, "-P", "-m", module, *args]  # -P: import nothing from the cwd
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=MAX_LINE_BYTES
        )
    except OSError as error:
        raise CornhillError(f"cannot start {module}: {error}") from error
    try:
        yield process
    finally:
        await _end(process)


async def _end(process: Process) -> None:
    try:
        with suppress(ProcessLookupError, TimeoutError):
            process.terminate()
            await asyncio.wait_for(process.wait(), STOP_SECONDS)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def _follow(process: Process, on_line: Callable[[bytes], None]) -> None:
    """Pass on each line until the worker ends. Raises `CornhillError` if it failed."""
    errors = asyncio.create_task(_last_line(cast(asyncio.StreamReader, process.stderr)))
    async for line in cast(asyncio.StreamReader, process.stdout):
        if line.endswith(b"\n"):  # a killed worker may leave half a line
            on_line(line)
    message, status = await errors, await process.wait()
    if status < 0:
        raise CornhillError(f"the worker was ended by signal {-status}")
    if status > 0:
        raise CornhillError(message or f"the worker ended with status {status}")


async def _last_line(stream: asyncio.StreamReader) -> str:
    tail = b""
    while chunk := await stream.read(MAX_ERROR_BYTES):
        tail = (tail + chunk)[-MAX_ERROR_BYTES:]
    return tail.decode(errors="replace").strip().rpartition("\n")[2]


def work(main: Callable[[Inbox], None]) -> NoReturn:
    """Be a worker. SIGTERM unwinds `main`, and an exception of its becomes the server's error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("the worker was told to stop"))
    inbox = Inbox()
    threading.Thread(target=_listen, args=[inbox], daemon=True).start()
    try:
        main(inbox)
    except Exception as error:
        sys.exit(one_line(error))
    sys.exit()


def one_line(error: Exception) -> str:
    first = str(error).partition("\n")[0]
    return first if isinstance(error, CornhillError) else f"{type(error).__name__}: {first}"


def _listen(inbox: Inbox) -> None:
    # Not `sys.stdin`: Python aborts at exit if a thread still holds that object's lock.
    with open(0, "rb", closefd=False) as lines:
        for line in lines:
            inbox.put(line)
    os._exit(1)
