"""Each query, through the real worker, against what the core's events said."""

from collections import Counter

import pytest
from msgspec.structs import replace

from cornhill.model.commands import Define, MoveFunds
from cornhill.model.events import FEES, OUTSIDE
from cornhill.model.orders import Amend
from cornhill.model.terms import PostingKind, Side, Status
from cornhill.store.queries import (
    MAX_CHANGES,
    MAX_PAGE,
    Changes,
    ChangesOf,
    Fill,
    FillsOf,
    LedgerEntry,
    LedgerOf,
    OrderById,
    OrdersOf,
    Page,
    ReservationsOf,
    TradesOf,
)
from cornhill.venue.history import HistoryUnavailable
from tests.support.store import DEPOSIT, SYMBOLS, Trading, asking, listing, sql

BIGGEST = 2**63 - 1


@pytest.fixture(scope="module")
def trading(tmp_path_factory, database):
    return Trading(tmp_path_factory.mktemp("queries"), traders=4)


@pytest.fixture(scope="module")
def store(trading):
    with asking(trading) as store:
        for _ in range(10):  # so that orders change across transactions too
            trading.churn(150)
            store.ask(TradesOf(SYMBOLS[0]))
        yield store


def fills_of(trading, account):
    return [
        Fill(trade, trade.maker_account == account, trading.trade_sequences[trade.id])
        for trade in trading.trades
        if account in (trade.maker_account, trade.taker_account)
    ]


def new_market(trading, symbol, step="0.001"):
    trading.run(Define("test", markets=(listing(symbol, step),)))
    return symbol


def test_an_order_is_found_as_soon_as_it_is_durable_and_only_by_its_account(store, trading):
    ana, ben, *_ = trading.accounts
    order = trading.place(ana, Side.BUY, 5, 100)
    assert store.ask(OrderById(ana, order.id)) == order
    assert store.ask(OrderById(ben, order.id)) is None
    assert store.ask(OrderById(ana, BIGGEST)) is None


@pytest.mark.parametrize("newest_first", [False, True])
def test_every_order_is_listed_in_its_latest_state(store, trading, newest_first):
    for account in trading.accounts:
        listed = store.all(OrdersOf(account, limit=37, newest_first=newest_first))
        assert listed == trading.orders_of(account)[:: -1 if newest_first else 1]


@pytest.mark.parametrize("status", [Status.OPEN, Status.FILLED, Status.CANCELLED])
def test_orders_are_filtered_by_symbol_and_status(store, trading, status):
    account, symbol = trading.accounts[0], SYMBOLS[1]
    orders = trading.orders_of(account)
    expected = [order for order in orders if (order.terms.symbol, order.status) == (symbol, status)]
    assert expected
    assert store.all(OrdersOf(account, symbol, status, limit=7)) == expected


def test_a_client_order_id_finds_only_its_own_accounts_order(store, trading):
    for account in trading.accounts:
        order = trading.place(account, Side.BUY, 1, 100, client_order_id="'; é \"x")
        assert store.ask(OrdersOf(account, client_order_id="'; é \"x")) == Page([order], None)


def test_text_that_no_row_can_hold_finds_nothing(store, trading):
    assert store.ask(OrdersOf(trading.accounts[0], symbol="\0")) == Page([], None)


def test_each_side_of_a_trade_has_its_fill(store, trading):
    for account in trading.accounts:
        assert store.all(FillsOf(account, limit=50)) == fills_of(trading, account)


def test_fills_are_filtered_by_symbol_and_by_order(store, trading):
    ana, ben, *_ = trading.accounts
    fills = fills_of(trading, ana)
    in_market = [fill for fill in fills if fill.trade.symbol == SYMBOLS[1]]
    assert store.all(FillsOf(ana, SYMBOLS[1], newest_first=True)) == in_market[::-1]

    ids = [f.trade.maker_order_id if f.is_maker else f.trade.taker_order_id for f in fills]
    [(busiest, _)] = Counter(ids).most_common(1)
    of_order = [fill for fill, id in zip(fills, ids, strict=True) if id == busiest]
    assert store.all(FillsOf(ana, order_id=busiest, limit=1)) == of_order
    assert store.all(FillsOf(ben, order_id=busiest)) == []


