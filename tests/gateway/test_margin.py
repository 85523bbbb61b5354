"""Futures and perpetuals on a real server: routes, streams, events and the ledger agree."""

from decimal import Decimal

from tests.gateway.floor import pass_time, pick, sequence
from tests.support import contract_venue
from tests.support.contract_venue import (
    EXPIRY,
    FUTURE,
    GOODS,
    PERP,
    cash,
    deposit,
    jump,
    margin_events,
    rows,
    set_index,
    trade,
)
from tests.support.sockets import market_socket, private_socket

venue = contract_venue.venue

TOLD = ("call", "liquidation", "deleveraging", "funding", "settlement")


def heard(socket):
    """Everything pushed since the last time."""
    socket.ask("cancel", order_id="0")
    pushed, socket.pushed = socket.pushed, []
    return pushed


def reports(messages, type):
    return [each[type] for each in messages if each["type"] == type]


def test_a_call_and_a_liquidation_show_on_the_stream_in_lists_in_events_and_in_the_ledger(venue):
    ana, ben = venue.trader("ana", USD=1000), venue.trader("ben", USD=100_000)
    with private_socket(ana) as socket:
        trade(ana, ben, 100)
        [position] = ana.all("/v1/positions")
        assert pick(position, "quantity", "entry_price", "liquidation_price") == (
            "100",
            "100",
            "94.73",
        )
        assert reports(heard(socket), "position") == [position]

        set_index(venue, 97)
        [call] = reports(heard(socket), "call")
        assert pick(call, "state", "equity", "initial_margin") == ("open", "700", "970")
        assert venue.ops.all("/v1/admin/calls?open=true") == ana.all("/v1/margin/calls") == [call]
        acknowledge = f"/v1/margin/calls/{call['id']}/acknowledge"
        assert ben.all("/v1/margin/calls") == []
        assert ben.post(acknowledge).refusal == (404, "NotFound")
        for _ in range(2):
            assert ana.post(acknowledge).ok() == call | {"state": "acknowledged"}

        set_index(venue, 94)
        [plan] = venue.ops.all("/v1/admin/liquidations?open=true")
        assert pick(plan, "account", "side", "state", "shortfall") == (
            ana.id,
            "sell",
            "pending",
            "70",
        )
        ben.place("buy", 100, "93.9", PERP).ok()
        pass_time(venue, seconds=2)
        messages = heard(socket)
    assert rows(reports(messages, "call"), "state") == [("acknowledged",), ("escalated",)]
    assert rows(reports(messages, "liquidation"), "state") == [("pending",), ("filled",)]
    assert rows(reports(messages, "position"), "quantity", "realized") == [("0", "-610")]
    past = reports(messages, "liquidation")[-1:]
    assert ana.all("/v1/margin/liquidations") == venue.ops.all("/v1/admin/liquidations") == past
    assert ben.all("/v1/margin/liquidations") == ana.all("/v1/positions") == []
    assert venue.ops.all("/v1/admin/liquidations?open=true") == []

    assert rows(ana.all("/v1/ledger")[1:], "kind", "amount", "reference") == [
        ("realized", "-610", PERP),
        ("liquidation_fee", "-23.475", PERP),
    ]
    assert cash(ana) == Decimal("366.525")
    assert rows(venue.ops.all("/v1/admin/positions"), "account") == []
    assert venue.ops.get("/v1/admin/insurance").ok()["items"][0]["balance"] == "23.475"
    assert [name for name, data in margin_events(venue) if data.get("account") == ana.id] == [
        "position:updated",
        "call:opened",
        "call:acknowledged",
        "call:escalated",
        "liquidation:planned",
        "position:closed",
        "liquidation:filled",
    ]


