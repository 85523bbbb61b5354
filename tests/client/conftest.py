import asyncio
import secrets
import time
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest

from cornhill.client import AsyncClient, Client
from cornhill.testing.sandbox import Sandbox
from tests.support.go_between import GoBetween


@pytest.fixture(scope="session")
def shared():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def venue(shared):
    """With empty books."""
    shared.operator.request("POST", "/v1/admin/phase", {"phase": "open", "clear": True})
    return shared


@pytest.fixture
def name(venue):
    """Of a new, funded trader."""
    name = secrets.token_hex(4)
    venue.fund(name)
    return name


@pytest.fixture
def other(venue):
    return venue.trader(secrets.token_hex(4))


@pytest.fixture
def pay_funding(venue, other):
    """Holds the perpetual above its index for a whole interval."""

    def pay():
        other.place("BTC-PERP", "buy", 1000, "100.5")
        other.place("BTC-PERP", "sell", 1000, "100.6")
        venue.advance(timedelta(hours=8))
        other.cancel_all()

    return pay


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def relays(venue, stack):
    return lambda: stack.enter_context(closing(GoBetween(venue.url)))


@pytest.fixture
def relay(relays):
    return relays()


@pytest.fixture(params=["blocking", "async"])
def connect(request, venue, name, stack):
    """Makes either kind of client, by default with the token of `name`."""

    def connect(addresses, **options):
        options = options if "key" in options else {"token": venue.token(name)} | options
        if request.param == "blocking":
            return stack.enter_context(Client(addresses, **options))
        runner = stack.enter_context(asyncio.Runner())
        return stack.enter_context(closing(Awaited(AsyncClient(addresses, **options), runner)))

    return connect


class Awaited:
    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **more: self._runner.run(getattr(self._client, name)(*args, **more))


@pytest.fixture
def eventually():
    def wait(holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline
            time.sleep(0.005)

    return wait