@pytest.mark.parametrize("newest_first", [False, True])
def test_a_page_can_follow_any_id(store, trading, newest_first):
    """Within a row of facts or between two, and on either side of a trade."""
    seller, buyer, *_ = trading.accounts
    symbol = new_market(trading, f"ETH-BOTH-{newest_first}")
    trading.place(seller, Side.SELL, 1, 200_000, symbol)
    order = trading.place(buyer, Side.BUY, 3, 200_000, symbol)
    for _ in range(2):
        trading.place(seller, Side.SELL, 1, 200_000, symbol)
    fills = {2 * f.trade.id + f.is_maker: f for f in fills_of(trading, buyer)[-3:]}
    entries = {each.id: each for each in store.all(LedgerOf(FEES, limit=1_000))}
    for query, items, cursors in [
        (FillsOf(buyer, order_id=order.id), fills, range(min(fills) - 2, max(fills) + 3)),
        (FillsOf(buyer, symbol), fills, range(min(fills) - 2, max(fills) + 3)),
        (LedgerOf(FEES), entries, range(0, max(entries) + 400, 397)),
    ]:
        for after in cursors:
            ids = [id for id in items if (id < after if newest_first else id > after)]
            page = store.ask(replace(query, after=after, newest_first=newest_first))
            assert page.items == [items[id] for id in sorted(ids, reverse=newest_first)[:100]]


def test_the_ledger_view_has_a_row_for_each_entry(store, trading):
    ana = trading.accounts[0]
    entries = store.all(LedgerOf(ana, limit=1_000))
    rows = sql(trading.directory, f"SELECT * FROM ledger WHERE account = '{ana}' ORDER BY id")
    assert [LedgerEntry(*row[1:4], int(row.amount), *row[5:]) for row in rows] == entries


def test_a_market_lists_its_own_trades(store, trading):
    for symbol in SYMBOLS:
        assert store.all(TradesOf(symbol)) == trading.trades_in(symbol)
    assert store.ask(TradesOf("NOT-LISTED")) == Page([], None)


@pytest.mark.parametrize("newest_first", [False, True])
def test_paging_gives_each_fill_of_a_sweep_once_while_more_arrive(store, trading, newest_first):
    seller, buyer, *_ = trading.accounts
    symbol = new_market(trading, f"ETH-SWEEP-{newest_first}")
    for _ in range(250):
        trading.place(seller, Side.SELL, 1, 200_000, symbol)
    trading.place(buyer, Side.BUY, 250, 200_000, symbol)

    seen = []
    for page in store.pages(FillsOf(buyer, symbol, limit=100, newest_first=newest_first)):
        seen += [fill.trade for fill in page.items]
        trading.cross(symbol=symbol)

    trades = trading.trades_in(symbol)
    assert len({trade.time_ns for trade in trades}) == 1
    assert seen == (trades[249::-1] if newest_first else trades[:252])


def test_a_full_last_page_has_no_next(store, trading):
    count = len(trading.trades_in(SYMBOLS[0]))
    assert store.ask(TradesOf(SYMBOLS[0], limit=count)).next is None
    assert store.ask(TradesOf(SYMBOLS[0], limit=count - 1)).next is not None


def test_the_largest_integers_are_ordinary_input(store, trading):
    ana = trading.accounts[0]
    assert store.ask(FillsOf(ana, after=BIGGEST, order_id=BIGGEST)) == Page([], None)
    assert store.ask(ChangesOf(ana, BIGGEST, BIGGEST)) == Changes([], [], [], False)
    while len(trading.trades) <= MAX_PAGE:  # each has a fee
        trading.cross()
    page = store.ask(LedgerOf(FEES, after=BIGGEST, limit=BIGGEST, newest_first=True))
    assert len(page.items) == MAX_PAGE


