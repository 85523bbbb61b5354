"""The Bybit dialect on a follower."""

import pytest

from tests.support.bybit import Bot, signed
from tests.support.sockets import Refused


def test_a_follower_serves_the_dialects_market_data_and_sends_the_rest_to_the_leader(pair):
    pair.settle()
    leader, follower = pair.leader(), pair.follower()
    bot = Bot(leader, pair.trader("dialect", USD=100))
    with Bot(follower).socket("public/spot", "orderbook.1000.BTCUSD") as feed:
        feed.receive()
        receipt = bot.place("Buy", "0.0123", "0.07").ok()
        while ["0.07", "0.0123"] not in feed.receive()["data"]["b"]:
            pass
    book = Bot(follower).get("market/orderbook", category="spot", symbol="BTCUSD", limit=1000).ok()
    assert ["0.07", "0.0123"] in book["b"]
    bot.post("order/cancel", category="spot", symbol="BTCUSD", **receipt).ok()

    reply = follower.public.request("POST", "/v5/order/create", b"{}", signed(bot.key, "{}"))
    assert (reply.status, reply.headers["Location"]) == (307, f"{leader.url}/v5/order/create")
    with pytest.raises(Refused) as refused:
        Bot(follower).socket("private")
    assert refused.value.reply.status == 307
