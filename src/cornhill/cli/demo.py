"""Runs the demo market, and tells its user how to trade on it."""

import asyncio
import json
from contextlib import AsyncExitStack
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import structlog
from msgspec.structs import replace

from cornhill.access.keyring import new_key
from cornhill.access.links import new_link
from cornhill.cli import serving
from cornhill.gateway.bybit.settings import bybit_settings
from cornhill.gateway.fix.port import fix_port
from cornhill.gateway.fix.quickfix import quickfix_settings
from cornhill.gateway.listener import Listener
from cornhill.gateway.server import Gateway
from cornhill.model import venue_file
from cornhill.model.commands import CreateKey, Define
from cornhill.model.errors import CornhillError
from cornhill.model.records import ApiKey, Role, account_id
from cornhill.model.times import DAY_NS, HOUR_NS
from cornhill.simulation import demo
from cornhill.simulation.contract_bots import INDEX
from cornhill.simulation.outside_venues import SYMBOL, outside_venues
from cornhill.simulation.schedule import Agent, Schedule
from cornhill.venue.clocks import SimulatedClock, WallClock
from cornhill.venue.venue import Venue

HOST = "127.0.0.1"
TOKEN_SECONDS = 365 * 86_400
KEY_PREFIX = "demo-"
FIRST_ORDER = {"symbol": "BTC-USD", "side": "buy", "type": "market", "quantity": "0.01"}

log = structlog.get_logger()


async def run(data: Path, port: int, seed: int, has_bots: bool) -> None:
    stop = serving.stop_on_signals()
    past = SimulatedClock(WallClock().now_ns() - DAY_NS, Decimal(0), WallClock())
    definition = venue_file.parse(demo.DEFINITION)
    async with (
        AsyncExitStack() as outside,  # which outlasts the venue, so that no feed sees it go
        Venue.open(definition, data, wall=past, names_differences=False) as venue,
    ):
        # The trader's account comes last, so a first start that was cut short is finished later.
        if account_id(demo.TRADER) not in venue.state.accounts:
            await _make_history(venue, past, seed)
            demo.fund(venue, demo.TRADER, demo.TRADER_FUNDS)
        venue.sequencer.clock = WallClock()
        venue.sequencer.set_alarm()
        key, agents = _key(venue), demo.agents(venue, seed)
        price = demo.fair_value(agents, SYMBOL).price
        feeds = await outside.enter_async_context(outside_venues(price))

        gateway, clients = Gateway(venue), (data / venue.name / "clients").absolute()
        async with (
            Listener(gateway).listening(HOST, port) as url,
            fix_port([gateway.fix], HOST, 0) as fix,
        ):
            secret = venue.keyring.secret(key)
            files = bybit_settings(url, key.id, secret, venue.markets)
            files["quickfix.cfg"] = quickfix_settings(
                venue.name, key.id, secret, (HOST, fix), clients
            )
            _write(clients, files)
            venue.operate(Define("demo", feeds=feeds))  # their ports are new at every start
            await venue.durable()
            print(_welcome(venue, url, key, fix, clients), flush=True)
            if has_bots:
                await _serve_with_bots(venue, url, stop, agents)
            else:
                await serving.until_stopped(venue, url, stop)


async def _make_history(venue: Venue, past: SimulatedClock, seed: int) -> None:
    """Trade from `past` until a day later, by real commands that the journal keeps."""
    end_ns = past.now_ns() + DAY_NS
    past.jump(venue.now_ns())
    demo.fund_bots(venue)
    schedule = Schedule(demo.agents(venue, seed, demo.HISTORY))
    while past.now_ns() < end_ns:
        hour_end_ns = min(past.now_ns() + HOUR_NS, end_ns)
        while past.now_ns() < hour_end_ns:
            past.jump(past.now_ns() + schedule.take_turn() // timedelta(microseconds=1) * 1_000)
        await venue.durable()  # the store takes in this hour while the next is traded
    past.jump(end_ns)
    demo.set_out_ladders(venue, seed)


async def _serve_with_bots(
    venue: Venue, url: str, stop: asyncio.Event, agents: list[Agent]
) -> None:
    bots = asyncio.create_task(Schedule(agents).run_live())
    bots.add_done_callback(lambda _: stop.set())
    try:
        await serving.until_stopped(venue, url, stop)
    finally:
        bots.cancel()
    if bots.done():
        log.error("a bot failed", exc_info=bots.exception())
        raise CornhillError(f"stopped, with everything kept: a bot raised {bots.exception()!r}")


def _key(venue: Venue) -> ApiKey:
    """The same at every start, unless its owner has revoked it."""
    for key in venue.state.accounts[account_id(demo.TRADER)].keys.values():
        if key.id.startswith(KEY_PREFIX):
            return key
    key = new_key(demo.TRADER, "main", [Role.TRADER])
    key = replace(key, id=KEY_PREFIX + key.id)
    venue.operate(CreateKey("demo", key))
    return key


def _write(folder: Path, files: dict[str, str]) -> None:
    """They hold the key's secret, so only their owner may read them."""
    folder.mkdir(mode=0o700, exist_ok=True)
    for name, text in files.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_text(text)


def _welcome(venue: Venue, url: str, key: ApiKey, fix: int, clients: Path) -> str:
    token = venue.issuer.issue(demo.TRADER, [Role.TRADER], TOKEN_SECONDS)
    link = new_link(venue.keyring, url, demo.TRADER, [Role.TRADER, Role.OPS], TOKEN_SECONDS)
    contracts = venue.state.clearing.underlyings[INDEX].linear
    symbols = [*demo.CHARACTERS, *(contract.symbol for contract in contracts)]
    return f"""\
Cornhill is trading {", ".join(symbols)} and options. Stop it with Ctrl-C.

Address:       {url}
Routes:        {url}/openapi.json
FIX:           {HOST}:{fix}
QuickFIX:      {clients / "quickfix.cfg"}
ccxt:          {clients / "ccxt.json"}
freqtrade:     {clients / "freqtrade.json"}
Account:       {key.account}
API key:       {key.id}
API secret:    {venue.keyring.secret(key)}
Trader token:  {token}
Ops token:     {venue.issuer.issue("operator", [Role.OPS], TOKEN_SECONDS)}

Open this within 15 minutes, to trade and to run the venue. It works once.

Console:       {link}

Paste this in another terminal to make a first trade:

curl -sS {url}/v1/orders -H 'Authorization: Bearer {token}' \
-H 'Content-Type: application/json' -d '{json.dumps(FIRST_ORDER)}'
"""
