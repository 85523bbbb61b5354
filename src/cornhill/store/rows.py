"""Turns the journal's events into rows: tuples in the column order of `schema`, amounts as text.

Every command passes through here, so this module is compiled and decodes only what it stores.
"""

from collections.abc import Callable
from typing import Final, cast, final

import msgspec
from msgspec import Raw

from cornhill.model.codec import decode_batch, decode_event
from cornhill.model.definition import Limit
from cornhill.model.entries import Change, StoredEntry
from cornhill.model.events import Order, Payment, Trade
from cornhill.model.ledger import Posting, payment_postings, trade_postings, transfer_postings
from cornhill.model.margin import FundingRound, Mark, Window, account_of
from cornhill.model.margin_news import Narrator, News
from cornhill.model.records import Audit, IndexValue, PreviousDay, Transfer
from cornhill.model.reservations import movement
from cornhill.model.terms import Status
from cornhill.store.catalog import Catalog
from cornhill.store.charts import Charts, flat
from cornhill.store.facts import Audited, Filled, Indexed, Margined, Moved, Posted, Traded
from cornhill.store.queries import PUBLISHED_RECORDS, Candle, marks_of
from cornhill.store.runs import Row, Runs

PLACE_BITS: Final = 25
"""A margin message's id is its command's sequence, and below that this many bits for its place."""

_MARGIN_KINDS: Final = frozenset(
    {"payment", "position", "margin_call", "plan", "deleveraged", "funding_round"}
    | {"closeout", "settlement", "obligation", "window"}
)
_STATUSES: Final = {status: status.value for status in Status}
_encode: Final = msgspec.json.Encoder().encode


@final
class Rows:
    """What one transaction writes."""

    def __init__(self) -> None:
        self.definitions: dict[tuple[str, str | None], Row] = {}
        self.limits: dict[str | None, Row | None] = {}  # None for one that was removed
        self.new_orders: dict[int, Row] = {}
        self.changed_orders: dict[int, Row] = {}
        self.order_changes = Runs(lambda account, last: (account, last.sequence, last.place))
        self.trades: list[Row] = []
        self.fills = Runs(lambda account, last: (account, last.id))
        self.postings = Runs(lambda account, last: (account, last.id))
        self.candles: list[Row] = []
        self.outbox = Runs(lambda _, last: (last.sequence, last.place))
        self.audit: list[Row] = []
        self.index_values: list[Row] = []
        self.previous_days: dict[str | None, Row] = {}
        self.margin_history: dict[tuple[str, object, int], Row] = {}
        self.funding_rounds: list[Row] = []