def test_a_gap_of_half_into_an_empty_book_costs_what_the_what_if_said(venue):
    ana, ben = venue.trader("ana", USD=1000), venue.trader("ben", USD=2000)
    deposit(venue, "insurance", 10_000)
    trade(ana, ben, 100)
    before = sequence(venue)
    shocks = venue.ops.post("/v1/admin/what-if", {"moves": ["-0.5", "-0.05", 0.15]}).ok()["items"]
    assert rows(shocks, "move", "liquidated", "deficit", "fund_loss", "deleveraged") == [
        ("-0.5", 1, "4000", "1000", "3000"),
        ("-0.05", 0, "0", "0", "0"),
        ("0.15", 1, "0", "0", "0"),
    ]
    breaches = [
        rows(each["accounts"], "account", "equity", "maintenance_margin") for each in shocks
    ]
    assert breaches == [[(ana.id, "-4000", "250")], [], [(ben.id, "500", "575")]]
    assert sequence(venue) == before

    with private_socket(ben) as socket:
        set_index(venue, 50)
        pass_time(venue, seconds=2)
        live = heard(socket)
    [closed] = reports(live, "deleveraging")
    assert pick(closed, "side", "quantity", "price", "liquidation") == ("buy", "100", "80", None)
    assert ben.all("/v1/margin/deleveragings") == [closed]
    assert ana.id not in repr([live, ben.all("/v1/ledger")])
    assert rows(venue.ops.all("/v1/admin/deleveragings"), "account") == [(ana.id,), (ben.id,)]
    assert (cash(ana), cash(ben)) == (0, 4000)
    assert venue.ops.get("/v1/admin/insurance").ok()["items"] == [
        {"currency": "USD", "balance": "9000", "budget": "0", "debt": "0"}
    ]
    assert 'margin_alerts_total{alert="liquidation:failed"} 1.0' in venue.ops.get("/metrics").ok()
    assert venue.log.read_text().count("a liquidation has failed") == 1

    with private_socket(ben, f"?after={before}") as socket:
        missed = socket.until("resumed")
    assert [m for m in missed if m["type"] in TOLD] == [m for m in live if m["type"] in TOLD]
    assert rows(reports(missed, "position"), "symbol", "quantity") == [(PERP, "0")]


def test_an_isolated_position_has_its_own_cash_which_stays_in_the_balance(venue):
    ana, ben = venue.trader("ana", USD=5000), venue.trader("ben", USD=100_000)
    for wrong in {"model": "span"}, {"initial_margin_bps": 2000}, {"leverage": {PERP: "0.5"}}:
        assert ana.patch("/v1/margin/terms", wrong).refusal == (422, "WrongSetting")
    assert ana.patch("/v1/margin/terms", {"leverage": {PERP: "NaN"}}).status == 400
    ana.patch("/v1/margin/terms", {"model": "isolated"}).ok()
    terms = ana.patch("/v1/margin/terms", {"leverage": {PERP: 5, FUTURE: None}}).ok()
    assert pick(terms, "model", "leverage") == ("isolated", {PERP: "5"})

    with private_socket(ana) as socket:
        trade(ana, ben, 100)
        heard(socket)
        moved = ana.post("/v1/margin/transfers", {"symbol": PERP, "amount": 500}).ok()
        assert pick(moved, "isolated_cash", "initial_margin") == ("2500", "2000")
        assert reports(heard(socket), "position") == [moved]
        too_much = ana.post("/v1/margin/transfers", {"symbol": PERP, "amount": -501})
        assert too_much.refusal == (422, "InsufficientFunds")
        jump(venue, "2027-01-04T08:00:00Z").ok()
        *_, position, balance = heard(socket)
    assert position["position"]["isolated_cash"] == "2499"
    assert pick(balance, "total", "held") == ("4999", "2499")
    assert cash(ana) == 4999


def test_a_margin_transfers_id_moves_cash_once_even_across_a_crash(venue):
    ana, ben = venue.trader("ana", USD=5000), venue.trader("ben", USD=5000)
    for each in ana, ben:
        each.patch("/v1/margin/terms", {"model": "isolated"}).ok()
    trade(ana, ben, 100)
    path, transfer = "/v1/margin/transfers", {"id": "more", "symbol": PERP, "amount": 500}
    assert ana.post(path, transfer | {"amount": 5000}).refusal == (422, "InsufficientFunds")
    assert ana.post(path, transfer).ok()["isolated_cash"] == "1500"
    venue.kill()
    venue.start()
    for each in ana, ben, ben:
        assert each.post(path, transfer).ok()["isolated_cash"] == "1500"
    assert ana.post(path, transfer | {"amount": 1}).refusal == (409, "DuplicateTransfer")
    for total in "2000", "2500":
        assert ana.post(path, transfer | {"id": None}).ok()["isolated_cash"] == total


def test_a_check_gives_the_cost_the_fee_and_the_margin_that_placing_then_leaves(venue):
    order = {"symbol": FUTURE, "side": "buy", "price": "101", "quantity": "10"}
    for model in "cross", "isolated":
        ana = venue.trader(model, USD=1000)
        ana.patch("/v1/margin/terms", {"model": model}).ok()
        before = ana.get("/v1/account").ok()
        decision = ana.post("/v1/orders/check", order).ok()
        assert pick(decision, "cost", "fee") == ("1010", "0.505")
        assert decision["margin"]["required"] == "110.505"
        assert ana.get("/v1/account").ok() == before
        ana.post("/v1/orders", order).ok()
        assert ana.get("/v1/account").ok()["margin"][-1] == decision["margin"]


