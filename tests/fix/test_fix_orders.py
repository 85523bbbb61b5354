"""Orders by FIX: the gate, ids and codes are REST's, and every change is reported once."""

import pytest

from tests.gateway.floor import Floor, id_of, pick
from tests.support.fix_member import shown
from tests.support.rigs import wait_until

STORY = (11, 41, 150, 39, 38, 44, 32, 31, 14, 151, 6, 58)
BUY = "54=1|38=5|40=2|44=100|59=1"


def test_an_order_is_acknowledged_then_filled_with_the_ids_that_rest_shows(floor, ana):
    floor.ben.place("sell", 1, 99)
    floor.ben.place("sell", 2, 100)
    reports = ana.ask(ana.order("é1", BUY))
    floor.ben.place("sell", 9, 100)
    reports += ana.ask()
    assert shown(reports, *STORY) == [
        "11=é1|150=0|39=0|38=5|44=100|14=0|151=5|6=0",
        "11=é1|150=F|39=1|38=5|44=100|32=1|31=99|14=1|151=4|6=99",
        "11=é1|150=F|39=1|38=5|44=100|32=2|31=100|14=3|151=2|6=99.6666666665",
        "11=é1|150=F|39=2|38=5|44=100|32=2|31=100|14=5|151=0|6=99.8",
    ]
    fills = [
        pick(f, "trade_id", "order_id", "fee", "liquidity") for f in floor.ana.all("/v1/fills")
    ]
    liquidity = {"1": "maker", "2": "taker"}
    assert [(r[17], r[37], r[12], liquidity[r[851]]) for r in reports[1:]] == fills


def test_the_least_order_is_a_day_limit_order(floor, ana):
    [report] = ana.ask(ana.order("a", "54=1|38=1|44=10"))
    assert report.show(150, 40, 59) == "150=0|40=2|59=0"


@pytest.mark.parametrize(
    ("terms", "story"),
    [
        ("54=1|38=3|40=1", ["150=0|39=0", "150=F|39=1", "150=4|39=4|58=unfilled"]),
        ("54=1|38=3|44=100|59=3", ["150=0|39=0", "150=F|39=1", "150=4|39=4|58=unfilled"]),
        ("54=1|38=3|44=100|59=4", ["150=0|39=0", "150=4|39=4|58=unfilled"]),
    ],
)
def test_an_order_that_cannot_rest_ends_with_a_cancel(floor, ana, terms, story):
    floor.ben.place("sell", 2, 100)
    assert shown(ana.ask(ana.order("a", terms)), 150, 39, 58) == story


SHAPES = [
    ("54=5|44=200|59=1", {"side": "sell_short", "price": "200"}),
    ("54=6|44=200|59=1", {"side": "sell_short_exempt", "price": "200"}),
    ("54=1|44=9|59=1|18=6", {"post_only": True}),
    ("54=1|44=9|59=1|111=2", {"display_quantity": "2"}),
    ("54=1|44=9|59=1|111=0", {"hidden": True}),
    ("54=1|44=9|59=6|126=21000101-12:00:00", {"expire_at": "2100-01-01T12:00:00Z"}),
    ("54=1|44=9|432=21000101", {"expire_at": "2100-01-02T00:00:00Z"}),
    ("54=1|44=9|59=1|40=4|99=500", {"trigger_price": "500"}),
    ("54=1|59=1|40=3|99=500", {"type": "market", "price": None, "trigger_price": "500"}),
    ("54=1|44=9|59=1|40=P|18=R|211=-1", {"type": "pegged", "peg": "primary", "peg_offset": "-1"}),
    ("54=1|44=9|59=1|40=P|18=P", {"type": "pegged", "peg": "market"}),
    ("54=1|44=9|59=1|40=P|18=M|111=0", {"type": "pegged", "peg": "midpoint", "hidden": True}),
    (
        "54=1|44=9|59=1|40=P|18=R|840=2",
        {"type": "pegged", "peg": "primary", "peg_reference": "outside"},
    ),
    ("54=1|44=9|59=3|9002=Y", {"time_in_force": "ioc", "bypass": True}),
    (
        "54=1|44=9|59=1|9001=decrement|528=P|15=USD|1=main",
        {"self_trade": "decrement", "capacity": "principal", "currency": "USD"},
    ),
]


