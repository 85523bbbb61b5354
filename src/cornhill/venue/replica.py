"""A follower's half of a venue: another node's frames become its state and its market data.

No trading rule runs, so it may be a newer release than the leader. FIX sessions stay as records,
since only the leader sends their messages.
"""

from collections.abc import Iterable
from typing import Any, cast, final

from cornhill.core.mirror import Mirror
from cornhill.model.codec import decode_batch, decode_event, identity
from cornhill.model.events import Deleted
from cornhill.model.fix import FIX_KINDS, FixRecord
from cornhill.model.records import Counters, FeedPosition
from cornhill.venue.clocks import SimulatedClock
from cornhill.venue.publisher import Publisher
from cornhill.venue.sequencer import Sequencer


@final
class Replica:
    def __init__(self, sequencer: Sequencer, publisher: Publisher, fix: list[FixRecord]) -> None:
        self.state = sequencer.engine.state
        self.sequencer = sequencer
        self.publisher = publisher
        self.fix = {identity(record): record for record in fix}  # in order of creation
        self.start()

    def start(self) -> None:
        """The state must be that of the journal's end."""
        self.mirror = Mirror(self.state)
        self.counters = self.state.step.counters()
        self.publisher.restore_sessions([])

    def apply(self, payload: bytes) -> None:
        """Take in one durable frame."""
        batch, committer = decode_batch(payload), self.sequencer.committer
        for entry in batch.entries:
            events = [decode_event(change) for change in entry.changes]
            self.mirror.apply(entry.sequence, entry.time_ns, events)
            self.publisher.publish(events)
        self.note([decode_event(change) for change in batch.closing])
        committer.sequence = self.state.step.sequence
        committer.bytes_written += len(payload)
        if isinstance(self.sequencer.clock, SimulatedClock):
            self.sequencer.clock.jump(self.state.step.time_ns)

    def note(self, closing: Iterable[object]) -> None:
        """Take in the records that end a frame, whichever node wrote it."""
        for record in closing:
            if isinstance(record, Counters):
                self.counters = record
            elif isinstance(record, FeedPosition):
                self.publisher.market_data.feeds[record.symbol].seq = record.seq
            elif isinstance(record, Deleted):
                self.fix.pop((record.kind, record.key), None)
            elif (name := identity(record))[0] in FIX_KINDS:
                self.fix[name] = cast(Any, record)

    def finish(self) -> None:
        """Leave the venue as a restart at this frame would."""
        self.mirror.finish(self.counters)
        self.publisher.restore_sessions(list(self.fix.values()))
