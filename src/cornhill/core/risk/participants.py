"""Customers, traders and connections, and the kill switches over them."""

from typing import Final, final

from cornhill.model.definition import Connection, Customer, Trader
from cornhill.model.records import KillSwitch

_USUAL: Final = Connection(id="usual")


@final
class Participants:
    def __init__(self) -> None:
        self.customers: dict[str, Customer] = {}
        self.traders: dict[str, Trader] = {}
        self.connections: dict[str, Connection] = {}
        self.switches: set[KillSwitch] = set()

    def customer_of(self, trader: str) -> str:
        """Empty for a trader who belongs to none."""
        record = self.traders.get(trader)
        return "" if record is None else record.customer or ""

    def connection(self, id: str) -> Connection:
        return self.connections.get(id, _USUAL)

    def switches_over(self, account: str, trader: str, connection: str) -> list[KillSwitch]:
        """Every switch that would stop this order, whether on or not."""
        return [
            KillSwitch("venue", ""),
            KillSwitch("customer", self.customer_of(trader)),
            KillSwitch("trader", trader),
            KillSwitch("account", account),
            KillSwitch("connection", connection),
        ]
