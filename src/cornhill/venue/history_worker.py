"""The store's worker: it follows the journal into SQL and answers the questions of `History`.

A fault while writing ends the process, and the next worker carries on from the store's cursor. A
fault while reading fails only that question, unless the store is gone or has been replaced.
"""

import gc

if __name__ == "__main__":
    # Neither what the imports make nor a transaction's rows are garbage for the collector to find.
    gc.set_threshold(200_000)

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty

import msgspec
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from cornhill.journal.location import postgres_id
from cornhill.store import reads
from cornhill.store.database import open_store
from cornhill.store.deliveries import mark_for_replay
from cornhill.store.errors import StoreMoved, StoreRefused
from cornhill.store.outbox import stored_sequence
from cornhill.store.projection import Projection
from cornhill.store.queries import AnyQuery, Keep, Replay
from cornhill.venue.history import Duty, Progress, Question, Refusal, Reply, to_line
from cornhill.venue.workers import Inbox, one_line, work

NICENESS = 5
IDLE_SECONDS = 0.1
"""How long commands gather while nobody asks."""
BUSY_SECONDS = 0.5
"""The same after `BUSY_COMMANDS` came at once: large transactions halve the cost of each."""
BUSY_COMMANDS = 500
EAGER_SECONDS = 0.002
"""How often to look while a question waits for a command that cannot be read yet."""
CHECK_SECONDS = 2.0
"""How often to make sure of the store, so that an outage is mended even while nothing happens."""

_read_message = msgspec.json.Decoder(Question | Duty).decode
_read_query = msgspec.json.Decoder(AnyQuery).decode


def main(inbox: Inbox) -> None:
    directory = Path(sys.argv[1])
    try:
        with open_store(directory).connect() as connection:
            projection = (Onlooker if postgres_id(directory) else Projection)(connection, directory)
            _tell(Progress(projection.sequence))
            os.nice(NICENESS)  # only now, because the server's start-up has been waiting
            _serve(inbox, projection, connection, directory)
    except StoreRefused as refusal:
        _tell(Refusal(str(refusal)))
        raise


class Onlooker(Projection):
    """Follows the cursor of a store that another node writes."""

    _seen = 0

    @property
    def sequence(self) -> int:
        return max(self._seen, super().sequence)

    def advance(self) -> bool:
        with self._connection.begin():
            self._seen = stored_sequence(self._connection)
        return False

    def check(self) -> None:
        if stored_sequence(self._connection) < self.sequence:
            raise self._moved()


def _serve(inbox: Inbox, projection: Projection, connection: Connection, directory: Path) -> None:
    waiting: list[Question] = []
    checked_at = time.monotonic()
    while True:
        if time.monotonic() - checked_at > CHECK_SECONDS:
            checked_at = time.monotonic()
            with connection.begin():
                projection.check()
            gc.collect(1)  # each query leaves a cycle, which may hold thousands of ids
        before = projection.sequence
        is_behind = projection.advance()
        if projection.sequence != before:
            _tell(Progress(projection.sequence))
        waiting = [each for each in waiting if not _settle(each, projection, connection)]
        if is_behind:
            pause = 0.0
        elif waiting:
            pause = EAGER_SECONDS
        else:
            pause = BUSY_SECONDS if projection.sequence - before > BUSY_COMMANDS else IDLE_SECONDS
        for message in _receive(inbox, pause):
            if isinstance(message, Question):
                waiting.append(message)
            elif message.writes == isinstance(projection, Onlooker):
                projection = (Projection if message.writes else Onlooker)(connection, directory)


def _receive(inbox: Inbox, timeout_seconds: float) -> list[Question | Duty]:
    messages = []
    with suppress(Empty):
        messages.append(_read_message(inbox.get(timeout=timeout_seconds)))
        while True:
            messages.append(_read_message(inbox.get_nowait()))
    return messages


def _settle(question: Question, projection: Projection, connection: Connection) -> bool:
    """Reply, unless the question should wait for the store to get further."""
    if time.monotonic() > question.deadline:
        _tell(Reply(question.id, failure=f"the store is late, at command {projection.sequence}"))
    elif question.sequence <= projection.sequence:
        _tell(_reply(question, projection, connection))
    else:
        return False
    return True


def _reply(question: Question, projection: Projection, connection: Connection) -> Reply:
    try:
        with connection.begin():
            answer = _answer(_read_query(question.query), projection, connection)
    except StoreMoved:
        raise
    except Exception as error:
        if isinstance(error, DBAPIError) and error.connection_invalidated:
            raise  # the server puts the question to the next worker
        return Reply(question.id, failure=one_line(error))
    return Reply(question.id, msgspec.Raw(msgspec.json.encode(answer)))


def _answer(query: AnyQuery, projection: Projection, connection: Connection) -> object:
    match query:
        case Keep():
            projection.keep(query.observations)
            return None
        case Replay():
            return mark_for_replay(connection, query)
        case _:
            projection.check()
            return reads.answer(connection, query)


def _tell(message: Reply | Progress | Refusal) -> None:
    sys.stdout.buffer.write(to_line(message))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    work(main)
