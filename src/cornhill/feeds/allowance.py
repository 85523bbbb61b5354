"""The variables and files that the deployment lets a feed name.

Whoever defines a feed also chooses where it connects, so without these bounds they could have any
of the server's secrets sent to them. No message here quotes a reference, in case it is a password.
"""

import os
from pathlib import Path

from cornhill.model.errors import CornhillError
from cornhill.model.inputs import require
from cornhill.model.sources import FILE, Feed

PREFIX_SETTING = "CORNHILL_SECRET_PREFIX"
SECRETS_SETTING = "CORNHILL_SECRETS_DIR"
RECORDINGS_SETTING = "CORNHILL_RECORDINGS_DIR"
USUAL_PREFIX = "CORNHILL_FEED_"
MAX_SECRET_BYTES = 4096


class Allowance:
    def __init__(self, environment: str) -> None:
        self._environment = environment

    def check(self, feed: Feed) -> None:
        """Raises `CornhillError` if the feed names what it may not. Nothing is read."""
        if feed.secret is not None:
            self._secret_place(feed.secret)
        for address in (feed.leg_a, feed.leg_b, feed.snapshots):
            if address is not None and address.startswith(FILE):
                self.recording(address)

    def secret(self, feed: Feed) -> str | None:
        if feed.secret is None:
            return None
        place = self._secret_place(feed.secret)
        secret = _read(place) if isinstance(place, Path) else os.environ.get(place, "")
        require(bool(secret), "the secret is empty or not set: put it where the feed says")
        return secret

    def recording(self, address: str) -> Path:
        return self._inside(RECORDINGS_SETTING, address, "a recording")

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


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(MAX_SECRET_BYTES).decode().strip()
    except OSError as error:
        raise CornhillError(f"the secret's file cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise CornhillError("the secret's file is not UTF-8 text") from None