def test_a_check_of_a_market_order_counts_only_what_the_displayed_book_would_fill(venue):
    ana, ben = venue.trader("ana", USD=1000), venue.trader("ben", USD=100_000)

    def figures():
        order = {"symbol": PERP, "side": "buy", "type": "market", "quantity": "5000"}
        decision = ana.post("/v1/orders/check", order).ok()
        return decision["cost"], decision["margin"]["required"]

    assert figures() == ("0", "0")
    ben.place("sell", 3, 100, PERP, hidden=True).ok()
    ben.place("sell", 9, 101, PERP, display_quantity="2").ok()
    ben.place("sell", 1, 102, PERP).ok()
    ben.place("sell", 50, 106, PERP).ok()  # past the band
    assert figures() == ("304", "34")


def test_funding_and_expiry_happen_on_the_way_of_a_clock_jump(venue):
    ana, ben = venue.trader("ana", USD=10_000), venue.trader("ben", USD=10_000, BTC=2)
    for symbol in PERP, FUTURE, GOODS:
        trade(ana, ben, 2, symbol=symbol)
    figures = "stage", "mark_price", "open_interest", "funding_rate", "next_funding_at"
    ticker = venue.public.get(f"/v1/markets/{PERP}/ticker").ok()
    assert pick(ticker, *figures) == ("open", "100", "2", "0.0001", "2027-01-04T08:00:00.000000Z")

    with private_socket(ana) as socket, market_socket(venue) as feed:
        feed.send({"op": "subscribe", "contracts": [FUTURE]})
        assert pick(feed.receive(), "symbol", "stage") == (FUTURE, "open")
        set_index(venue, 110)
        assert pick(feed.receive(), "mark_price", "index_price") == ("110", "110")
        jump(venue, "2027-01-05T07:45:00Z").ok()
        assert feed.receive()["stage"] == "expiring"
        jump(venue, "2027-01-05T09:00:00Z").ok()
        settled = feed.receive()
        messages = heard(socket)
    assert pick(settled, "stage", "settlement_price", "open_interest") == ("settled", "110", "0")
    market = venue.public.get(f"/v1/markets/{FUTURE}").ok()
    assert market["contract"] | {"type": "contract", "symbol": FUTURE} == settled
    assert rows(venue.public.all("/v1/indices/BTC/settlements"), "symbol", "price", "time") == [
        (FUTURE, "110", EXPIRY),
        (GOODS, "110", EXPIRY),
    ]

    paid = ana.all("/v1/margin/funding")
    assert rows(paid, "amount", "rate", "mark_price") == [("-0.022", "0.0001", "110")] * 4
    assert rows(paid + ben.all("/v1/margin/funding"), "quantity") == [("2",)] * 4 + [("-2",)] * 4
    assert reports(messages, "funding") == paid
    rounds = venue.public.all(f"/v1/markets/{PERP}/funding")
    assert rows(rounds, "time", "rate") == rows(paid, "time", "rate")
    period = f"start={paid[1]['time']}&end={paid[2]['time']}&newest_first=true"
    assert ana.all(f"/v1/margin/funding?{period}") == paid[2:0:-1]
    assert venue.public.all(f"/v1/markets/{PERP}/funding?{period}") == rounds[2:0:-1]
    assert reports(messages, "settlement") == ana.all("/v1/margin/settlements")
    assert rows(ben.all(f"/v1/margin/settlements?symbol={FUTURE}"), "quantity", "amount") == [
        ("-2", "-20")
    ]
    marks = venue.public.all(f"/v1/markets/{PERP}/candles?price=mark&interval=1d")
    assert rows(marks, "open", "close", "volume") == [("100", "110", "0"), ("110", "110", "0")]

    [buyer], [seller] = ana.all("/v1/margin/obligations"), ben.all("/v1/margin/obligations")
    assert ana.all("/v1/margin/obligations?open=true") == reports(messages, "obligation") == [buyer]
    assert pick(buyer, "asset", "amount", "payment") == ("BTC", "2", "220")
    assert venue.ops.post(f"/v1/admin/obligations/{buyer['id']}/deliver").status == 422
    for owed in seller, buyer, buyer:
        assert venue.ops.post(f"/v1/admin/obligations/{owed['id']}/deliver").ok()["delivered"]
    assert venue.ops.all("/v1/admin/obligations?open=true") == []
    assert ana.all("/v1/margin/obligations") == [buyer | {"delivered": True}]
    for unknown in "1", "x", "9" * 30:
        assert venue.ops.post(f"/v1/admin/obligations/{unknown}/deliver").status == 404
    assert ana.get("/v1/account").ok()["balances"]["BTC"]["total"] == "2"
    assert cash(ana) == 10_000 + 40 - 220 - Decimal("0.188")
    assert "settlement:waiting" not in dict(margin_events(venue))


