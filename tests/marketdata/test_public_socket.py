"""The public WebSocket, and the book over HTTP."""

import random
import sys
import zlib
from contextlib import ExitStack

from tests.gateway.floor import Floor, pick
from tests.support.sockets import ClientBook, market_socket, private_socket

FAILS_TO_PUBLISH_A_SALE_OF_7 = """
from cornhill.cli.app import main
from cornhill.model.events import Trade
from cornhill.venue import sequencer, venue

def faulty(engine, clock, committer, publish):
    def spoil(event):
        if isinstance(event, Trade) and event.quantity_lots == 70_000:
            fields = {name: getattr(event, name) for name in Trade.FIELDS}
            return Trade(**fields | {"symbol": "NONE"})
        return event

    return sequencer.Sequencer(engine, clock, committer, lambda e: publish(list(map(spoil, e))))

venue.Sequencer = faulty
main()
"""


def test_a_sweep_is_its_trades_then_one_book_message_that_never_shows_it_resting(floor):
    for price in 100, 101, 103:
        floor.ben.place("sell", 1, price).ok()
    with market_socket(floor.server, floor.symbol) as feed:
        assert feed.receive() == {"type": "snapshot", **floor.book()}
        floor.ana.place("buy", 9, 103, time_in_force="fok").ok()
        floor.ana.place("buy", 0, 103)
        fills = floor.ana.place("buy", "2.5", 102).ok()["fills"]
        *trades, book = feed.take(3)

    assert [pick(trade, "type", "seq") for trade in trades] == [("trade", 4), ("trade", 5)]
    shared = "trade_id", "symbol", "price", "quantity", "side", "time"
    assert [pick(trade, *shared) for trade in trades] == [pick(fill, *shared) for fill in fills]
    assert book == {
        "type": "book",
        "symbol": floor.symbol,
        "seq": 6,
        "bids": [["102", "0.5"]],
        "asks": [["100", "0"], ["101", "0"]],
        "checksum": zlib.crc32(b"102:0.5|103:1"),
    }


def test_the_book_is_best_first_and_depth_limits_its_levels_but_not_its_checksum(floor):
    orders = [floor.order("buy", 1, price) for price in range(1, 13)]
    orders += [floor.order("sell", 2, price) for price in (100, 99, 99)]
    floor.ana.post("/v1/orders/batch", {"orders": orders}).ok()
    whole = floor.book()
    assert whole["bids"] == [[str(price), "1"] for price in range(12, 0, -1)]
    assert floor.book("?depth=1") == whole | {"bids": [["12", "1"]], "asks": [["99", "4"]]}
    text = b"12:1,11:1,10:1,9:1,8:1,7:1,6:1,5:1,4:1,3:1|99:4,100:2"
    assert whole["checksum"] == zlib.crc32(text)


def test_subscribing_during_heavy_trading_gives_snapshot_n_and_then_n_plus_one(server):
    floor, chance = Floor(server, "ETH"), random.Random(12)

    def orders(side, low):
        for _ in range(60):
            order = floor.order(side, chance.randint(1, 900) / 1000, low + chance.randrange(20))
            yield {"id": 1, "op": "place", **order}

    with ExitStack() as stack:
        buyer = stack.enter_context(private_socket(floor.ana, "?stream=false"))
        seller = stack.enter_context(private_socket(floor.ben, "?stream=false"))
        feeds = [stack.enter_context(market_socket(server)) for _ in range(12)]
        books = []
        for feed in feeds:
            buyer.send(*orders("buy", 85))
            feed.send({"op": "subscribe", "symbols": [floor.symbol]})
            seller.send(*orders("sell", 95))
            books.append(ClientBook(feed.receive()))
        for socket in buyer, seller:
            assert all("order" in answer for answer in socket.answers(12 * 60))

        assert len({book.seq for book in books}) > 6
        final = floor.book()
        for feed, book in zip(feeds, books, strict=True):
            assert book.follow(feed, final["seq"]).report() == final
    trades = server.public.all(f"{floor.path}/trades")[-len(books[0].trades) :]
    assert [each["trade_id"] for each in books[0].trades] == [each["trade_id"] for each in trades]