def test_each_shape_is_the_same_order_as_by_rest(floor, ana):
    """Only the very same terms make a repeated client order id return its original."""
    for name, (terms, fields) in enumerate(SHAPES):
        report, *_ = ana.ask(ana.order(name, f"38=5|{terms}"))
        assert report[150] == "0", report
        order = floor.order("buy", 5, 9, client_order_id=str(name)) | fields
        assert id_of(floor.ana.post("/v1/orders", order)) == report[37], terms


REFUSED = [
    ("54=1|38=1|44=1.00001", "MismatchPriceTicksize", 99),
    ("54=1|38=0|44=1", "WrongQuantity", 13),
    ("54=1|38=1000|44=1000", "InsufficientFunds", 99),
    ("54=1|38=1000000|44=1000000", "OrderExceedsLimit", 3),
    ("54=1|38=1|44=1|15=EUR", "WrongCurrency", 99),
    ("54=1|38=1|44=1|22=4|48=US0378331005", "InvalidSecurityId", 99),
    ("54=1|38=1|44=1|9003=cancel", "WrongPriceProtection", 99),
    ("54=1|38=1|44=1|9004=insider", "InvalidEntitlement", 99),
    ("54=1|38=1|44=1|18=E", "WrongOrderType", 11),
    ("54=1|38=1|44=1|40=K", "WrongOrderType", 11),
    ("54=1|38=1|44=1|59=2", "WrongTimeInForce", 11),
    ("54=1|38=1|44=1|18=G", "WrongExecInst", 11),
    ("54=1|38=1|44=1|528=W", "WrongOrderCapacity", 99),
    ("54=1|38=1|44=1|1=12345", "Forbidden", 99),
    ("54=1|38=1|44=1|110=1", "Malformed", 99),
    ("54=1|38=1|44=1|99=5", "Malformed", 99),
    ("54=1|38=1|44=1|9001=never", "Malformed", 99),
    ("54=1|38=1|44=1|432=99991231", "Malformed", 99),
    (f"54=1|38=1|44={'9' * 400}", "Malformed", 99),
    ("54=8|38=1|44=1", "Malformed", 99),
    ("54=1|44=1", "Malformed", 99),
    ("54=1|38=1", "Malformed", 99),
]


def test_a_rejection_has_a_stock_reason_the_catalog_name_and_every_required_tag(floor, ana):
    reports = ana.ask(*[ana.order("a", terms) for terms, _, _ in REFUSED], "35=D|11=a|" + BUY)
    expected = [f"150=8|39=8|58={name}|103={reason}" for _, name, reason in REFUSED]
    assert shown(reports, 150, 39, 58, 103) == [*expected, "150=8|39=8|58=Malformed|103=99"]
    assert all(report.keys() >= {11, 37, 17, 55, 54, 151, 14, 6, 355} for report in reports)
    assert len({report[17] for report in reports}) == len(reports)
    assert floor.ana.all("/v1/orders?status=all") == []