def test_a_question_that_fails_leaves_the_worker_answering(store, trading):
    with pytest.raises(HistoryUnavailable, match=r"OverflowError|out of range"):
        store.ask(OrderById(trading.accounts[0], BIGGEST + 1))
    assert store.history.is_up
    assert store.ask(TradesOf(SYMBOLS[0], limit=1)).items == trading.trades_in(SYMBOLS[0])[:1]


def test_ledger_entries_sum_to_every_balance(store, trading):
    ana = trading.accounts[0]
    for _ in range(2):  # the second is a retry, which moves nothing
        trading.run(MoveFunds("test", "withdrawal", ana, "ETH", -7))
    assert {FEES, OUTSIDE} < {account for account, _ in trading.balances}
    for (account, asset), total in trading.balances.items():
        entries = store.all(LedgerOf(account, asset, limit=1_000))
        assert sum(entry.amount for entry in entries) == total


def test_amounts_of_18_decimals_keep_their_last_digit(store, trading):
    buyer = trading.accounts[1]
    [deposit] = store.ask(LedgerOf(buyer, "ETH", limit=1)).items
    assert (deposit.amount, deposit.kind, deposit.reference) == (DEPOSIT, "transfer", "ETH-1")

    trading.cross(10**22 + 1, 246_914, new_market(trading, "ETH-FINE", step="1e-16"))
    trade = trading.trades[-1]
    entries = store.ask(LedgerOf(buyer, limit=3, newest_first=True)).items[::-1]
    assert [(entry.asset, entry.amount, entry.kind) for entry in entries] == [
        ("ETH", 10**24 + 100, PostingKind.TRADE),
        ("DAI", -123_457 * (10**22 + 1), PostingKind.TRADE),
        ("DAI", -trade.taker_fee, PostingKind.FEE),
    ]
    assert {(e.reference, e.time_ns) for e in entries} == {(str(trade.id), trade.time_ns)}
    assert store.ask(TradesOf("ETH-FINE")).items == [trade]


def test_a_stream_resumes_after_one_sequence_and_up_to_another(store, trading):
    account = trading.accounts[2]
    fills = fills_of(trading, account)
    orders = sorted(trading.orders_of(account), key=lambda order: order.sequence)
    for after, until in [
        (0, trading.sequence),
        (fills[10].sequence, fills[60].sequence),
        (orders[10].sequence, orders[60].sequence),
        (trading.sequence, trading.sequence),
    ]:
        assert store.ask(ChangesOf(account, after, until)) == Changes(
            [order for order in orders if after < order.sequence <= until],
            [fill for fill in fills if after < fill.sequence <= until],
            [],
            is_too_many=False,
        )


def test_a_stream_resumes_with_a_change_that_moved_no_reservation(store, trading):
    ana = trading.accounts[0]
    order = trading.place(ana, Side.BUY, 2, 100)
    trading.run(Amend(ana, "test", order.id, 200, 1))
    amended = trading.orders[order.id]
    assert store.ask(ChangesOf(ana, order.sequence, trading.sequence)).orders == [amended]
    trail = store.all(ReservationsOf(ana, order.id))
    assert [each.id.partition("-")[0] for each in trail] == [str(order.sequence)]


def test_a_stream_that_missed_too_much_is_told_so(tmp_path, database):
    trading = Trading(tmp_path)
    seller = trading.accounts[0]
    for _ in range(MAX_CHANGES // 2):
        trading.cross()
    with asking(trading) as store:
        whole = store.ask(ChangesOf(seller, 0, BIGGEST))
        assert len(whole.orders) + len(whole.fills) == MAX_CHANGES
        trading.place(seller, Side.SELL, 1, 200_000)
        assert store.ask(ChangesOf(seller, 0, BIGGEST)) == Changes([], [], [], is_too_many=True)
