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
from cornhill.model.market import Market
from cornhill.model.records import Audit, IndexValue, PreviousDay, Transfer
from cornhill.model.reservations import movement
from cornhill.model.times import MINUTE_NS
from cornhill.store.catalog import Catalog
from cornhill.store.facts import Audited, Fact, Indexed, Margined, Moved, Traded
from cornhill.store.queries import INTERVAL_NS, PUBLISHED_RECORDS, Candle, marks_of

Row = tuple[object, ...]

FACTS_PER_ROW: Final = 250

PLACE_BITS: Final = 25
"""A margin message's id is its command's sequence, and below that this many bits for its place."""

_MARGIN_KINDS: Final = frozenset(
    {"payment", "position", "margin_call", "plan", "deleveraged", "funding_round"}
    | {"closeout", "settlement", "obligation", "window"}
)
_INTERVALS_NS: Final = list(INTERVAL_NS.values())
_encode: Final = msgspec.json.Encoder().encode


@final
class Rows:
    """What one transaction writes."""

    def __init__(self) -> None:
        self.definitions: dict[tuple[str, str | None], Row] = {}
        self.limits: dict[str | None, Row | None] = {}  # None for one that was removed
        self.orders: list[Row] = []
        self.trades: list[Row] = []
        self.fills: list[Row] = []
        self.ledger: list[Row] = []
        self.candles: list[Row] = []
        self.outbox: list[Row] = []
        self.reservations: list[Row] = []
        self.audit: list[Row] = []
        self.index_values: list[Row] = []
        self.previous_days: dict[str | None, Row] = {}
        self.margin_history: dict[tuple[str, object, int], Row] = {}
        self.funding_rounds: list[Row] = []


@final
class _OrderChange:
    def __init__(
        self, order: Order, market: Market, record: Raw, entry: StoredEntry, place: int
    ) -> None:
        self.order = order
        self.market = market  # as it was then
        self.record = record
        self.sequence = entry.sequence
        self.time_ns = entry.time_ns
        self.place = place


@final
class RowBuilder:
    """Reads frames in order. It is useless once rows that it gave have failed to commit."""

    def __init__(
        self,
        catalog: Catalog,
        last_ledger_id: int,
        last_audit_id: int,
        stored_candle: Callable[[str, int], Candle | None],
        stored_orders: Callable[[list[int]], list[str]],
    ) -> None:
        """`stored_candle` finds the newest candle of a symbol and an interval.

        `stored_orders` finds the records of those of some orders that earlier rows hold.
        """
        self.last_ledger_id = last_ledger_id
        self.last_audit_id = last_audit_id
        self._catalog = catalog
        self._narrator = Narrator(catalog.market, catalog.asset)
        self._stored_candle = stored_candle
        self._stored_orders = stored_orders
        self._newest_candles: dict[tuple[str, int], Candle] = {}
        # Since the last `take`:
        self._rows = Rows()
        self._happened: list[_OrderChange | Fact] = []
        self._orders: dict[int, _OrderChange] = {}  # the last change of each
        self._minutes: dict[tuple[str, int], Candle] = {}

    def add(self, payload: bytes) -> None:
        for entry in decode_batch(payload).entries:
            for place, change in enumerate(entry.changes):
                kind = change.kind
                if kind == "limit":
                    self._rows.limits[change.key] = _limit_row(change, entry.sequence)
                elif not change.body:
                    continue  # the core has forgotten the record; history does not
                elif kind == "order":
                    self._add_order(change, entry, place)
                elif kind == "trade":
                    self._add_trade(change, entry.sequence, place)
                elif kind in _MARGIN_KINDS:
                    self._add_margin(change, entry, place)
                elif kind == "mark":
                    mark = cast(Mark, decode_event(change))
                    self._chart(marks_of(mark.symbol), flat(entry.time_ns, mark.price_pips))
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

    def take(self) -> Rows:
        """The rows of every frame added since the last call."""
        rows = self._rows
        facts, trails = self._facts()
        rows.outbox = _runs((), facts)
        for account, trail in trails.items():
            rows.reservations += _runs((account,), trail)
        rows.orders = [_order_row(last.order, last.record) for last in self._orders.values()]
        rows.candles = self._candle_rows()
        self._rows, self._happened, self._orders, self._minutes = Rows(), [], {}, {}
        return rows

    def _add_order(self, change: Change, entry: StoredEntry, place: int) -> None:
        order = cast(Order, decode_event(change))
        market = self._catalog.market(order.terms.symbol)
        changed = _OrderChange(order, market, change.body, entry, place)
        self._happened.append(changed)
        self._orders[order.id] = changed

    def _add_trade(self, change: Change, sequence: int, place: int) -> None:
        trade = cast(Trade, decode_event(change))
        id, symbol, rows = trade.id, trade.symbol, self._rows
        rows.trades.append((id, symbol, sequence, _text(change.body)))
        rows.fills.append((trade.taker_account, 2 * id, id, trade.taker_order_id, symbol))
        rows.fills.append((trade.maker_account, 2 * id + 1, id, trade.maker_order_id, symbol))
        self._post(trade_postings(trade, self._catalog.market(symbol)), trade.time_ns, str(id))
        self._happened.append(Traded(sequence, place, trade.time_ns, change.body))
        pips, lots = trade.price_pips, trade.quantity_lots
        self._chart(symbol, Candle(trade.time_ns, pips, pips, pips, pips, lots, trade.value, 1))

    def _chart(self, series: str, moment: Candle) -> None:
        start_ns = moment.start_ns - moment.start_ns % MINUTE_NS
        key = (series, start_ns)
        self._minutes[key] = extended(self._minutes.get(key), moment, start_ns)

    def _add_margin(self, change: Change, entry: StoredEntry, place: int) -> None:
        event, sequence, time_ns = decode_event(change), entry.sequence, entry.time_ns
        if isinstance(event, Window) and (event.stage != "ended" or _is_deleted(change, entry)):
            return
        if isinstance(event, Payment):
            self._post(account_postings(event), time_ns, event.symbol)
        told = self._narrator.tell(event, sequence, time_ns)
        reports = [(news.name, Raw(_encode(news.report))) for news in told]
        if reports:
            self._happened.append(Margined(sequence, place, time_ns, reports))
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
            self._happened.append(Audited(entry.sequence, place, entry.time_ns, change.body))

    def _add_index_value(self, change: Change, sequence: int, place: int) -> None:
        new = cast(IndexValue, decode_event(change))
        if new.valid_until_ns > new.time_ns:  # or it only withdraws the last value
            self._rows.index_values.append((new.name, sequence, new.time_ns, str(new.value)))
            self._happened.append(Indexed(sequence, place, new.time_ns, new.name, new.value))

    def _post(self, postings: list[Posting], time_ns: int, reference: str) -> None:
        for account, asset, amount, kind in postings:
            self.last_ledger_id += 1
            self._rows.ledger.append(
                (account, self.last_ledger_id, time_ns, asset, str(amount), str(kind), reference)
            )

    def _define(self, change: Change) -> None:
        self._catalog.define(change)
        name = (change.kind, change.key)
        self._rows.definitions[name] = (*name, _text(change.body))

    def _facts(self) -> tuple[list[Fact], dict[str, list[Fact]]]:
        """Every fact in order, and each account's movements."""
        stored = [stored_order(record) for record in self._stored_orders(list(self._orders))]
        previous = {order.id: order for order in stored}
        facts: list[Fact] = []
        trails: dict[str, list[Fact]] = {}
        for happened in self._happened:
            if not isinstance(happened, _OrderChange):
                facts.append(happened)
                continue
            order = happened.order
            moved = self._moved(previous.get(order.id), happened)
            previous[order.id] = order
            if moved is not None:
                facts.append(moved)
                trails.setdefault(order.terms.account, []).append(moved)
        return facts, trails

    def _moved(self, before: Order | None, change: _OrderChange) -> Moved | None:
        order, terms = change.order, change.order.terms
        reserved, converted, released = movement(before, order, change.market)
        if not (reserved or converted or released):
            return None
        return Moved(
            change.sequence,
            change.place,
            change.time_ns,
            order.id,
            terms.account,
            terms.symbol,
            reserved,
            converted,
            released,
        )

    def _candle_rows(self) -> list[Row]:
        """Exchange time never goes back, so only the newest candle of a series can change."""
        rows: dict[tuple[str, int, int], Row] = {}
        for (symbol, minute_ns), minute in self._minutes.items():
            for interval_ns in _INTERVALS_NS:
                series, start_ns = (symbol, interval_ns), minute_ns - minute_ns % interval_ns
                newest = self._newest_candles.get(series) or self._stored_candle(*series)
                candle = self._newest_candles[series] = extended(newest, minute, start_ns)
                rows[symbol, interval_ns, start_ns] = _candle_row(symbol, interval_ns, candle)
        return list(rows.values())