def test_replaces_and_a_cancel_follow_the_chain_of_names(floor, ana):
    reports = ana.ask(ana.order("a", BUY), f"35=G|11=b|41=a|55={floor.symbol}|54=1|40=2|38=4|44=99")
    floor.ben.place("sell", 1, 99)
    floor.ben.place("sell", 1, 101)
    reports += ana.ask("35=G|11=c|41=b|44=101", "35=H|11=a|790=q", "35=F|11=d|41=c")
    assert shown(reports[1:], *STORY, 790) == [
        "11=b|41=a|150=5|39=0|38=4|44=99|14=0|151=4|6=0",
        "11=b|150=F|39=1|38=4|44=99|32=1|31=99|14=1|151=3|6=99",
        "11=c|41=b|150=5|39=1|38=4|44=101|14=1|151=3|6=99",
        "11=c|150=F|39=1|38=4|44=101|32=1|31=101|14=2|151=2|6=100",
        "11=c|150=I|39=1|38=4|44=101|14=2|151=2|6=100|790=q",
        "11=d|41=c|150=4|39=4|38=4|44=101|14=2|151=0|6=100|58=requested",
    ]


def test_a_repeated_request_does_nothing_more_and_tells_how_its_order_stands(floor, ana):
    first, second, cancel = "35=G|11=b|41=a|44=98", "35=G|11=c|41=b|44=97", "35=F|11=d|41=c"
    reports = ana.ask(ana.order("a", BUY), first, second, first, ana.order("a", f"97=Y|{BUY}"))
    assert shown(reports[3:], 11, 150, 44) == ["11=c|150=I|44=97"] * 2
    assert shown(ana.ask(cancel, cancel), 150, 39) == ["150=4|39=4", "150=I|39=4"]
    assert len(floor.ana.all("/v1/orders?status=all")) == 1


def test_a_replace_that_changes_nothing_has_an_exec_id_of_its_own(ana):
    ana.ask(ana.order("a", BUY))
    reports = ana.ask(*[f"35=G|11={name}|41=a|44=99" for name in "bcd"])
    assert shown(reports, 11, 150) == [f"11={name}|150=5" for name in "bcd"]
    assert len({report[17] for report in reports}) == 3


def test_a_replace_counts_fills_in_its_quantity_and_ends_an_order_that_has_enough(floor, ana):
    ana.ask(ana.order("a", "54=1|38=10|44=100"))
    floor.ben.place("sell", 4, 100).ok()
    _, *reports = ana.ask("35=G|11=b|41=a|38=10|44=99", "35=G|11=c|41=b|38=4")
    assert shown(reports, 11, 150, 14, 151) == ["11=b|150=5|14=4|151=6", "11=c|150=4|14=4|151=0"]


def test_a_key_with_no_right_to_orders_learns_nothing_from_a_refusal(floor, ana, member):
    ana.ask(ana.order("a", BUY), "35=G|11=b|41=a|44=98")
    watcher = member(floor.ana, scopes=["markets:read"]).log_on()
    asked = [ana.order("b", BUY), "35=G|11=b|41=a|44=1", "35=G|11=c|41=a|54=2", "35=F|11=c|41=a"]
    assert shown(watcher.ask(*asked), 37, 39, 58) == ["37=NONE|39=8|58=Forbidden"] * 4


def test_a_name_in_use_is_refused_without_seeming_to_end_its_order(ana):
    ana.ask(ana.order("a", BUY), "35=G|11=b|41=a|44=98")
    other = "54=1|38=1|44=1"
    asked = [ana.order("a", other), ana.order("b", other), "35=G|11=b|41=b|44=1", "35=G|11=a|41=b"]
    assert shown(ana.ask(*asked), 35, 150, 39, 103, 102, 58) == [
        *["35=8|150=8|39=0|103=6|58=DuplicateOrder"] * 2,
        *["35=9|39=0|102=6|58=DuplicateOrder"] * 2,
    ]
    assert shown(ana.ask("35=F|11=b|41=b"), 11, 150) == ["11=b|150=4"]


