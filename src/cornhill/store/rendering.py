"""Facts and observations as the events that others read: names, ids and plain decimal text.

An id comes from the event's place in the journal and from nothing else, so it is the same after a
rebuild, and in a release that publishes more kinds of event.
"""

import os
from decimal import Decimal
from typing import Final, cast, final

import msgspec
from msgspec import Raw

from cornhill.model.codec import decode_event
from cornhill.model.contracts import FINE
from cornhill.model.entries import Change
from cornhill.model.events import Trade
from cornhill.model.market import Market
from cornhill.model.numbers import plain
from cornhill.model.records import Audit
from cornhill.model.times import to_text
from cornhill.store.catalog import Catalog
from cornhill.store.facts import AnyFact, Audited, Fact, Indexed, Margined, Moved, Traded
from cornhill.store.queries import (
    PUBLISHED_OBSERVATIONS,
    PUBLISHED_RECORDS,
    OutboxEvent,
    Reservation,
)

NUMBERS_PER_FACT: Final = 10
"""A fact's events are numbered from its place times this."""
TRADE_FIELDS: Final = [
    *("trade_id", "symbol", "price", "quantity", "value", "currency", "taker_side"),
    *("taker_account", "taker_order_id", "taker_fee"),
    *("maker_account", "maker_order_id", "maker_fee"),
]

Position = tuple[int, int]
Placed = tuple[Position, OutboxEvent]
Data = dict[str, object]

_encode: Final = msgspec.json.Encoder().encode


def event_prefix() -> str:
    return os.environ.get("CORNHILL_EVENT_PREFIX") or "cornhill"


def position_of(event_id: str) -> Position:
    """A bare sequence stands for the end of that command's events."""
    sequence, _, number = event_id.partition("-")
    last = (1 << 63) - 1
    return int(sequence), min(int(number), last) if number else last


@final
class Renderer:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._prefix = event_prefix()

    def events(self, fact: AnyFact) -> list[Placed]:
        if isinstance(fact, Moved):
            return self._movements(fact)
        if isinstance(fact, Traded):
            return [self._of_fact(fact, 0, "matching:trade:executed", self._trade(fact))]
        if isinstance(fact, Indexed):
            data: Data = {"name": fact.name, "value": FINE.text(fact.value)}
            return [self._of_fact(fact, 0, "vfeeds:index:updated", data)]
        if isinstance(fact, Margined):
            return self._margin(fact)
        return [self._change(fact)]

    def observation(
        self, kind: str, id: int, sequence: int, time_ns: int, count: int, data: str
    ) -> Placed:
        fields = {**msgspec.json.decode(data), "count": count, "time": to_text(time_ns)}
        return self._event(sequence, id, PUBLISHED_OBSERVATIONS[kind], fields)

    def reservation(self, fact: Moved) -> Reservation:
        market = self._catalog.market(fact.symbol)
        return Reservation(
            id=f"{fact.sequence}-{fact.place * NUMBERS_PER_FACT}",
            time=to_text(fact.time_ns),
            account=fact.account,
            order_id=str(fact.order_id),
            symbol=fact.symbol,
            currency=market.quote,
            reserved=market.quote_unit.text(fact.reserved),
            converted=market.quote_unit.text(fact.converted),
            released=market.quote_unit.text(fact.released),
        )

    def _movements(self, fact: Moved) -> list[Placed]:
        events = []
        if fact.reserved:
            events.append(self._movement(fact, 0, "risk:reservation:reserved", fact.reserved))
        if fact.converted:
            events.append(self._movement(fact, 1, "risk:reservation:converted", fact.converted))
        if fact.released:
            events.append(self._movement(fact, 2, "risk:reservation:released", fact.released))
        return events

    def _movement(self, fact: Moved, part: int, name: str, amount: int) -> Placed:
        market = self._catalog.market(fact.symbol)
        data: Data = {
            "account": fact.account,
            "order_id": str(fact.order_id),
            "symbol": fact.symbol,
            "currency": market.quote,
            "amount": market.quote_unit.text(amount),
        }
        return self._of_fact(fact, part, name, data)

    def _margin(self, fact: Margined) -> list[Placed]:
        events = []
        for part, (name, report) in enumerate(fact.news):
            data: Data = {**msgspec.json.decode(report), "sequence": fact.sequence}
            events.append(self._of_fact(fact, part, f"margin:{name}", data))
        return events

    def _trade(self, fact: Traded) -> Data:
        trade = cast(Trade, decode_event(Change("trade", None, fact.record)))
        values = trade_fields(trade, self._catalog.market(trade.symbol))
        return dict(zip(TRADE_FIELDS, values, strict=True))

    def _change(self, fact: Audited) -> Placed:
        audit = cast(Audit, decode_event(Change("audit", None, fact.record)))
        before, after = _record(audit.kind, audit.before), _record(audit.kind, audit.after)
        operation = "created" if before is None else "deleted" if after is None else "updated"
        data: Data = {**(after or before or {}), "actor": audit.actor}
        return self._of_fact(fact, 0, f"{PUBLISHED_RECORDS[audit.kind]}:{operation}", data)

    def _of_fact(self, fact: Fact, part: int, name: str, data: Data) -> Placed:
        data["time"] = to_text(fact.time_ns)
        return self._event(fact.sequence, fact.place * NUMBERS_PER_FACT + part, name, data)

    def _event(self, sequence: int, number: int, name: str, data: Data) -> Placed:
        event = OutboxEvent(f"{sequence}-{number}", f"{self._prefix}:{name}", Raw(_encode(data)))
        return (sequence, number), event


def trade_fields(trade: Trade, market: Market) -> list[object]:
    """The values of `TRADE_FIELDS`."""
    money = market.quote_unit
    return [
        str(trade.id),
        trade.symbol,
        market.pip.text(trade.price_pips),
        market.lot.text(trade.quantity_lots),
        money.text(trade.value),
        market.quote,
        trade.taker_side,
        trade.taker_account,
        str(trade.taker_order_id),
        money.text(trade.taker_fee),
        trade.maker_account,
        str(trade.maker_order_id),
        money.text(trade.maker_fee),
    ]


def _record(kind: str, stored: Raw) -> Data | None:
    """The journal keeps a decimal as it was typed, which may be with an exponent."""
    if bytes(stored) == b"null":
        return None
    fields = msgspec.structs.asdict(cast(msgspec.Struct, decode_event(Change(kind, None, stored))))
    return {name: plain(v) if isinstance(v, Decimal) else v for name, v in fields.items()}
