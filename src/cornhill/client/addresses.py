"""Which node to ask. It is always one that the user gave, so a token goes nowhere else."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple
from urllib.parse import urlsplit

from cornhill.model.errors import CornhillError

_USUAL_PORTS = {"http": 80, "https": 443}


class Address(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


class Addresses:
    def __init__(self, urls: str | Sequence[str]) -> None:
        self.given = [_given(url) for url in ([urls] if isinstance(urls, str) else urls)]
        if not self.given:
            raise CornhillError("a client needs an address, such as http://127.0.0.1:8400")
        self._turns = cycle(self.given)
        self.current = next(self._turns)

    def leave(self, failed: Address) -> None:
        """Move to the next, unless a concurrent call has already moved."""
        for _ in self.given:
            if self.current == failed:
                self.current = next(self._turns)

    def follow(self, location: str) -> Address | None:
        """Move to where a follower points, if that was given."""
        leader = _parse(location)
        if leader is None or leader not in self.given:
            return None
        self.current = leader
        return leader


def _given(url: str) -> Address:
    address = _parse(url)
    if address is None or urlsplit(url).path not in ("", "/"):
        raise CornhillError(f"{url!r} is not an address: write it as in http://127.0.0.1:8400")
    return address


def _parse(url: str) -> Address | None:
    try:
        parts = urlsplit(url)
        usual_port, host = _USUAL_PORTS[parts.scheme], parts.hostname
        if not host:
            return None
        return Address(parts.scheme, host.encode("idna").decode(), parts.port or usual_port)
    except (KeyError, ValueError):
        return None
