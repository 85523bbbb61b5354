"""What an operator must look at. Each is counted, logged once a command, and an outbox event."""

import structlog
from msgspec.structs import asdict

from cornhill.core.state import State
from cornhill.model.codec import identity
from cornhill.model.entries import Event
from cornhill.model.events import DEBT, Payment
from cornhill.model.margin import CallState, MarginCall, Plan, PlanState, Window
from cornhill.model.margin_news import Narrator

ALERTS = {
    "call:expired": "a margin call has expired unmet",
    "liquidation:failed": "a liquidation has failed, so opposite positions are deleveraged",
    "debt:incurred": "the insurance fund is empty, so the venue owes: transfer to the account debt",
    "settlement:waiting": "an expiry has too few observations: approve its settlement",
}

log = structlog.get_logger()


class Alerts:
    def __init__(self, state: State, narrator: Narrator) -> None:
        self.counts = dict.fromkeys(ALERTS, 0)
        self._state = state
        self._narrator = narrator
        self._logged_at: dict[str, int] = {}

    def observe(self, event: Event) -> None:
        if not self._is_alarming(event):
            return
        step, settings = self._state.step, self._state.settings
        [news] = self._narrator.tell(event, step.sequence, step.time_ns)
        self.counts[news.name] += 1
        if self._logged_at.get(news.name) != step.sequence:  # a cascade has thousands in one
            self._logged_at[news.name] = step.sequence
            log.error(
                ALERTS[news.name],
                environment=settings and settings.name,
                sequence=step.sequence,
                alert=news.name,
                first=asdict(news.report),
            )

    def _is_alarming(self, event: Event) -> bool:
        match event:
            case MarginCall():
                return event.state is CallState.EXPIRED
            case Plan():
                return event.state is PlanState.FAILED
            case Payment():
                return event.payer == DEBT
            case Window():
                return event.stage == "ended" and identity(event) in self._state.records
        return False
