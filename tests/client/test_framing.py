"""What a proxy may make of an answer, and what is never sent."""

import asyncio

import pytest

from cornhill.client import AsyncClient, Client, CornhillError
from cornhill.client.framing import ReplyReader

OK = b"HTTP/1.1 200 OK\r\n"


def read(sent, method="GET"):
    """A byte at a time, and then the connection's end."""
    reader = ReplyReader()
    for data in [*(bytes([byte]) for byte in sent), b""]:
        if reply := reader.feed(data, method):
            return reply.status, reply.body, reader.is_reusable
    return None


@pytest.mark.parametrize(
    ("sent", "is_reusable"),
    [
        (OK + b"Content-Length: 2\r\n\r\n{}", True),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\n\r\n", True),
        (b"HTTP/1.1 103 Hints\r\n\r\n" + OK + b"Content-Length: 2\r\n\r\n{}", True),
        (OK + b"Connection: close\r\nContent-Length: 2\r\n\r\n{}", False),
        (OK + b"\r\n{}", False),
    ],
)
def test_an_answer_is_the_same_however_it_is_framed(sent, is_reusable):
    assert read(sent) == (200, b"{}", is_reusable)


def test_a_proxys_farewell_behind_an_answer_does_not_replace_it():
    reader, farewell = ReplyReader(), b"HTTP/1.1 408 Idle\r\nContent-Length: 0\r\n\r\n"
    reply = reader.feed(OK + b"Content-Length: 2\r\n\r\n{}" + farewell, "POST")
    assert (reply.status, reply.body, reader.is_reusable) == (200, b"{}", False)


def test_the_answer_to_head_has_no_body_to_wait_for():
    assert read(OK + b"Content-Length: 2\r\n\r\n", "HEAD") == (200, b"", False)


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        OK,
        OK + b"Content-Length: 3\r\n\r\n{}",
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
        b"8=FIX.4.4",
    ],
)
def test_what_is_cut_short_or_is_not_http_is_no_answer(sent):
    with pytest.raises(ConnectionError):
        read(sent)


def test_a_label_cannot_add_a_header(venue):
    with (
        Client(venue.url, account="a\r\nB: c") as client,
        pytest.raises(CornhillError, match="line"),
    ):
        client.account()


def test_more_calls_at_once_than_connections_all_get_their_own_answers(venue, name):
    async def look_up():
        async with AsyncClient(venue.url, token=venue.token(name)) as client:
            return await asyncio.gather(*map(client.market, symbols))

    symbols = ["BTC-USD", "BTC-PERP"] * 80
    assert [each.symbol for each in asyncio.run(look_up())] == symbols
