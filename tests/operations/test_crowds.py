"""Many connections, and many subscribers, cost nobody an order or a message."""

import socket
from contextlib import ExitStack

import pytest

from cornhill.gateway.ports import KEPT_FILES
from tests.support.certificates import Authority, TlsServer
from tests.support.fix_member import FIX, fix_port
from tests.support.rigs import wait_until
from tests.support.server import CORNHILL
from tests.support.sockets import ClientBook, market_socket, private_socket

OPEN_FILES = KEPT_FILES + 60


@pytest.fixture
def server(tmp_path):
    """By TLS, where a silent connection never gets as far as a protocol."""
    command = ["prlimit", f"--nofile={OPEN_FILES}", *CORNHILL]
    with TlsServer(tmp_path, Authority(tmp_path), *FIX, command=command) as server:
        yield server


def test_a_crowd_is_turned_away_before_it_takes_the_files_that_the_venue_needs(server):
    ana = server.trader("ana", USD=10**6)
    order = {"op": "place", "symbol": "BTC-USD", "side": "buy", "price": 1, "quantity": 1}
    with private_socket(ana, "?stream=false") as desk, ExitStack() as crowd:
        for port in server.port, fix_port(server):
            for _ in range(OPEN_FILES):
                last = crowd.enter_context(socket.create_connection(("127.0.0.1", port), 5))
            assert last.recv(1) == b""
        while len(list(server.directory.glob("*.journal"))) < 2:
            desk.send([order | {"id": 0, "time_in_force": "ioc"}] * 500)
            assert all("order" in answer for answer in desk.take(500))
    wait_until(lambda: is_served(server))


def is_served(server):
    try:
        return server.public.get("/v1/health").status == 200
    except OSError:
        return False


def test_subscribers_that_wait_their_turn_miss_nothing_even_at_a_stop(serve):
    server = serve()
    ana = server.trader("ana", USD=10**6)
    with ExitStack() as stack:
        feeds = [stack.enter_context(market_socket(server, "BTC-USD")) for _ in range(100)]
        books = [ClientBook(feed.receive()) for feed in feeds]
        for price in range(1, 40):
            ana.place("buy", 1, price).ok()
        final = server.public.get("/v1/markets/BTC-USD/book").ok()
        server.stop()
        for book, feed in zip(books, feeds, strict=True):
            assert book.follow(feed, final["seq"]).report() == final