@final
class RowBuilder:
    """Reads frames in order. It is useless once rows that it gave have failed to commit."""

    def __init__(
        self,
        catalog: Catalog,
        last_ledger_id: int,
        last_audit_id: int,
        last_order_id: int,
        charts: Charts,
        stored_orders: Callable[[set[int]], list[str]],
    ) -> None:
        """`stored_orders` finds the records of those of some orders that earlier rows hold."""
        self.last_ledger_id = last_ledger_id
        self.last_audit_id = last_audit_id
        self._catalog = catalog
        self._narrator = Narrator(catalog.market, catalog.asset)
        self._charts = charts
        self._stored_orders = stored_orders
        self._last_order_id = last_order_id
        self._orders: dict[int, Order] = {}  # each as it last stood
        self._rows = Rows()

    def add(self, payloads: list[bytes]) -> None:
        """Frames come several at a time, so that one query finds the old orders of them all."""
        entries = [entry for payload in payloads for entry in decode_batch(payload).entries]
        self._recall_orders(entries)
        for entry in entries:
            for place, change in enumerate(entry.changes):
                self._add_change(change, entry, place)

    def take(self, most_remembered: int) -> Rows:
        """The rows of every frame added since the last call.

        With more orders in memory than `most_remembered`, it forgets them, and relies on the rows.
        """
        rows = self._rows
        rows.candles = self._charts.take()
        self._rows = Rows()
        if len(self._orders) > most_remembered:
            self._orders = {}
        return rows

    def _recall_orders(self, entries: list[StoredEntry]) -> None:
        forgotten: set[int] = set()
        for entry in entries:
            for change in entry.changes:
                if change.kind == "order" and change.body:
                    id = int(change.key or 0)
                    if id <= self._last_order_id and id not in self._orders:
                        forgotten.add(id)
        if forgotten:
            for record in self._stored_orders(forgotten):
                order = cast(Order, decode_event(Change("order", None, Raw(record))))
                self._orders[order.id] = order

    def _add_change(self, change: Change, entry: StoredEntry, place: int) -> None:
        kind: str = change.kind
        if kind == "balance" or kind == "spent":
            return  # the commonest, and history has no use for them
        if kind == "limit":
            self._rows.limits[change.key] = _limit_row(change, entry.sequence)
        elif not change.body:
            return  # the core has forgotten the record; history does not
        elif kind == "order":
            self._add_order(change, entry, place)
        elif kind == "trade":
            self._add_trade(change, entry.sequence, place)
        elif kind in _MARGIN_KINDS:
            self._add_margin(change, entry, place)
        elif kind == "mark":
            mark = cast(Mark, decode_event(change))
            self._charts.add(marks_of(mark.symbol), flat(entry.time_ns, mark.price_pips))
        elif kind == "audit":
            self._add_audit(change, entry, place)
        elif kind == "transfer":
            transfer = cast(Transfer, decode_event(change))
            self._post(transfer_postings(transfer), transfer.time_ns, transfer.id)
        elif kind == "index_value":
            self._add_index_value(change, entry.sequence, place)
        elif kind == "previous_day":
            day = cast(PreviousDay, decode_event(change))
            row = (day.symbol, day.date.toordinal(), _text(change.body))
            self._rows.previous_days[change.key] = row
        elif kind == "asset" or kind == "market":
            self._define(change)

    def _add_order(self, change: Change, entry: StoredEntry, place: int) -> None:
        order, rows = cast(Order, decode_event(change)), self._rows
        id, account, symbol = order.id, order.terms.account, order.terms.symbol
        before = self._orders.get(id)
        self._orders[id] = order
        self._last_order_id = max(self._last_order_id, id)
        is_new = before is None or id in rows.new_orders
        (rows.new_orders if is_new else rows.changed_orders)[id] = _order_row(order, change.body)

        reserved, converted, released = movement(before, order, self._catalog.market(symbol))
        moved = Moved(
            entry.sequence, place, entry.time_ns, id, account, symbol, reserved, converted, released
        )
        encoded = rows.order_changes.add(moved, account)
        if reserved or converted or released:
            rows.outbox.add(moved, encoded=encoded)

    def _add_trade(self, change: Change, sequence: int, place: int) -> None:
        trade = cast(Trade, decode_event(change))
        id, symbol, rows = trade.id, trade.symbol, self._rows
        taker, maker = trade.taker_order_id, trade.maker_order_id
        rows.trades.append((id, symbol, sequence, taker, maker, _text(change.body)))
        rows.fills.add(Filled(2 * id, sequence, symbol), trade.taker_account)
        rows.fills.add(Filled(2 * id + 1, sequence, symbol), trade.maker_account)
        self._post(trade_postings(trade, self._catalog.market(symbol)), trade.time_ns, str(id))
        rows.outbox.add(Traded(sequence, place, trade.time_ns, change.body))
        pips, lots = trade.price_pips, trade.quantity_lots
        moment = Candle(trade.time_ns, pips, pips, pips, pips, lots, trade.value, 1)
        self._charts.add(symbol, moment)

    def _add_margin(self, change: Change, entry: StoredEntry, place: int) -> None:
        event, sequence, time_ns = decode_event(change), entry.sequence, entry.time_ns
        if isinstance(event, Window) and (event.stage != "ended" or _is_deleted(change, entry)):
            return
        if isinstance(event, Payment):
            self._post(account_postings(event), time_ns, event.symbol)
        told = self._narrator.tell(event, sequence, time_ns)
        reports = [(news.name, Raw(_encode(news.report))) for news in told]
        if reports:
            self._rows.outbox.add(Margined(sequence, place, time_ns, reports))
        if isinstance(event, FundingRound):
            self._rows.funding_rounds.append((event.symbol, time_ns, _text(reports[0][1])))
        for part, news in enumerate(told):
            self._keep(news, entry, news.id or (sequence << PLACE_BITS) + 2 * place + part)

    def _keep(self, news: News, entry: StoredEntry, id: int) -> None:
        if news.message is not None:
            key = (news.account, news.message.__struct_config__.tag, id)
            values = (news.symbol, entry.sequence, entry.time_ns, _encode(news.message).decode())
            self._rows.margin_history[key] = (*key, *values)

    def _add_audit(self, change: Change, entry: StoredEntry, place: int) -> None:
        audit = cast(Audit, decode_event(change))
        self.last_audit_id += 1
        who = (self.last_audit_id, entry.sequence, entry.time_ns, _storable(audit.actor))
        what = (audit.kind, _storable(audit.key), _text(audit.before), _text(audit.after))
        self._rows.audit.append((*who, *what))
        if audit.kind in PUBLISHED_RECORDS:
            self._rows.outbox.add(Audited(entry.sequence, place, entry.time_ns, change.body))

    def _add_index_value(self, change: Change, sequence: int, place: int) -> None:
        new = cast(IndexValue, decode_event(change))
        if new.valid_until_ns > new.time_ns:  # or it only withdraws the last value
            self._rows.index_values.append((new.name, sequence, new.time_ns, str(new.value)))
            self._rows.outbox.add(Indexed(sequence, place, new.time_ns, new.name, new.value))

    def _post(self, postings: list[Posting], time_ns: int, reference: str) -> None:
        for account, asset, amount, kind in postings:
            self.last_ledger_id += 1
            posted = Posted(self.last_ledger_id, time_ns, asset, str(amount), kind, reference)
            self._rows.postings.add(posted, account)

    def _define(self, change: Change) -> None:
        self._catalog.define(change)
        name = (change.kind, change.key)
        self._rows.definitions[name] = (*name, _text(change.body))


def account_postings(payment: Payment) -> list[Posting]:
    """An isolated position's cash is part of its account's balance, and so of its ledger."""
    return [
        (account_of(owner), asset, amount, kind)
        for owner, asset, amount, kind in payment_postings(payment)
    ]


def _is_deleted(record: Change, entry: StoredEntry) -> bool:
    key = (record.kind, record.key)
    return any(not each.body and (each.kind, each.key) == key for each in entry.changes)


def _limit_row(change: Change, sequence: int) -> Row | None:
    limit = decode_event(change)
    if not isinstance(limit, Limit):
        return None
    scope = (str(limit.scope), limit.id or "", limit.currency)
    return (change.key, *scope, sequence, _text(change.body))


def _order_row(order: Order, record: Raw) -> Row:
    terms = order.terms
    return (
        order.id,
        terms.account,
        terms.symbol,
        terms.client_order_id,
        _STATUSES[order.status],
        order.sequence,
        _text(record),
    )


def _text(body: Raw) -> str:
    return str(body, "utf-8")


def _storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL, and an outside issuer may put one in a subject."""
    return text.replace("\0", "\ufffd")
