"""The audit: the journal's chain is whole, money is conserved, and its commands replay."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cornhill.core.engine import Engine
from cornhill.journal.fold import Fold
from cornhill.journal.frames import Frame
from cornhill.journal.location import postgres_reader
from cornhill.journal.reader import audit_frames
from cornhill.journal.snapshots import Snapshot, open_snapshots
from cornhill.model.codec import decode_batch, decode_entry, decode_event, deletion, is_record
from cornhill.model.entries import RULES, Change, Entry, Event
from cornhill.model.errors import CornhillError
from cornhill.model.events import Balance, Deleted
from cornhill.model.fix import FIX_KINDS
from cornhill.model.records import Counters, FeedPosition
from cornhill.venue.recovery import recover

if TYPE_CHECKING:
    from cornhill.journal.postgres.reader import Reader


def verify(directory: Path, progress: Callable[[int], None] = lambda sequence: None) -> str:
    """Return what was checked, or raise `CornhillError` naming the first fault."""
    audit = _Audit()
    with open_snapshots(directory) as snapshots:
        intact = {s.position.sequence: s for s in snapshots if s.is_intact()}
        for frame in audit_frames(directory):
            audit.check(frame)
            if frame.last in intact:
                audit.compare(intact[frame.last])
            progress(frame.last)

    verdict = f"{audit.sequence} commands are whole and conserve money; {audit.replayed} replay"
    if audit.skipped:
        spans = ", ".join(f"{s.first} to {s.last} (rules {s.rules})" for s in audit.skipped)
        verdict += f". Not run again, since this release has rules {RULES}: commands {spans}"
    for snapshot in snapshots:
        if snapshot not in intact.values():
            verdict += f". {snapshot.path} is damaged: start-up will pass over it"
    return verdict + (_consult_store(reader) if (reader := postgres_reader(directory)) else "")


def _consult_store(reader: "Reader") -> str:
    """PostgreSQL keeps no mark, but the store has seen how far the journal went."""
    from cornhill.store.projection import stored_position  # SQLAlchemy is slow to import

    try:
        position = stored_position(reader.directory)
    except CornhillError as error:
        return f". Its end was not compared with the store's: {error}"
    reader.require(position, "The store")
    return ""


class _Span(NamedTuple):
    first: int
    last: int
    rules: int


class _Audit:
    def __init__(self) -> None:
        self.sequence = 0
        self.replayed = 0
        self.skipped: list[_Span] = []
        self._fold = Fold()
        self._engine: Engine | None = None
        self._totals: dict[str, int] = {}  # by the balance's key

    def check(self, frame: Frame) -> None:
        try:
            self._check(frame)
        except Exception as error:
            cause = str(error)
            if not isinstance(error, _Fault):
                cause = f"what follows command {self.sequence} cannot be read or run ({error!r})"
            raise CornhillError(
                f"{frame.where}: {cause}. Keep these files and report it."
            ) from None

    def compare(self, snapshot: Snapshot) -> None:
        stored = {(each.kind, each.key): bytes(each.body) for each in snapshot.records()}
        if stored != {(each.kind, each.key): bytes(each.body) for each in self._fold.records()}:
            raise CornhillError(f"{snapshot.path} differs from the journal: delete the snapshot")

    def _check(self, frame: Frame) -> None:
        if frame.rules != RULES:
            self._skip(frame)
        elif self._engine is None:
            self._engine, _ = recover(self._fold.records())
        batch = decode_batch(frame.payload)
        for stored in batch.entries:
            entry = decode_entry(stored)
            _require(entry.sequence == self.sequence + 1, f"command {self.sequence + 1} is missing")
            _check_keys(stored.changes, entry.events)
            self._conserve(entry, stored.changes)
            self._replay(entry)
            self.sequence += 1
        _require(self.sequence == frame.last, f"it does not end with command {frame.last}")
        self._check_closing(batch.closing)
        self._fold.add(batch)

    def _skip(self, frame: Frame) -> None:
        first = frame.first
        if self._engine is None and self.skipped and self.skipped[-1].rules == frame.rules:
            first = self.skipped.pop().first
        self.skipped.append(_Span(first, frame.last, frame.rules))
        self._engine = None

    def _conserve(self, entry: Entry, changes: list[Change]) -> None:
        moved: Counter[str] = Counter()
        for change, event in zip(changes, entry.events, strict=True):
            if change.kind == "balance" and change.key is not None:
                total = event.total if isinstance(event, Balance) else 0
                moved[change.key.partition("/")[2]] += total - self._totals.get(change.key, 0)
                self._totals[change.key] = total
        for asset, amount in moved.items():
            _require(amount == 0, f"command {entry.sequence} creates or destroys {asset}")

    def _replay(self, entry: Entry) -> None:
        if self._engine is not None:
            is_same = self._engine.apply(entry.command, entry.time_ns) == entry.events
            _require(is_same, f"command {entry.sequence} gives other events when run again")
            self.replayed += 1

    def _check_closing(self, changes: list[Change]) -> None:
        _check_keys(changes, [decode_event(change) for change in changes])
        others = [decode_event(change) for change in changes if change.kind not in FIX_KINDS]
        match [record for record in others if not isinstance(record, FeedPosition)]:
            case [Counters() as counters] if counters.sequence == self.sequence:
                is_same = self._engine is None or self._engine.counters() == counters
                _require(is_same, "its counters are wrong")
            case _:
                raise _Fault(
                    "it must close with its counters, feed positions and FIX records alone"
                )


def _check_keys(changes: list[Change], events: list[Event]) -> None:
    """Recovery goes by keys alone, so a right record under a wrong key would change the state."""
    for change, event in zip(changes, events, strict=True):
        if isinstance(event, Deleted):
            key: str | None = event.key
        else:
            key = deletion(event).key if is_record(event) else None
        _require(change.key == key, f"a {change.kind} is stored under {change.key!r}, not {key!r}")


class _Fault(Exception):
    """What is wrong with the frame being checked."""


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise _Fault(fault)
