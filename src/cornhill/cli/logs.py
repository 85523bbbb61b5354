"""Logging to standard error: lines for a person at a terminal, ECS JSON for anything else."""

import logging
import sys
import threading
from contextlib import suppress
from queue import Full, Queue
from typing import Any

import ecs_logging
import structlog

WAITING_LINES = 10_000
FLUSH_SECONDS = 2.0


def configure() -> None:
    steps: list[Any] = [structlog.processors.format_exc_info]
    renderer: Any = ecs_logging.StructlogFormatter()
    if sys.stderr.isatty():
        steps += [structlog.processors.add_log_level, structlog.processors.TimeStamper("%H:%M:%S")]
        renderer = structlog.dev.ConsoleRenderer(
            exception_formatter=structlog.dev.plain_traceback, repr_native_str=True
        )
    structlog.configure(processors=[*steps, renderer], logger_factory=lambda *_: _writer)
    threading.Thread(target=_writer.run, name="log", daemon=True).start()
    # aiohttp would log each unparsable request whole, token included.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)


def flush() -> None:
    """Wait a little for the lines so far to be written."""
    written = threading.Event()
    with suppress(Full):
        _writer.lines.put_nowait(written)
        written.wait(FLUSH_SECONDS)


class _Writer:
    """Writes from a thread, and drops lines rather than let a stalled reader stall trading."""

    def __init__(self) -> None:
        self.lines: Queue[str | threading.Event] = Queue(WAITING_LINES)

    def info(self, line: str) -> None:
        with suppress(Full):
            self.lines.put_nowait(line)

    debug = warning = error = exception = critical = info

    def run(self) -> None:
        # Not `sys.stderr`: Python aborts at exit if a thread still holds that object's lock.
        with open(2, "w", buffering=1, errors="backslashreplace", closefd=False) as stream:
            while True:
                line = self.lines.get()
                if isinstance(line, str):
                    with suppress(OSError):
                        stream.write(line + "\n")
                else:
                    line.set()


_writer = _Writer()
