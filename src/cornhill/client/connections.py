"""Blocking HTTP, on connections that are kept open. Each serves one thread at a time."""

import select
from collections import defaultdict
from collections.abc import Mapping
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ssl import SSLContext

from cornhill.client.addresses import Address
from cornhill.client.caller import Call, Reply, Silence


class Connections:
    def __init__(self, timeout: float, tls: SSLContext | None) -> None:
        self._timeout = timeout
        self._tls = tls
        self._idle: defaultdict[Address, list[HTTPConnection]] = defaultdict(list)

    def send(self, address: Address, call: Call, headers: Mapping[str, str]) -> Reply | Silence:
        connection, was_sent = self._take(address), False
        try:
            if connection.sock is None:
                connection.connect()
            was_sent = True
            connection.request(call.method, call.path, call.body, headers)
            response = connection.getresponse()
            answered = {name.lower(): value for name, value in response.getheaders()}
            reply = Reply(response.status, answered, response.read())
        except (OSError, HTTPException) as error:
            connection.close()
            return Silence(error, was_sent)
        self._idle[address].append(connection)
        return reply

    def close(self) -> None:
        for connections in self._idle.values():
            while connections:
                connections.pop().close()

    def _take(self, address: Address) -> HTTPConnection:
        try:
            connection = self._idle[address].pop()
        except IndexError:
            if address.scheme == "http":
                return HTTPConnection(address.host, address.port, self._timeout)
            return HTTPSConnection(
                address.host, address.port, timeout=self._timeout, context=self._tls
            )
        # One that the other end has closed would put the next request in needless doubt.
        if connection.sock is not None:
            poll = select.poll()
            poll.register(connection.sock, select.POLLIN)
            if poll.poll(0):
                connection.close()
        return connection
