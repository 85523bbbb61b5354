"""The variables and files that the deployment lets a feed name, and where each secret may go.

Whoever defines a feed also chooses where it connects, so without these bounds they could have any
of the server's secrets sent to them. No message here quotes a reference, in case it is a password.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from cornhill.feeds.transport.addresses import Address, address
from cornhill.feeds.transport.networks import require_allowed
from cornhill.model.errors import CornhillError
from cornhill.model.inputs import require
from cornhill.model.sources import FILE, AdapterName, Feed

PREFIX_SETTING = "CORNHILL_SECRET_PREFIX"
SECRETS_SETTING = "CORNHILL_SECRETS_DIR"
ADDRESSES_SETTING = "CORNHILL_SECRET_ADDRESSES"
RECORDINGS_SETTING = "CORNHILL_RECORDINGS_DIR"
USUAL_PREFIX = "CORNHILL_FEED_"
MAX_SECRET_BYTES = 4096
LOOPBACK = ("127.0.0.1", "::1", "localhost")


class Allowance:
    def __init__(self, environment: str) -> None:
        self._environment = environment

    def check(self, feed: Feed) -> None:
        """Raises `CornhillError` if the feed names what it may not. Nothing is read."""
        if feed.secret is not None:
            self._secret_place(feed.secret)
            self._check_recipients(feed)
        for place in (feed.leg_a, feed.leg_b, feed.snapshots):
            if place is not None and place.startswith(FILE):
                self._inside(RECORDINGS_SETTING, place, "a recording")
            elif place is not None and not place.startswith("udp:"):  # which is only listened to
                _check_host(place)
        if feed.retransmission is not None:
            _check_host(f"//{feed.retransmission.address}")

    def secret(self, feed: Feed) -> str | None:
        """The settings may have changed since the feed was defined, so they are applied again."""
        if feed.secret is None:
            return None
        place = self._secret_place(feed.secret)
        self._check_recipients(feed)
        secret = _read(place) if isinstance(place, Path) else os.environ.get(place, "")
        require(bool(secret), "the secret is empty or not set: put it where the feed says")
        return secret

    def recording(self, reference: str) -> Path:
        """Only a regular file: a pipe could keep the worker waiting for ever."""
        path = self._inside(RECORDINGS_SETTING, reference, "a recording")
        require(path.is_file(), f"there is no such recording: put it in {RECORDINGS_SETTING}")
        return path

    def _check_recipients(self, feed: Feed) -> None:
        """A secret goes to the addresses that are listed for it, or if none are, to loopback."""
        pairs = [entry.rpartition("=") for entry in self._setting(ADDRESSES_SETTING).split()]
        listed = [place.lower() for reference, _, place in pairs if reference == feed.secret]
        for to in _recipients(feed):
            require(
                str(to).lower() in listed if listed else to.host in LOOPBACK,
                f"the secret may not go to {to}: start the server with SECRET={to} "
                f"in {ADDRESSES_SETTING}, where SECRET is as the feed writes it",
            )

    def _secret_place(self, reference: str) -> Path | str:
        if reference.startswith(FILE):
            return self._inside(SECRETS_SETTING, reference, "a secret's file")
        name, prefix = reference.removeprefix("env:"), self._setting(PREFIX_SETTING) or USUAL_PREFIX
        require(name.startswith(prefix), f"a secret's variable must have a name in {prefix}*")
        return name

    def _inside(self, setting: str, reference: str, what: str) -> Path:
        """A relative path starts at the folder. Links are followed first."""
        given = self._setting(setting)
        require(bool(given), f"{what} needs a folder: start the server with {setting} set")
        folder = Path(os.path.realpath(given))
        path = Path(os.path.realpath(folder / reference.removeprefix(FILE)))
        require(path.is_relative_to(folder), f"{what} must be inside the folder {setting}")
        return path

    def _setting(self, name: str) -> str:
        return os.environ.get(name, "").replace("{env}", self._environment)


def _check_host(url: str) -> None:
    """An early answer where the host is a number. A name is checked at each connection."""
    try:
        ip = ip_address(urlsplit(url).hostname or "")
    except ValueError:
        return
    require_allowed(ip)


def _recipients(feed: Feed) -> Iterator[Address]:
    """Every adapter that has a login sends it over TCP, with or without TLS."""
    for place in filter(None, (feed.leg_a, feed.leg_b, feed.snapshots)):
        with suppress(CornhillError):
            yield address(place, "tcp", "tls")
    if feed.retransmission is not None and feed.adapter is not AdapterName.MOLD_UDP:
        yield Address("tcp", feed.retransmission.address, feed.retransmission.port)


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(MAX_SECRET_BYTES).decode().strip()
    except OSError as error:
        raise CornhillError(f"the secret's file cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise CornhillError("the secret's file is not UTF-8 text") from None