def test_a_refused_cancel_or_replace_says_why_and_changes_nothing(floor, ana):
    theirs = id_of(floor.ben.place("sell", 5, 100))
    ana.ask(ana.order("filled", BUY), ana.order("a", BUY))
    asked = ["F|41=filled", "F|41=never", f"F|37={theirs}", "G|41=a|44=0.00001", "G|41=a|54=2|38=1"]
    assert shown(ana.ask(*[f"35={each}|11=b" for each in asked]), 35, 39, 434, 102, 58) == [
        "35=9|39=2|434=1|102=0|58=TooLate",
        "35=9|39=8|434=1|102=1|58=UnknownOrder",
        "35=9|39=8|434=1|102=1|58=UnknownOrder",
        "35=9|39=0|434=2|102=99|58=MismatchPriceTicksize",
        "35=9|39=0|434=2|102=99|58=Malformed",
    ]
    assert shown(ana.ask("35=H|11=a", "35=H|11=b"), 11, 150, 39, 38, 58) == [
        "11=a|150=I|39=0|38=5",
        "11=b|150=I|39=8|58=UnknownOrder",
    ]


def test_what_others_do_to_an_order_is_reported_unasked(floor, ana):
    order, stop = ana.ask(ana.order("a", BUY), ana.order("s", "54=2|38=1|40=4|44=500|99=99"))
    floor.ana.patch(f"/v1/orders/{order[37]}", {"price": "99"}).ok()
    floor.ana.place("sell", 1, 99, self_trade="decrement").ok()
    floor.ben.place("sell", 1, 99).ok()
    floor.ana.delete(f"/v1/orders/{order[37]}").ok()
    assert shown([stop, *ana.ask()], 11, 150, 378, 38, 151, 636) == [
        "11=s|150=0|38=1|151=1|636=N",
        "11=a|150=D|378=3|38=5|151=5",
        "11=a|150=D|378=5|38=4|151=4",
        "11=a|150=F|38=4|151=3",
        "11=s|150=D|378=8|38=1|151=1|636=Y",
        "11=a|150=4|38=4|151=0",
    ]


def test_an_order_from_another_protocol_can_be_replaced_and_cancelled(floor, ana):
    id = id_of(floor.ana.place("buy", 5, 10))
    reports = ana.ask(f"35=G|11=b|37={id}|38=4", "35=F|11=c|41=b")
    assert shown(reports, 37, 11, 150) == [f"37={id}|11=b|150=5", f"37={id}|11=c|150=4"]


def test_a_mass_cancel_takes_one_market_or_all_and_a_marked_repeat_nothing(server, floor, ana):
    by_symbol = f"35=q|11=m|530=1|55={floor.symbol}"
    ana.ask(ana.order("a", BUY), f"35=D|11=b|55={Floor(server).symbol}|{BUY}")
    asked = [by_symbol, ana.order("c", BUY), f"{by_symbol}|97=Y", by_symbol, "35=q|11=n|530=7"]
    asked += ["35=q|11=o|530=1|55=X", "35=q|11=p|530=7|54=1"]
    assert shown(ana.ask(*asked), 11, 150, 531, 532, 533) == [
        *["11=m|531=1|533=1", "11=a|150=4", "11=c|150=0", "11=m|531=1|533=0"],
        *["11=m|531=1|533=1", "11=c|150=4", "11=n|531=7|533=1", "11=b|150=4"],
        *["11=o|531=0|532=1", "11=p|531=0|532=99"],
    ]


def test_a_cross_fills_both_sides_once_its_key_is_entitled(server, floor, ana):
    other = floor.trader(floor.ana.name, "second")
    other.get("/v1/account").ok()
    sides = f"552=2|54=2|11=s|1={other.id}|38=5|54=1|11=b|38=5"
    cross = f"35=s|548=x|549=1|550=0|{sides}|55={floor.symbol}|40=2|44=10"
    assert shown(ana.ask(cross), 11, 150, 58) == [f"11={n}|150=8|58=WrongUserId" for n in "bs"]
    server.ops.put("/v1/admin/connections", {"id": ana.key["id"], "entitlements": ["cross"]}).ok()
    reports = ana.ask(cross, cross, cross.replace("38=5", "38=4", 1))
    assert shown(reports, 11, 54, 150, 39) == [
        *["11=b|54=1|150=0|39=0", "11=b|54=1|150=F|39=2"],
        *["11=s|54=2|150=0|39=0", "11=s|54=2|150=F|39=2"],
        *["11=b|54=1|150=I|39=2", "11=b|54=1|150=8|39=8", "11=s|54=2|150=8|39=8"],
    ]
    [fill] = other.all("/v1/fills")
    assert [reports[1][17], reports[3][17]] == [fill["trade_id"], fill["trade_id"] + "-2"]