def test_subscribing_again_sends_a_new_snapshot_and_unsubscribing_ends_one_market(floor):
    other = Floor(floor.server)
    with market_socket(floor.server, floor.symbol, other.symbol, floor.symbol) as feed:
        assert [each["symbol"] for each in feed.take(2)] == [floor.symbol, other.symbol]
        feed.send(
            {"op": "unsubscribe", "symbols": [floor.symbol]},
            {"op": "subscribe", "symbols": [other.symbol]},
        )
        book = ClientBook(feed.receive())
        floor.ana.place("buy", 1, 1).ok()
        other.ana.place("buy", 2, 2).ok()
        other.ana.place("buy", 3, 3).ok()
        assert book.follow(feed, 2).report() == other.book()


def test_a_bad_request_gets_an_error_subscribes_to_nothing_and_leaves_the_socket_open(floor):
    with market_socket(floor.server, floor.symbol, "NONE") as feed:
        feed.send(b"{", {"op": "dance"})
        codes = [message["error"]["code"] for message in feed.take(3)]
        assert codes == ["UnknownSymbol", "Malformed", "Malformed"]
        floor.ana.place("buy", 1, 1).ok()
        feed.send({"op": "subscribe", "symbols": [floor.symbol]})
        assert pick(feed.receive(), "type", "seq") == ("snapshot", 1)


def test_both_sockets_send_heartbeats_without_a_seq(floor):
    with private_socket(floor.ana) as private, market_socket(floor.server) as feed:
        for socket in private, feed:
            heartbeat = socket.receive(heartbeats=True)
            assert (list(heartbeat), heartbeat["type"]) == (["type", "time"], "heartbeat")


def test_seq_survives_a_restart_from_a_snapshot_and_from_the_journal(serve):
    floor = Floor(serve())
    server = floor.server
    floor.ben.place("sell", 5, 100).ok()
    server.ops.post("/v1/admin/snapshot").ok()
    floor.ana.place("buy", 1, 1, symbol="BTC-USD").ok()
    floor.ana.place("buy", 1, 1, symbol="BTC-USD").ok()
    before = [floor.book(), server.public.get("/v1/markets/BTC-USD/book").ok()]
    server.kill()
    server.start()

    with market_socket(server, floor.symbol, "BTC-USD") as feed:
        books = list(map(ClientBook, feed.take(2)))
        assert [book.report() for book in books] == before
        floor.ana.place("buy", 1, 100).ok()
        assert books[0].follow(feed, 3).report() == floor.book()


def test_a_publishing_error_makes_subscribers_start_again_while_trading_goes_on(serve):
    server = serve(command=[sys.executable, "-c", FAILS_TO_PUBLISH_A_SALE_OF_7])
    ana, ben = server.trader("ana", USD=1000), server.trader("ben", BTC=10)
    with market_socket(server, "BTC-USD") as feed, private_socket(ana) as private:
        book = ClientBook(feed.receive())
        ana.place("buy", 9, 100).ok()
        book.apply(feed.receive())
        seen = private.take(2)[-1]["sequence"]
        assert ben.place("sell", 7, 100).ok()["order"]["status"] == "filled"
        for socket in feed, private:
            messages, closed = socket.rest()
            assert (messages, closed.code) == ([], 1011)

    with market_socket(server, "BTC-USD") as feed, private_socket(ana, f"?after={seen}") as private:
        fresh = ClientBook(feed.receive())
        assert fresh.seq > book.seq
        assert fresh.levels("bids") == [["100", "2"]]
        assert private.receive()["fill"]["quantity"] == "7"
        ben.place("sell", 1, 100).ok()
        final = server.public.get("/v1/markets/BTC-USD/book").ok()
        assert fresh.follow(feed, final["seq"]).report() == final
    assert server.ops.get("/v1/admin/status").ok()["publishing_errors"] == 1
