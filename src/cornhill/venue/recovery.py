"""Start-up: the journal's records become an engine again."""

from collections.abc import Iterable

from cornhill.core.engine import Engine
from cornhill.model.codec import decode_event
from cornhill.model.entries import Change, Event
from cornhill.model.records import FeedPosition


def recover(changes: Iterable[Change]) -> tuple[Engine, dict[str, int]]:
    """The engine, and the `seq` that each market's feed had reached."""
    records: list[Event] = []
    positions: dict[str, int] = {}
    for change in changes:
        if change.kind == "feed_position":
            position = decode_event(change)
            assert isinstance(position, FeedPosition)
            positions[position.symbol] = position.seq
        else:
            records.append(decode_event(change))
    return Engine(records), positions