def test_operators_page_through_positions_and_set_an_accounts_rates(venue):
    ana, *others = [venue.trader(f"trader-{number}", USD=1000) for number in range(4)]
    for other in others:
        trade(ana, other, 10)
    trade(ana, others[0], 1, symbol=FUTURE)
    for path, count in ("/v1/admin/positions", 6), ("/v1/admin/accounts", 4):
        items, cursor = [], ""
        while cursor is not None:
            page = venue.ops.get(f"{path}?limit=2{cursor and f'&after={cursor}'}").ok()
            items, cursor = items + page["items"], page["next"]
        assert (items, len(items)) == (venue.ops.all(path), count)
    assert venue.ops.all(f"/v1/admin/positions?account={ana.id}") == ana.all("/v1/positions")
    assert len(venue.ops.all(f"/v1/admin/positions?symbol={FUTURE}")) == 2

    rates = {"initial_margin_bps": 5000, "maintenance_margin_bps": 3000}
    [margin] = venue.ops.patch(f"/v1/admin/accounts/{ana.id}", rates).ok()["margin"]
    assert (margin["initial_margin"], margin["call"]["state"]) == ("1550", "open")
    pass_time(venue, hours=24)
    assert rows(venue.ops.all("/v1/admin/calls"), "state") == [("expired",), ("open",)]
    assert 'alerts_total{alert="call:expired"} 1.0' in venue.ops.get("/metrics").ok()
    assert dict(margin_events(venue))["call:expired"]["account"] == ana.id


def test_a_deficit_that_no_fund_can_pay_is_venue_debt_until_a_transfer_repays_it(venue):
    ana, ben = venue.trader("ana", USD=1005), venue.trader("ben", USD=2000)
    trade(ana, ben, 100, symbol=FUTURE)
    split = {"id": "two-for-one", "index": "BTC", "new": 2, "old": 1}
    for _ in range(2):
        venue.ops.post("/v1/admin/splits", split).ok()
    assert rows(ana.all("/v1/positions"), "entry_price", "notional") == [("50", "10000")]

    venue.ops.post(f"/v1/admin/markets/{FUTURE}/phase", {"phase": "halted"}).ok()
    set_index(venue, 25)
    jump(venue, EXPIRY).ok()
    assert (cash(ana), cash(ben)) == (0, 7000)
    assert pick(dict(margin_events(venue))["debt:incurred"], "account", "amount") == (
        ana.id,
        "4000",
    )
    assert 'cornhill_insurance_debt{currency="USD"} 4000.0' in venue.ops.get("/metrics").ok()
    assert "the venue owes" in venue.log.read_text()
    deposit(venue, "debt", 4000)
    assert venue.ops.get("/v1/admin/insurance").ok()["items"][0]["debt"] == "0"


def test_the_what_if_moves_an_option_about_as_far_as_the_index_then_does(venue):
    chain = {"index": "BTC", "expiries": ["2027-02-05T08:00:00Z"], "strikes": [100], "quote": "USD"}
    chain |= {"rights": ["call"], "tick": "0.01", "step": 1, "volatility": "0.6"}
    [call] = venue.ops.post("/v1/admin/chains", chain).ok()["items"]
    ana, ben = venue.trader("ana", USD=170), venue.trader("ben", USD=1000)
    trade(ben, ana, 5, 7, call)
    venue.ops.patch(f"/v1/admin/accounts/{ana.id}", {"model": "portfolio"}).ok()
    calm, shock = venue.ops.post("/v1/admin/what-if", {"moves": [0, "0.35"]}).ok()["items"]
    assert (calm["liquidated"], shock["liquidated"]) == (0, 1)
    set_index(venue, 135)
    [margin] = ana.get("/v1/account").ok()["margin"]
    assert margin["liquidation"]["symbol"] == call
    assert abs(Decimal(shock["accounts"][0]["equity"]) - Decimal(margin["equity"])) < 15
