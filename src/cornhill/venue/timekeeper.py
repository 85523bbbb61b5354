"""What must happen because time has passed: the core's timers, and markets' schedules."""

from typing import final

from cornhill.core.engine import Engine
from cornhill.model.commands import Command, FollowSchedules, Tick
from cornhill.model.terms import Session
from cornhill.model.times import NEVER_NS
from cornhill.venue.hours import TradingHours, trading_hours


@final
class Timekeeper:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.state = engine.state
        self.listings = 0  # the state's count, when `symbols` was made
        self.symbols: dict[TradingHours, list[str]] = {}
        self.edge_ns = NEVER_NS  # when a schedule may next change its session

    @property
    def due_ns(self) -> int:
        """Nothing is due before this."""
        if self.listings != self.state.listings:
            self._read_schedules()
        return min(self.edge_ns, self.state.alarms.due_ns)

    def next(self, now_ns: int) -> tuple[Command, int] | None:
        """The first command that is due by now, with its own time. Run it, then ask again."""
        while self.due_ns <= now_ns:
            if self.engine.is_due(min(now_ns, self.edge_ns)):
                return Tick(), self.engine.due_ns
            if self.edge_ns <= now_ns:
                time_ns = self.edge_ns
                self.edge_ns = min([hours.next_edge_ns(time_ns) for hours in self.symbols])
                if sessions := self._changed_sessions(time_ns):
                    return FollowSchedules(sessions), time_ns
        return None

    def next_open_ns(self, now_ns: int) -> int | None:
        """When the next market with a schedule opens."""
        opens = [hours.next_open_ns(now_ns) for hours in self.symbols]
        return min([time_ns for time_ns in opens if time_ns is not None], default=None)

    def is_after_hours(self, now_ns: int) -> bool:
        sessions = {hours.session_at(now_ns) for hours in self.symbols}
        return bool(sessions) and sessions <= {Session.CLOSED, Session.HOLIDAY}

    def _read_schedules(self) -> None:
        self.listings = self.state.listings
        self.symbols = {}
        for symbol, market in self.state.markets.items():
            if market.listing.schedule is not None:
                self.symbols.setdefault(trading_hours(market.listing.schedule), []).append(symbol)
        self.edge_ns = self.state.step.time_ns if self.symbols else NEVER_NS

    def _changed_sessions(self, time_ns: int) -> dict[str, Session]:
        changed: dict[str, Session] = {}
        for hours, symbols in self.symbols.items():
            session = hours.session_at(time_ns)
            changed.update(
                {s: session for s in symbols if self.state.books[s].state.session != session}
            )
        return dict(sorted(changed.items()))
