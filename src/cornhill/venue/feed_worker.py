"""The feed worker: it follows every outside feed, and tells `Feeds` what is new when asked."""

import asyncio
import os
import signal
import sys
import threading
from functools import partial
from typing import BinaryIO, NoReturn

import msgspec
import uvloop

from cornhill.feeds.allowance import Allowance
from cornhill.feeds.news import Clear, Mark, Order, Poll, Restate, Setup
from cornhill.feeds.worker.board import Board
from cornhill.feeds.worker.hub import Hub
from cornhill.venue.workers import Inbox, work

NICENESS = 5
"""Where cores are scarce, matching comes first."""
MAX_NEWS = 100
"""Items in one answer, which bounds how long the server leaves its orders waiting."""

_read_order = msgspec.json.Decoder(Order).decode


def main(inbox: Inbox) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # there is nothing to tidy up
    os.nice(NICENESS)
    output, sys.stdout = sys.stdout.buffer, sys.stderr  # a stray print must not pass for news
    uvloop.run(_serve(inbox, output, Allowance(sys.argv[1])))


async def _serve(inbox: Inbox, output: BinaryIO, allowance: Allowance) -> None:
    board, polled, orders = Board(), asyncio.Event(), asyncio.Queue[bytes]()
    hub = Hub(board, allowance)
    loop = asyncio.get_running_loop()
    threading.Thread(target=_pass_on, args=[inbox, orders, loop], daemon=True).start()
    await asyncio.gather(hub.run(), _obey(orders, hub, board, polled), _tell(board, polled, output))


async def _obey(
    orders: asyncio.Queue[bytes], hub: Hub, board: Board, polled: asyncio.Event
) -> NoReturn:
    while True:
        match _read_order(await orders.get()):
            case Poll():
                polled.set()
            case Setup() as setup:
                hub.set_up(setup)
            case Clear() as clear:
                board.clear(clear)
            case Restate() as restate:
                hub.restate(restate)
            case Mark(number):
                board.tell(number, partial(Mark, number))


async def _tell(board: Board, polled: asyncio.Event, output: BinaryIO) -> NoReturn:
    while True:
        polled.clear()
        output.write(msgspec.json.encode(board.take(MAX_NEWS)) + b"\n")
        output.flush()
        await polled.wait()
        await board.has_news.wait()


def _pass_on(
    inbox: Inbox, orders: asyncio.Queue[bytes], loop: asyncio.AbstractEventLoop
) -> NoReturn:
    while True:
        loop.call_soon_threadsafe(orders.put_nowait, inbox.get())


if __name__ == "__main__":
    work(main)
