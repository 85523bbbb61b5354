"""Where a feed may connect: the public internet, and the networks that the deployment lists.

Whoever defines a feed chooses its addresses, and could otherwise reach the server's own network or
its cloud's metadata service. Every outgoing socket is made here, for the very address that it will
connect to, so no name can resolve to one address when it is checked and another when it is used.
"""

import asyncio
import os
import socket
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

from cornhill.model.errors import CornhillError

SETTING = "CORNHILL_PRIVATE_NETWORKS"
USUAL_NETWORKS = "127.0.0.0/8 ::1"

_CARRYING_IPV4 = [IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96")]
_NOT_PUBLIC: list[IPv4Network | IPv6Network] = [
    IPv4Network("168.63.129.16"),  # Azure's host agent
    IPv4Network("192.0.0.0/24"),  # Oracle's metadata; only newer Pythons know all of this range
    IPv6Network("2002::/16"),  # 6to4
]
_UNICAST_IPV6 = IPv6Network("2000::/3")


async def connected(host: str, port: int, family: int, kind: int) -> socket.socket:
    """To the first of the host's addresses that is allowed and answers. Raises `OSError`."""
    loop = asyncio.get_running_loop()
    failure = OSError(f"{host} has no address")
    for found in await loop.getaddrinfo(host, port, family=family, type=kind):
        try:
            return await _connected(socket_for(found), found[4])
        except OSError as error:
            failure = error
    raise failure


def socket_for(found: tuple[int, int, int, str, tuple[Any, ...]]) -> socket.socket:
    """For one result of `getaddrinfo`. Raises `OSError`, as a firewall would, if it is barred."""
    family, kind, protocol, _, (host, *_) = found
    try:
        require_allowed(ip_address(host))
    except CornhillError as error:
        raise PermissionError(str(error)) from None
    return socket.socket(family, kind, protocol)


def require_allowed(ip: IPv4Address | IPv6Address) -> None:
    if any(ip in network for network in _CARRYING_IPV4):
        ip = IPv4Address(ip.packed[-4:])
    if not any(ip in network for network in _listed()) and not _is_public(ip):
        raise CornhillError(
            f"{ip} is not a public address: start the server with its network in {SETTING}"
        )


def _is_public(ip: IPv4Address | IPv6Address) -> bool:
    is_unicast = not ip.is_multicast if ip.version == 4 else ip in _UNICAST_IPV6
    return ip.is_global and is_unicast and not any(ip in network for network in _NOT_PUBLIC)


def _listed() -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each) for each in os.environ.get(SETTING, USUAL_NETWORKS).split()]
    except ValueError as error:
        raise CornhillError(f"{SETTING} must list networks such as 10.1.0.0/16: {error}") from None


async def _connected(sock: socket.socket, to: tuple[Any, ...]) -> socket.socket:
    try:
        sock.setblocking(False)
        await asyncio.get_running_loop().sock_connect(sock, to)
    except BaseException:
        sock.close()
        raise
    return sock
