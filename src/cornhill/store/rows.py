"""Turns the journal's events into rows: tuples in the column order of `schema`, amounts as text.

Every command passes through here, so this module is compiled and decodes only what it stores.
"""

from collections.abc import Callable
from typing import Final, cast, final

from msgspec import Raw

from cornhill.model.codec import decode_batch, decode_event
from cornhill.model.definition import Asset, Listing
from cornhill.model.entries import Change
from cornhill.model.events import Order, Trade
from cornhill.model.ledger import Posting, trade_postings, transfer_postings
from cornhill.model.market import Market
from cornhill.model.records import Transfer
from cornhill.model.times import MINUTE_NS
from cornhill.store.queries import INTERVAL_NS, Candle

Row = tuple[object, ...]

_INTERVALS_NS: Final = list(INTERVAL_NS.values())


@final
class Rows:
    """What one transaction writes."""

    def __init__(self) -> None:
        self.definitions: list[Row] = []
        self.orders: list[Row] = []
        self.trades: list[Row] = []
        self.fills: list[Row] = []
        self.ledger: list[Row] = []
        self.candles: list[Row] = []


@final
class RowBuilder:
    """Reads frames in order. It is useless once rows that it gave have failed to commit."""

    def __init__(
        self,
        definitions: list[Change],
        last_ledger_id: int,
        stored_candle: Callable[[str, int], Candle | None],
    ) -> None:
        """`stored_candle` finds the newest candle of a symbol and an interval."""
        self.last_ledger_id = last_ledger_id
        self._stored_candle = stored_candle
        self._definitions = {(change.kind, change.key): change for change in definitions}
        self._markets: dict[str, Market] = {}
        self._newest_candles: dict[tuple[str, int], Candle] = {}
        # Since the last `take`:
        self._rows = Rows()
        self._orders: dict[str | None, Change] = {}
        self._minutes: dict[tuple[str, int], Candle] = {}

    def add(self, payload: bytes) -> None:
        for entry in decode_batch(payload).entries:
            for change in entry.changes:
                kind = change.kind
                if not change.body:
                    continue  # the core has forgotten the record; history does not
                if kind == "order":
                    self._orders[change.key] = change  # only its last state is ever decoded
                elif kind == "trade":
                    self._add_trade(change, entry.sequence)
                elif kind == "transfer":
                    transfer = cast(Transfer, decode_event(change))
                    self._post(transfer_postings(transfer), transfer.time_ns, transfer.id)
                elif kind == "asset" or kind == "market":
                    self._define(change)

    def take(self) -> Rows:
        """The rows of every frame added since the last call."""
        rows = self._rows
        rows.orders = [_order_row(change) for change in self._orders.values()]
        rows.candles = self._candle_rows()
        self._rows, self._orders, self._minutes = Rows(), {}, {}
        return rows

    def _add_trade(self, change: Change, sequence: int) -> None:
        trade = cast(Trade, decode_event(change))
        id, symbol, rows = trade.id, trade.symbol, self._rows
        rows.trades.append((id, symbol, sequence, _text(change.body)))
        rows.fills.append((trade.taker_account, 2 * id, id, trade.taker_order_id, symbol))
        rows.fills.append((trade.maker_account, 2 * id + 1, id, trade.maker_order_id, symbol))
        self._post(trade_postings(trade, self._market(symbol)), trade.time_ns, str(id))

        start_ns, pips = trade.time_ns - trade.time_ns % MINUTE_NS, trade.price_pips
        candle = Candle(start_ns, pips, pips, pips, pips, trade.quantity_lots, trade.value, 1)
        key = (symbol, start_ns)
        self._minutes[key] = extended(self._minutes.get(key), candle, start_ns)

    def _post(self, postings: list[Posting], time_ns: int, reference: str) -> None:
        for account, asset, amount, kind in postings:
            self.last_ledger_id += 1
            self._rows.ledger.append(
                (account, self.last_ledger_id, time_ns, asset, str(amount), str(kind), reference)
            )

    def _define(self, change: Change) -> None:
        self._definitions[change.kind, change.key] = change
        self._markets.clear()
        self._rows.definitions.append((change.kind, change.key, _text(change.body)))

    def _market(self, symbol: str) -> Market:
        if symbol not in self._markets:
            listing = cast(Listing, decode_event(self._definitions["market", symbol]))
            base = cast(Asset, decode_event(self._definitions["asset", listing.base]))
            quote = cast(Asset, decode_event(self._definitions["asset", listing.quote]))
            self._markets[symbol] = Market(listing, base, quote)
        return self._markets[symbol]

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


def _order_row(change: Change) -> Row:
    order = cast(Order, decode_event(change))
    terms = order.terms
    return (
        order.id,
        terms.account,
        terms.symbol,
        terms.client_order_id,
        str(order.status),
        order.sequence,
        _text(change.body),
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
