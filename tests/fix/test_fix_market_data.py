"""Books and markets by FIX."""

import random

from tests.support.fix_member import shown
from tests.support.sockets import ClientBook, market_socket


def request(floor, name, more=""):
    return f"35=V|262={name}|263=1{more}|146=1|55={floor.symbol}"


def rebuilt(messages, name):
    """The bids and asks that one request's messages leave, and its trades."""
    sides, trades = {"0": {}, "1": {}}, []
    for message in [each for each in messages if each[262] == name]:
        if message[35] == "W":
            sides = {"0": {}, "1": {}}
        for entry in message.entries(269 if message[35] == "W" else 279):
            if entry[269] == "2":
                trades.append(entry[278])
                continue
            side, action = sides[entry[269]], entry.get(279, "0")
            assert (entry[270] in side) == (action != "0"), entry
            side[entry[270]] = entry[271]
            if action == "2":
                del side[entry[270]]
    bids, asks = (sorted(map(list, s.items()), key=lambda e: int(e[0])) for s in sides.values())
    return bids[::-1], asks, trades


def test_every_view_rebuilds_the_book_beside_a_websocket_subscriber(server, floor, ana):
    chance = random.Random(1)
    floor.ben.place("buy", 3, 90).ok()
    views = {"all": "", "top": "|264=2", "whole": "|264=3|265=0", "bids": "|267=1|269=0"}
    with market_socket(server, floor.symbol) as feed:
        book = ClientBook(feed.receive())
        messages = ana.ask(*[request(floor, name, more) for name, more in views.items()])
        for _ in range(60):
            trader, side = chance.choice([(floor.ben, "buy"), (floor.cho, "sell")])
            trader.place(side, chance.randint(1, 9), chance.randint(92, 108)).ok()
        messages += ana.ask()
        assert book.follow(feed, floor.book()["seq"]).report() == floor.book()
    (bids, asks), trades = floor.depth(), [trade["trade_id"] for trade in book.trades]
    assert len(bids) > 3
    assert rebuilt(messages, "all") == (bids, asks, trades)
    assert rebuilt(messages, "top") == (bids[:2], asks[:2], trades)
    assert rebuilt(messages, "whole") == (bids[:3], asks[:3], trades)
    assert rebuilt(messages, "bids") == (bids, [], [])


def test_a_snapshot_alone_or_an_ended_subscription_sends_nothing_more(floor, ana):
    floor.ben.place("sell", 9, 100, display_quantity="2").ok()
    once = request(floor, "once").replace("263=1", "263=0")
    answers = ana.ask(once, request(floor, "w"), "35=V|262=w|263=2")
    floor.ben.place("sell", 1, 100).ok()
    assert shown(answers + ana.ask(), 35, 262, 271) == ["35=W|262=once|271=2", "35=W|262=w|271=2"]


def test_a_request_that_cannot_be_met_is_rejected_with_its_reason(floor, ana):
    ana.ask(*[request(floor, name) for name in "abcd"])
    wrong = [request(floor, "e", more) for more in ("", "|264=101", "|266=N", "|267=1|269=7")]
    assert shown(ana.ask("35=V|262=e|263=1|146=1|55=X", request(floor, "a"), *wrong), 35, 281) == [
        f"35=Y|281={reason}" for reason in "012578"
    ]


def test_the_security_list_has_every_market_or_the_one_named(server, floor, ana):
    [everything] = ana.ask("35=x|320=a|559=4")
    symbols = [market["symbol"] for market in server.public.all("/v1/markets")]
    assert [entry[55] for entry in everything.entries(55)] == symbols
    asked = [f"35=x|320=b|559=0|55={floor.symbol}", "35=x|320=c|55=X", "35=x|320=d|559=2"]
    assert shown(ana.ask(*asked), 320, 560, 393, 762, 15, 562, 58) == [
        "320=b|560=0|393=1|762=spot|15=USD|562=0.001|58=tick 0.001",
        "320=c|560=2|393=0",
        "320=d|560=1|393=0",
    ]
