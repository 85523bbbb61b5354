"""Where a feed may connect. Only the check sees a barred address: every socket is on loopback."""

import asyncio
import socket
from ipaddress import ip_address

import pytest

from cornhill.feeds.allowance import Allowance
from cornhill.feeds.events import Sink
from cornhill.feeds.transport.networks import SETTING, require_allowed
from cornhill.model.errors import CornhillError
from cornhill.model.sources import Retransmission
from tests.support import nasdaq

BARRED = """
    169.254.169.254 169.254.170.2 100.100.100.200 168.63.129.16 192.0.0.192 10.0.0.1 172.16.0.1
    192.168.0.1 0.0.0.0 224.0.0.1 255.255.255.255 :: fe80::1 fe80::1%2 fd00:ec2::254 fec0::1 ff0e::1
    ::ffff:169.254.169.254 ::a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::
"""


def is_allowed(text):
    try:
        require_allowed(ip_address(text))
    except CornhillError as error:
        return SETTING not in str(error)
    return True


def test_only_public_addresses_and_loopback_are_allowed_by_default():
    assert list(filter(is_allowed, BARRED.split())) == []
    assert all(map(is_allowed, ["1.1.1.1", "2606:4700::1", "64:ff9b::101:101", "127.0.0.2", "::1"]))


def test_the_listed_networks_take_the_place_of_loopback(monkeypatch):
    monkeypatch.setenv(SETTING, "10.20.0.0/16 fd01::/64")
    tried = ["10.20.3.4", "fd01::5", "1.1.1.1", "10.21.0.1", "127.0.0.1"]
    assert list(filter(is_allowed, tried)) == tried[:3]
    monkeypatch.setenv(SETTING, "intranet")
    with pytest.raises(CornhillError, match="must list networks"):
        require_allowed(ip_address("1.1.1.1"))


@pytest.mark.parametrize(
    "fields",
    [
        {"leg_b": "tls://127.0.0.1:9"},
        {"leg_b": "wss://[::1]/v2"},
        {"snapshots": "http://127.0.0.1/depth"},
        {"retransmission": Retransmission(address="127.0.0.1", port=9)},
    ],
)
def test_a_barred_address_is_refused_with_its_definition(monkeypatch, fields):
    monkeypatch.setenv(SETTING, "")
    Allowance("live").check(nasdaq.feed("mold_udp", "udp://127.0.0.1:9"))
    with pytest.raises(CornhillError, match=SETTING):
        Allowance("live").check(nasdaq.feed("mold_udp", "udp://127.0.0.1:9", **fields))


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
@pytest.mark.parametrize("adapter", ["soup_tcp", "kraken", "mold_udp"])
def test_a_barred_address_is_never_connected_to_whatever_its_name(monkeypatch, adapter, host):
    async def follow(port):
        leg = f"{'ws' if adapter == 'kraken' else 'tcp'}://{host}:{port}"
        fields = {"symbols": {"X": "X"}}
        if adapter == "mold_udp":
            leg = f"udp://127.0.0.1:{nasdaq.free_udp_port()}"
            fields["retransmission"] = Retransmission(address=host, port=port)
        async with nasdaq.following(nasdaq.feed(adapter, leg, **fields), Sink()) as until:
            await until()

    monkeypatch.setenv(SETTING, "")
    with socket.create_server(("127.0.0.1", 0)) as mock:
        with pytest.raises(CornhillError, match=SETTING):
            asyncio.run(follow(mock.getsockname()[1]))
        mock.setblocking(False)
        with pytest.raises(BlockingIOError):
            mock.accept()
