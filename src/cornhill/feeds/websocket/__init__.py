"""What the WebSocket venues share. A `Dialect` reads messages; `live` and `logs` bring them."""

from functools import partial
from urllib.parse import urlsplit

from cornhill.feeds.adapter import Adapter
from cornhill.feeds.events import Sink
from cornhill.feeds.websocket.dialect import Dialect
from cornhill.feeds.websocket.logs import replay
from cornhill.model.inputs import require
from cornhill.model.sources import Feed


def adapter_for(dialect: type[Dialect]) -> Adapter:
    return Adapter(partial(_follow, dialect), partial(replay, dialect), partial(_check, dialect))


async def _follow(dialect: type[Dialect], feed: Feed, secret: str | None, sink: Sink) -> None:
    """These streams are public, so the secret is never sent."""
    from cornhill.feeds.websocket.live import follow  # which a replay can do without

    await follow(dialect(sink, feed), feed)


def _check(dialect: type[Dialect], feed: Feed) -> None:
    for name, leg in (("leg_a", feed.leg_a), ("leg_b", feed.leg_b)):
        require(
            leg is None or _is_address(leg, "ws", "wss"),
            f"{name} must be of the form wss://HOST/PATH or ws://HOST/PATH, with no password",
        )
    require(bool(feed.symbols), f"symbols is empty: name those to ask {feed.adapter} for")
    if feed.snapshots is not None:
        require(
            _is_address(feed.snapshots, "http", "https"),
            "snapshots must be of the form https://HOST/PATH or http://HOST/PATH, with no password",
        )
    dialect.check(feed)


def _is_address(text: str, *schemes: str) -> bool:
    try:
        url = urlsplit(text)
        is_whole = bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return is_whole and url.scheme in schemes and "@" not in url.netloc