def extended(earlier: Candle | None, later: Candle, start_ns: int) -> Candle:
    """The candle that starts at `start_ns`: `later`, joined to `earlier` if that starts there."""
    if earlier is None or earlier.start_ns != start_ns:
        earlier = flat(start_ns, later.open_pips)
    return Candle(
        start_ns,
        earlier.open_pips,
        max(earlier.high_pips, later.high_pips),
        min(earlier.low_pips, later.low_pips),
        later.close_pips,
        earlier.quantity_lots + later.quantity_lots,
        earlier.value + later.value,
        earlier.trades + later.trades,
    )


def flat(start_ns: int, price_pips: int) -> Candle:
    return Candle(start_ns, price_pips, price_pips, price_pips, price_pips, 0, 0, 0)


def account_postings(payment: Payment) -> list[Posting]:
    """An isolated position's cash is part of its account's balance, and so of its ledger."""
    return [
        Posting(account_of(owner), asset, amount, kind)
        for owner, asset, amount, kind in payment_postings(payment)
    ]


def stored_order(record: str) -> Order:
    return cast(Order, decode_event(Change("order", None, Raw(record))))


def _is_deleted(record: Change, entry: StoredEntry) -> bool:
    key = (record.kind, record.key)
    return any(not each.body and (each.kind, each.key) == key for each in entry.changes)


def _runs(key: Row, facts: list[Fact]) -> list[Row]:
    rows: list[Row] = []
    for start in range(0, len(facts), FACTS_PER_ROW):
        run = facts[start : start + FACTS_PER_ROW]
        rows.append((*key, run[-1].sequence, run[-1].place, _encode(run).decode()))
    return rows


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
        str(order.status),
        order.sequence,
        _text(record),
    )


def _candle_row(symbol: str, interval_ns: int, candle: Candle) -> Row:
    return (
        symbol,
        interval_ns,
        candle.start_ns,
        str(candle.open_pips),
        str(candle.high_pips),
        str(candle.low_pips),
        str(candle.close_pips),
        str(candle.quantity_lots),
        str(candle.value),
        candle.trades,
    )


def _text(body: Raw) -> str:
    return str(body, "utf-8")


def _storable(text: str) -> str:
    """PostgreSQL's text cannot hold a NUL, and an outside issuer may put one in a subject."""
    return text.replace("\0", "\ufffd")
