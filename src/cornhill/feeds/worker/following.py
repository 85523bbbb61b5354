"""One feed's task: connect, stream, and after any failure connect again. It touches no other."""

import asyncio
import math
import random
import time

from msgspec.structs import replace

from cornhill.feeds.adapter import adapter
from cornhill.feeds.allowance import Allowance
from cornhill.feeds.replay import play
from cornhill.feeds.worker.link import STALE_SECONDS, Link
from cornhill.model.errors import CornhillError
from cornhill.model.sources import FILE

FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30.0
"""The pause doubles up to this. A connection that lasts longer starts it over."""
MAX_REASON = 300


async def keep_following(link: Link, allowance: Allowance) -> None:
    """A recording is played once: playing it again would pass old prices off as new."""
    pause = FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        link.lose(await _attempt(link, allowance))
        if link.feed.is_played:
            return
        if time.monotonic() - started > LONGEST_PAUSE_SECONDS:
            pause = FIRST_PAUSE_SECONDS
        await asyncio.sleep(pause * random.uniform(0.5, 1))
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


async def _attempt(link: Link, allowance: Allowance) -> str:
    """Returns why it ended, in words that hold no secret even if the venue repeated it."""
    secret = None
    try:
        secret = await asyncio.to_thread(allowance.secret, link.feed)
        await _watch(link, asyncio.create_task(_stream(link, secret, allowance)))
    except Exception as error:  # whatever went wrong, a new connection is the remedy
        reason = str(error) if isinstance(error, CornhillError | OSError) else ""
        reason = reason or f"the adapter failed with {type(error).__name__}"
        return (reason.replace(secret, "***") if secret else reason)[:MAX_REASON]
    return "the recording has ended" if link.feed.is_played else "the venue ended the stream"


async def _watch(link: Link, streaming: asyncio.Task[None]) -> None:
    try:
        while not (await asyncio.wait([streaming], timeout=1))[0]:
            link.count_second()
        streaming.result()
    finally:
        streaming.cancel()


async def _stream(link: Link, secret: str | None, allowance: Allowance) -> None:
    feed = link.feed
    found = await asyncio.to_thread(adapter, feed.adapter)  # an import would stall other feeds
    if feed.is_played:
        snapshots = None if feed.snapshots is None else allowance.recording(feed.snapshots)
        speed = float(feed.speed or math.inf)
        await play(allowance.recording(feed.leg_a), feed.adapter, link, speed, snapshots)
        await asyncio.sleep(STALE_SECONDS)  # its last quotes last as long as any feed's would
        return
    if feed.is_recording:
        feed = replace(feed, leg_a=f"{FILE}{allowance.recording(feed.leg_a)}")
    await found.follow(feed, secret, link)
