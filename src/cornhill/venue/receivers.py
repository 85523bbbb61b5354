"""The two receivers: a Valkey stream for events, and an HTTP endpoint for the audit journal.

`Refused` says that a receiver is working and will not take these items. Any other exception is an
outage, which no item is blamed for.
"""

from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast
from urllib.parse import unquote

import msgspec
from sqlalchemy import Connection
from valkey import ResponseError, Valkey

from cornhill.journal.reader import durable_sequence, journal_id
from cornhill.model.errors import CornhillError
from cornhill.store.outbox import event_page
from cornhill.store.queries import MAX_PAGE, AuditEntry, AuditOf, EventsAfter, OutboxEvent
from cornhill.store.reads import audit_page
from cornhill.store.rendering import event_prefix, position_of
from cornhill.venue.relays import Endpoint

TIMEOUT_SECONDS = 10
AUDIT_BATCH = 100

Item = TypeVar("Item")


class Refused(Exception):
    pass


class Target(Protocol[Item]):
    item_type: type[Item]

    def last_id(self, saved: str) -> str:
        """The id to carry on after, given the one that the store has saved."""

    def read(self, connection: Connection, after: str) -> tuple[list[Item], int | None]:
        """The next items. If more follow, also the last command that these complete."""

    def send(self, items: Sequence[Item], after: str, until: str) -> None:
        """Deliver these, which are all that is wanted of the items in (`after`, `until`]."""

    def send_again(self, item: Item) -> None:
        """Deliver a dead letter."""


# Valkey keeps our cursor beside the stream and moves both at once. So a lost reply adds nothing
# twice, and whatever a restart of Valkey has lost is sent again.
_APPEND = """
if (redis.call('HGET', KEYS[2], 'cursor') or '0') ~= ARGV[1] then
    return redis.error_reply('ERR the cursor has moved: is another server using this stream?')
end
for _, event in ipairs(cjson.decode(ARGV[4])) do
    redis.call('XADD', KEYS[1], event[1], 'id', event[1], 'name', event[2], 'data', event[3])
end
redis.call('HSET', KEYS[2], 'cursor', ARGV[2], 'journal', ARGV[3])
"""
# A stream takes no entry id below its newest, so a dead letter gets the next one free.
_APPEND_AGAIN = """
if redis.call('HEXISTS', KEYS[2], 'replayed ' .. ARGV[1]) == 0 then
    local sequence = string.match(redis.call('HGET', KEYS[2], 'cursor') or '0', '%d+')
    redis.call('XADD', KEYS[1], sequence .. '-*', 'id', ARGV[1], 'name', ARGV[2], 'data', ARGV[3])
    redis.call('HSET', KEYS[2], 'replayed ' .. ARGV[1], 1)
end
"""
_BUS_REFUSALS = ("WRONGTYPE", "The ID specified in XADD")


class Bus:
    item_type = OutboxEvent

    def __init__(self, endpoint: Endpoint, directory: Path) -> None:
        url = endpoint.url
        stream = f"{event_prefix()}:{directory.name}:events"
        self._keys = [stream, f"{stream}:relay"]
        self._directory = directory
        self._journal = journal_id(directory).hex()
        self._client = Valkey(
            cast(str, url.hostname),
            url.port or 6379,
            db=int(url.path[1:] or 0),
            username=unquote(url.username or "") or None,
            password=endpoint.token() or unquote(url.password or "") or None,
            socket_timeout=TIMEOUT_SECONDS,
            decode_responses=True,
            ssl=endpoint.has_tls,
            ssl_cert_reqs="required",
            ssl_check_hostname=True,
            ssl_ca_certs=endpoint.ca_file,
            ssl_certfile=endpoint.cert_file,
            ssl_keyfile=endpoint.key_file,
        )

    def last_id(self, saved: str) -> str:
        kept = self._client.hmget(self._keys[1], ["cursor", "journal"])
        cursor, journal = cast(list[str | None], kept)
        if cursor is None:
            return "0"
        if journal != self._journal or position_of(cursor)[0] > durable_sequence(self._directory):
            keys = " and ".join(self._keys)
            raise CornhillError(
                f"the bus holds events that this journal does not: delete {keys}, "
                "or choose another CORNHILL_EVENT_PREFIX"
            )
        return cursor

    def read(self, connection: Connection, after: str) -> tuple[list[OutboxEvent], int | None]:
        page = event_page(connection, EventsAfter(after, MAX_PAGE))
        return page.items, None if page.next is None else position_of(page.next)[0] - 1

    def send(self, items: Sequence[OutboxEvent], after: str, until: str) -> None:
        entries = msgspec.json.encode([_entry(event) for event in items])
        self._run(_APPEND, after, until, self._journal, entries)

    def send_again(self, item: OutboxEvent) -> None:
        self._run(_APPEND_AGAIN, *_entry(item))

    def _run(self, script: str, *arguments: Any) -> None:
        try:
            self._client.eval(script, len(self._keys), *self._keys, *arguments)
        except ResponseError as error:
            if any(words in str(error) for words in _BUS_REFUSALS):
                raise Refused(str(error).partition(" script:")[0]) from None
            raise


def _entry(event: OutboxEvent) -> tuple[str, str, str]:
    return event.id, event.name, str(event.data, "utf-8")


_HTTP_REFUSALS = (400, 409, 413, 422)


class AuditEndpoint:
    item_type = AuditEntry

    def __init__(self, endpoint: Endpoint, directory: Path) -> None:
        self._endpoint = endpoint
        self._environment = directory.name
        self._tls = endpoint.tls() if endpoint.has_tls else None

    def last_id(self, saved: str) -> str:
        return saved

    def read(self, connection: Connection, after: str) -> tuple[list[AuditEntry], int | None]:
        page = audit_page(connection, AuditOf(after=int(after), limit=AUDIT_BATCH))
        return page.items, None if page.next is None else page.items[-1].sequence - 1

    def send(self, items: Sequence[AuditEntry], after: str, until: str) -> None:
        if items:
            self._post(items)

    def send_again(self, item: AuditEntry) -> None:
        self._post([item])

    def _post(self, items: Sequence[AuditEntry]) -> None:
        url = self._endpoint.url
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": f"{self._environment}:{items[0].id}-{items[-1].id}",
        }
        if token := self._endpoint.token():
            headers["Authorization"] = f"Bearer {token}"
        body = msgspec.json.encode({"environment": self._environment, "items": items})
        with closing(self._connect(url.netloc)) as http:
            http.request("POST", url._replace(scheme="", netloc="").geturl(), body, headers)
            status = http.getresponse().status
        if status in _HTTP_REFUSALS:
            raise Refused(f"HTTP {status}")
        if not 200 <= status < 300:
            raise CornhillError(f"the audit endpoint answered {status}")

    def _connect(self, address: str) -> HTTPConnection:
        if self._tls is None:
            return HTTPConnection(address, timeout=TIMEOUT_SECONDS)
        return HTTPSConnection(address, timeout=TIMEOUT_SECONDS, context=self._tls)
