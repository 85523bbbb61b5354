"""The command in progress: its sequence, its time, its events so far, and the counters."""

from typing import final

from mypy_extensions import mypyc_attr

from cornhill.model.entries import Event
from cornhill.model.errors import ensure
from cornhill.model.records import Counters


@final
@mypyc_attr(acyclic=True)
class Step:
    def __init__(self) -> None:
        self.sequence = 0
        self.time_ns = 0
        self.order_id = 0
        self.trade_id = 0
        self.rank = 0
        self.events: list[Event] = []
        self.shaped_orders = 0  # that are working; while there is none, no stop or peg can react
        self.touched: dict[str, None] = {}  # the wallets to review before the command ends
        self.pulse_ns = 0  # when the next is due, if one is
        self.is_stirred = False  # whether something has changed that needs one

    def begin(self, time_ns: int) -> None:
        ensure(time_ns >= self.time_ns, "exchange time never goes back")
        self.sequence += 1
        self.time_ns = time_ns
        self.events = []

    def next_rank(self) -> int:
        self.rank += 1
        return self.rank

    def counters(self) -> Counters:
        return Counters(self.sequence, self.time_ns, self.order_id, self.trade_id, self.rank)

    def resume(self, counters: Counters) -> None:
        self.sequence = counters.sequence
        self.time_ns = counters.time_ns
        self.order_id = counters.order_id
        self.trade_id = counters.trade_id
        self.rank = counters.rank
