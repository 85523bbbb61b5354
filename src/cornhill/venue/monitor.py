"""Counts what the venue does, for its metrics, and logs each rejection."""

import time
from bisect import bisect_left
from contextvars import ContextVar
from typing import Final, final

import structlog

from cornhill.model.codes import Code
from cornhill.model.commands import CancelAll
from cornhill.model.entries import Event
from cornhill.model.events import Rejected, Unchanged
from cornhill.model.orders import Amend, Cancel, Place

LATENCY_BOUNDS: Final = [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5]
LOGGED_A_SECOND: Final = 200
"""Rejections. A line costs several orders' time, so any more are only counted."""

trace_id: Final[ContextVar[str]] = ContextVar("trace_id", default="")
"""Of the request or socket in hand."""

log = structlog.get_logger()


@final
class Outcomes:
    def __init__(self) -> None:
        self.accepted = 0
        self.repeated = 0
        self.rejected = 0


@final
class Monitor:
    def __init__(self, environment: str) -> None:
        self.environment = environment
        self.places = Outcomes()
        self.amends = Outcomes()
        self.cancels = Outcomes()
        self.refusals: dict[Code, int] = {}  # as clients were told, the core's and the gateways'
        self.latencies = [0] * (len(LATENCY_BOUNDS) + 1)
        self.latency_sum = 0.0
        self.log_second = 0
        self.logged = 0

    def command(self, sequence: int, command: object, events: list[Event]) -> None:
        if isinstance(command, Place):
            outcomes = self.places
        elif isinstance(command, Amend):
            outcomes = self.amends
        elif isinstance(command, (Cancel, CancelAll)):
            outcomes = self.cancels
        else:
            return
        first = events[0] if events else None
        if isinstance(first, Rejected):
            outcomes.rejected += 1
            client_order_id = command.client_order_id if isinstance(command, Place) else ""
            self._log(sequence, command.account, client_order_id, first)
        elif isinstance(first, Unchanged):
            outcomes.repeated += 1
        else:
            outcomes.accepted += 1

    def refused(self, code: Code) -> None:
        self.refusals[code] = self.refusals.get(code, 0) + 1

    def committed(self, commands: int, seconds: float) -> None:
        """Every command of a batch counts as having waited as long as its first."""
        self.latencies[bisect_left(LATENCY_BOUNDS, seconds)] += commands
        self.latency_sum += commands * seconds

    def _log(self, sequence: int, account: str, client_order_id: str, rejected: Rejected) -> None:
        second = int(time.monotonic())
        self.logged = self.logged + 1 if second == self.log_second else 1
        self.log_second = second
        if self.logged <= LOGGED_A_SECOND:
            log.info(
                "rejected",
                environment=self.environment,
                sequence=sequence,
                account=account,
                client_order_id=client_order_id or None,
                code=rejected.code.value,
                detail=rejected.detail,
                trace={"id": trace_id.get()},
            )
