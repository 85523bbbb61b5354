"""Relays as the server sees them: a worker for each receiver that has an address.

A relay only reads what the store has committed, so no receiver can hold up the store or trading.
"""

import os
import re
import ssl
from pathlib import Path
from typing import Self
from urllib.parse import SplitResult, urlsplit

import msgspec
from msgspec import Struct

from cornhill.access.addresses import is_loopback
from cornhill.model.errors import CornhillError
from cornhill.store.queries import Receiver
from cornhill.venue.workers import Supervisor

_SCHEMES = {
    Receiver.BUS: ("valkeys", "valkey", "rediss", "redis"),
    Receiver.AUDIT: ("https", "http"),
}


class Endpoint(Struct, frozen=True):
    """Where a receiver is, and the files that say who we are and whom to trust."""

    url: SplitResult
    token_file: str | None
    cert_file: str | None
    key_file: str | None
    ca_file: str | None

    @classmethod
    def of(cls, receiver: Receiver) -> Self | None:
        """None if it has no address. No error quotes the address, which may hold a password."""
        name = f"CORNHILL_{receiver.upper()}"
        if not (url := os.environ.get(f"{name}_URL")):
            return None
        files = [os.environ.get(f"{name}_{field.upper()}") for field in cls.__struct_fields__[1:]]
        endpoint = cls(_checked_url(receiver, url), *[file or None for file in files])
        if not endpoint.has_tls and (endpoint.cert_file or endpoint.ca_file):
            raise CornhillError(
                f"a certificate needs TLS: use {_SCHEMES[receiver][0]}:// in {name}_URL"
            )
        has_secret = endpoint.token_file or endpoint.url.password
        if has_secret and not endpoint.has_tls and not is_loopback(endpoint.url.hostname or ""):
            raise CornhillError(
                f"a secret would cross the network in the clear: use {_SCHEMES[receiver][0]}:// "
                f"in {name}_URL"
            )
        try:
            endpoint.token()
            if endpoint.has_tls:
                endpoint.tls()
        except (OSError, ValueError) as error:
            raise CornhillError(f"cannot use the {name}_*_FILE settings: {error}") from None
        return endpoint

    @property
    def has_tls(self) -> bool:
        return self.url.scheme in ("https", "valkeys", "rediss")

    def token(self) -> str | None:
        """Read anew each time, so that it can be replaced while we run."""
        if self.token_file is None:
            return None
        token = Path(self.token_file).read_bytes().strip()
        if not re.fullmatch(rb"[ -~]+", token):
            raise ValueError(f"{self.token_file} must hold one line of ASCII")
        return token.decode()

    def tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca_file)
        if self.cert_file is not None:
            context.load_cert_chain(self.cert_file, self.key_file, password="")  # never prompt
        return context


def _checked_url(receiver: Receiver, text: str) -> SplitResult:
    try:
        url = urlsplit(text)
        if receiver is Receiver.BUS:
            fits = re.fullmatch(r"(/[0-9]{0,4})?", url.path) is not None and not url.query
        else:
            fits = url.username is None and re.fullmatch(r"[!-~]+", text) is not None
        if fits and url.scheme in _SCHEMES[receiver] and url.hostname and url.port != 0:
            return url
    except ValueError:
        pass
    form = "valkey[s]://[USER:PASSWORD@]HOST:PORT[/DB]"
    if receiver is Receiver.AUDIT:
        form = "http[s]://HOST:PORT/PATH"
    raise CornhillError(f"CORNHILL_{receiver.upper()}_URL cannot be read: write {form}")


class Delivered(Struct):
    """A relay's report: nothing is left to send up to the command `sequence`."""

    sequence: int
    dead_letters: int


class Relay:
    def __init__(self, receiver: Receiver, directory: Path) -> None:
        self.delivered = Delivered(0, 0)
        self._is_up = False
        self._arguments = [str(directory), receiver]
        self._worker: Supervisor | None = None
        self._is_woken = False
        self._has_news = False

    def wake(self) -> None:
        """The store has news. The first starts the worker; at most one is ever on its way."""
        if self._worker is None:
            self._worker = Supervisor(
                "cornhill.venue.relay_worker",
                *self._arguments,
                on_line=self._hear,
                on_exit=self._lose_worker,
            )
        self._has_news = True
        if self._is_up and not self._is_woken:
            self._is_woken, self._has_news = True, False
            self._worker.send(b"\n")

    def pause(self) -> None:
        """End the worker, without waiting for it. The next `wake` starts another."""
        worker, self._worker, self._is_up = self._worker, None, False
        if worker is not None:
            worker.cancel()

    async def stop(self) -> None:
        self._is_up = False
        if self._worker is not None:
            await self._worker.stop()

    def _hear(self, line: bytes) -> None:
        self.delivered, has_more = msgspec.json.decode(line, type=tuple[Delivered, bool])
        self._is_up, self._is_woken = True, False
        if has_more or self._has_news:
            self.wake()

    def _lose_worker(self) -> None:
        self._is_up = False
