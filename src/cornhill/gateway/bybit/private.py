"""The private socket's topics: an account's orders, executions, positions and wallet."""

from collections.abc import Callable
from typing import Final

from cornhill.gateway.bybit.holdings import position_row, wallet_row
from cornhill.gateway.bybit.instruments import Instruments
from cornhill.gateway.bybit.rows import MILLISECOND_NS, Row, execution_row, order_row
from cornhill.model.policies import Action
from cornhill.model.reports import FillReport
from cornhill.model.streams import BalanceMessage, FillMessage, OrderMessage, PositionMessage
from cornhill.venue.venue import Venue

_SUBJECTS: Final = {
    "order": Action.ORDERS_READ,
    "execution": Action.ORDERS_READ,
    "position": Action.ACCOUNT_READ,
}
PRIVATE_TOPICS: Final = {
    "wallet": Action.ACCOUNT_READ,
    **{
        subject + category: action
        for subject, action in _SUBJECTS.items()
        for category in ("", ".spot", ".linear", ".inverse", ".option")
    },
}
"""With what each needs."""


class AccountNews:
    def __init__(
        self, venue: Venue, instruments: Instruments, account: str, send: Callable[[Row], None]
    ) -> None:
        self.topics: set[str] = set()
        self._venue = venue
        self._instruments = instruments
        self._account = account
        self._send = send
        self._fills: dict[str, list[FillReport]] = {}  # by order, whose own message is to follow
        self._is_wallet_due = False
        venue.publisher.accounts.attend(account, self._hear)

    def end(self) -> None:
        self.topics.clear()
        self._venue.publisher.accounts.unattend(self._account, self._hear)

    def _hear(self, message: object) -> None:
        state, of = self._venue.state, self._instruments.of
        match message:
            case FillMessage(fill=fill):
                self._fills.setdefault(fill.order_id, []).append(fill)
            case OrderMessage(order=order):
                instrument = of(order.symbol)
                for fill in self._fills.pop(order.id, ()):
                    self._tell("execution", execution_row(fill, order, instrument))
                self._tell("order", order_row(order, instrument))
            case PositionMessage(position=position):
                terms, now_ns = state.clearing.terms_of(self._account), state.step.time_ns
                self._tell("position", position_row(position, of(position.symbol), terms, now_ns))
            case BalanceMessage() if "wallet" in self.topics and not self._is_wallet_due:
                self._is_wallet_due = True
                self._venue.committer.before_sealing(self._tell_wallet)

    def _tell_wallet(self) -> None:
        """Once a batch, since it is the whole wallet."""
        self._is_wallet_due = False
        state = self._venue.state
        self._tell("wallet", wallet_row(self._venue, self._account, state.step.time_ns))

    def _tell(self, subject: str, row: Row) -> None:
        now_ms = self._venue.state.step.time_ns // MILLISECOND_NS
        for topic in (subject, f"{subject}.{row.get('category')}"):
            if topic in self.topics:
                self._send({"topic": topic, "creationTime": now_ms, "data": [row]})