def test_a_contract_trades_and_a_reduce_only_order_only_reduces(server, member):
    server.ops.post("/v1/admin/indices/BTC/value", {"value": "100"}).ok()
    listing = {"symbol": "PERP", "kind": "perpetual", "index": "BTC", "quote": "USD"}
    listing |= {"tick": "0.01", "step": "0.01", "multiplier": "10"}
    server.ops.post("/v1/admin/markets", listing).ok()
    ana, ben = member(server.trader("long", USD=10**5)).log_on(), server.trader("short", USD=10**5)
    ben.place("sell", 2, 100, "PERP").ok()
    reduce = "35=D|11=r|55=PERP|54=2|38=2|44=99|18=E"
    reports = ana.ask(reduce, "35=D|11=a|55=PERP|54=1|38=2|40=1")
    ben.place("buy", 5, 99, "PERP").ok()
    assert shown(reports + ana.ask(reduce), 11, 150, 18, 14, 6, 58) == [
        "11=r|150=8|14=0|6=0|58=WrongReduceOnly",
        *["11=a|150=0|14=0|6=0", "11=a|150=F|14=2|6=100"],
        *["11=r|150=0|18=E|14=0|6=0", "11=r|150=F|18=E|14=2|6=99"],
    ]


def test_a_drop_copy_hears_of_all_its_accounts_orders_and_no_others(floor, ana, member):
    id = id_of(floor.ana.place("buy", 1, 5))
    copy = member(floor.ana, scopes=["orders:read"]).log_on("|57=DROPCOPY")
    own = ana.ask(ana.order("a", BUY), "35=G|11=b|41=a|44=99")
    floor.ben.place("sell", 6, 5).ok()
    own += ana.ask()
    *copied, other = copy.ask()
    assert shown(copied, 17, *STORY) == shown(own, 17, *STORY)
    assert other.show(37, 150, 39) == f"37={id}|150=F|39=2"
    assert (
        shown(copy.ask(ana.order("c", BUY), "35=F|11=c|41=b"), 37, 58)
        == ["37=NONE|58=Forbidden"] * 2
    )


def test_only_orders_that_asked_are_cancelled_on_disconnect(floor, ana):
    def working():
        return [order["client_order_id"] for order in floor.ana.all("/v1/orders")]

    ana.ask(ana.order("stays", BUY), ana.order("asked", f"{BUY}|18=Q"))
    ana.close()
    wait_until(lambda: working() == ["stays"])
    assert shown(ana.recover(), 11, 150, 58) == ["11=asked|150=4|58=disconnected"]
    ana.log_out()
    ana.log_on("|8013=Y").ask(ana.order("all", BUY))
    assert working() == ["stays", "all"]
    ana.log_out()
    assert working() == ["stays"]


def test_a_keys_rate_limits_its_orders_and_leaves_its_cancels_their_own_bucket(server, floor, ana):
    limit = {"scope": "connection", "id": ana.key["id"], "currency": "USD", "notional": "100000"}
    server.ops.put("/v1/admin/limits", limit | {"rate": 1, "burst": 1}).ok()
    reports = ana.ask(ana.order("a", BUY), ana.order("b", BUY), "35=F|11=c|41=a")
    assert shown(reports, 11, 150, 58) == [
        "11=a|150=0",
        "11=b|150=8|58=RateLimited",
        "11=c|150=4|58=requested",
    ]
