"""Trades, orders and the ledger as CSV, straight from the journal's durable frames.

It needs no database, and holds nothing in memory but the working orders.
"""

import csv
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TextIO, cast

from msgspec.structs import astuple

from cornhill.journal.reader import read_frames
from cornhill.model.codec import decode_batch, decode_event
from cornhill.model.entries import Change
from cornhill.model.events import Order, Payment, Trade
from cornhill.model.ledger import Posting, trade_postings, transfer_postings
from cornhill.model.market import smallest_unit
from cornhill.model.records import Transfer
from cornhill.model.reporting import order_report
from cornhill.model.reports import OrderReport
from cornhill.model.spreadsheets import as_text
from cornhill.model.times import to_text
from cornhill.store.catalog import Catalog
from cornhill.store.rendering import TRADE_FIELDS, trade_fields
from cornhill.store.rows import account_postings

_USERS_TEXT = frozenset({"client_order_id", "cross_type", "counterparty", "reference"})


def export(
    directory: Path,
    trades: TextIO,
    orders: TextIO,
    ledger: TextIO,
    on_progress: Callable[[int], None],
) -> int:
    """Returns the last command that the files reflect."""
    sheets, sequence = _Sheets(trades, orders, ledger), 0
    for frame in read_frames(directory):
        for entry in decode_batch(frame.payload).entries:
            for change in entry.changes:
                if change.body:
                    sheets.add(change, entry.time_ns)
        sequence = frame.last
        on_progress(sequence)
    sheets.finish()
    return sequence


class _Sheets:
    def __init__(self, trades: TextIO, orders: TextIO, ledger: TextIO) -> None:
        self._trades = _Sheet(trades, "time", *TRADE_FIELDS)
        self._orders = _Sheet(orders, "account", *OrderReport.__struct_fields__)
        self._ledger = _Sheet(
            ledger, "id", "time", "account", "asset", "amount", "kind", "reference"
        )
        self._catalog = Catalog([])
        self._unit = cache(lambda asset: smallest_unit(self._catalog.asset(asset)))
        self._working: dict[int, Order] = {}
        self._last_ledger_id = 0

    def add(self, change: Change, time_ns: int) -> None:
        match change.kind:
            case "asset" | "market":
                self._catalog.define(change)
            case "order":
                order = cast(Order, decode_event(change))
                self._working[order.id] = order
                if not order.is_working:
                    self._write_order(self._working.pop(order.id))
            case "trade":
                trade = cast(Trade, decode_event(change))
                market = self._catalog.market(trade.symbol)
                self._trades.write(to_text(trade.time_ns), *trade_fields(trade, market))
                self._post(trade_postings(trade, market), trade.time_ns, str(trade.id))
            case "payment":
                payment = cast(Payment, decode_event(change))
                self._post(account_postings(payment), time_ns, payment.symbol)
            case "transfer":
                transfer = cast(Transfer, decode_event(change))
                self._post(transfer_postings(transfer), transfer.time_ns, transfer.id)

    def finish(self) -> None:
        for order in self._working.values():
            self._write_order(order)

    def _write_order(self, order: Order) -> None:
        report = order_report(order, self._catalog.market(order.terms.symbol))
        self._orders.write(order.terms.account, *astuple(report))

    def _post(self, postings: list[Posting], time_ns: int, reference: str) -> None:
        time = to_text(time_ns)
        for account, asset, units, kind in postings:
            self._last_ledger_id += 1
            amount = self._unit(asset).text(units)
            self._ledger.write(self._last_ledger_id, time, account, asset, amount, kind, reference)


class _Sheet:
    def __init__(self, file: TextIO, *columns: str) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow(columns)
        self._users_columns = [index for index, name in enumerate(columns) if name in _USERS_TEXT]

    def write(self, *values: object) -> None:
        """An apostrophe keeps a spreadsheet from running a user's text as a formula."""
        cells = [str(value).lower() if isinstance(value, bool) else value for value in values]
        for index in self._users_columns:
            cells[index] = cells[index] and as_text(str(cells[index]))
        self._writer.writerow(cells)
