"""Start-up: the journal's records become an engine again."""

from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from cornhill.core.engine import Engine
from cornhill.model.codec import decode_event
from cornhill.model.entries import Change, Event
from cornhill.model.fix import FIX_KINDS, FixRecord
from cornhill.model.records import FeedPosition


class Published(NamedTuple):
    """How far publishing had come. The core has no use for it."""

    positions: dict[str, int]
    """The `seq` of each market's feed."""
    fix: list[FixRecord]


def recover(changes: Iterable[Change]) -> tuple[Engine, Published]:
    records: list[Event] = []
    published = Published({}, [])
    for change in changes:
        if change.kind == "feed_position":
            position = decode_event(change)
            assert isinstance(position, FeedPosition)
            published.positions[position.symbol] = position.seq
        elif change.kind in FIX_KINDS:
            published.fix.append(cast(Any, decode_event(change)))
        else:
            records.append(decode_event(change))
    return Engine(records), published
