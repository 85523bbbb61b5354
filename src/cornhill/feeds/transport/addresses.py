"""The addresses of legs, and the sockets behind them."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from ipaddress import IPv4Address
from typing import NamedTuple
from urllib.parse import urlsplit

from cornhill.feeds.transport.networks import connected
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Feed

CONNECT_SECONDS = 10
RECEIVE_BUFFER_BYTES = 16 << 20


class Address(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


def address(text: str, *schemes: str) -> Address:
    """Read `SCHEME://HOST:PORT`. The error does not repeat the text, which may hold a password."""
    with suppress(ValueError):
        url = urlsplit(text)
        has_more = url.path.strip("/") or url.query or "@" in url.netloc
        if url.scheme in schemes and url.hostname and url.port and not has_more:
            if url.scheme == "udp":
                IPv4Address(url.hostname)
            return Address(url.scheme, url.hostname, url.port)
    forms = (f"{scheme}://{'IPV4' if scheme == 'udp' else 'HOST'}:PORT" for scheme in schemes)
    raise CornhillError(f"this adapter needs an address of the form {' or '.join(forms)}")


def legs(feed: Feed, *schemes: str) -> list[Address]:
    """Leg A, and leg B if there is one. Raises `CornhillError` if one is of another scheme."""
    if feed.interface is not None:
        try:
            IPv4Address(feed.interface)
        except ValueError:
            raise CornhillError(
                f"interface is {feed.interface!r}: give the interface's IPv4 address"
            ) from None
    return [address(leg, *schemes) for leg in (feed.leg_a, feed.leg_b) if leg is not None]


@asynccontextmanager
async def connect(
    to: Address,
) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    """A TCP connection. A `tls://` server is verified against the system's authorities."""
    context = ssl.create_default_context() if to.scheme == "tls" else None
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            tcp = await connected(to.host, to.port, socket.AF_UNSPEC, socket.SOCK_STREAM)
            reader, writer = await asyncio.open_connection(
                sock=tcp, ssl=context, server_hostname=to.host if context else None
            )
    except OSError as error:
        cause = str(error) or f"no answer in {CONNECT_SECONDS} s"
        raise CornhillError(f"cannot connect to {to}: {cause}") from None
    try:
        yield reader, writer
    finally:
        writer.close()


def listen(at: Address, interface: str | None) -> socket.socket:
    """Join a multicast group, or bind one of this machine's own addresses."""
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.setblocking(False)
        with suppress(OSError):  # Linux grants its own limit instead, and others refuse
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
        group = IPv4Address(at.host)
        if group.is_multicast:
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            membership = group.packed + IPv4Address(interface or 0).packed
            udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        udp.bind((at.host, at.port))  # naming the group keeps out other groups on this port
    except OSError as error:
        udp.close()
        raise CornhillError(
            f"cannot listen on {at}: {error.strerror}; check the leg and the feed's interface"
        ) from None
    return udp
