"""A real server on loopback, in a temporary folder. It leaves no process and no file behind."""

import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Self

from cornhill.access.keyring import MASTER_KEY_VARIABLE, Keyring
from cornhill.access.tokens import Issuer
from cornhill.client import AsyncClient, Client
from cornhill.client.terms import Number
from cornhill.journal.reader import journal_id
from cornhill.model import venue_file
from cornhill.model.errors import CornhillError
from cornhill.model.records import Role, account_id
from cornhill.simulation.sandbox import SANDBOX

START_SECONDS = 60
FUNDS = 1_000_000
"""Of every asset, for a trader whose funds are not given."""
INDEX_VALUE = 100
"""Of BTC, in the default venue."""


class Sandbox:
    """It runs inside a `with` block."""

    url: str
    operator: Client

    def __init__(self, venue: Path | str | None = None) -> None:
        """`venue` is the path or the text of a venue file."""
        text = venue.read_text(encoding="utf-8-sig") if isinstance(venue, Path) else venue
        self._text = SANDBOX if text is None else text
        self._definition = venue_file.parse(self._text)
        self._port = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._funded: set[str] = set()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory("-cornhill")))
            (self._folder / "venue.toml").write_text(self._text, encoding="utf-8")
            stack.callback(self.kill)
            self.start()
            assert self._definition.settings is not None
            directory = self._folder / self._definition.settings.name
            self._issuer = Issuer(Keyring(directory, journal_id(directory)))
            self.operator = stack.enter_context(Client(self.url, token=self.token("ops", "ops")))
            if self._text is SANDBOX:
                self.set_index("BTC", INDEX_VALUE)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    # Traders.

    def trader(self, name: str, label: str = "main", **funds: Number) -> Client:
        """A client for an account that `fund` has funded. It is closed with the sandbox."""
        self.fund(name, label, **funds)
        return self._stack.enter_context(Client(self.url, token=self.token(name), account=label))

    def async_trader(self, name: str, label: str = "main", **funds: Number) -> AsyncClient:
        """Use it in `async with`, since only the test's own loop can close it."""
        self.fund(name, label, **funds)
        return AsyncClient(self.url, token=self.token(name), account=label)

    def fund(self, name: str, label: str = "main", **funds: Number) -> None:
        """Deposit, as in `USD=500`. Given nothing, a new account gets a million of every asset."""
        account = account_id(name, label)
        if not funds and account not in self._funded:
            funds = {asset.name: FUNDS for asset in self._definition.assets}
        self._funded.add(account)
        for asset, amount in funds.items():
            body = {"id": secrets.token_hex(), "account": account, "asset": asset, "amount": amount}
            if amount:
                self.operator.request("POST", "/v1/admin/transfers", body, repeatable=True)

    def token(self, name: str, *roles: str, seconds: int = 86_400) -> str:
        """A bearer token, by default for the role `trader`."""
        return self._issuer.issue(name, map(Role, roles or [Role.TRADER]), seconds)

    # The market.

    @property
    def now(self) -> datetime:
        return datetime.fromisoformat(self.operator.request("GET", "/v1/admin/status")["time"])

    def advance(self, to: datetime | timedelta) -> None:
        """Move the clock. Everything that was due on the way has happened when this returns."""
        moment = self.now + to if isinstance(to, timedelta) else to
        self.operator.request("POST", "/v1/admin/clock", {"to": moment})

    def set_index(self, name: str, value: Number) -> None:
        self.operator.request("POST", f"/v1/admin/indices/{name}/value", {"value": value})

    # The process.

    def start(self) -> None:
        """After `kill`, this starts it again with the same data, port and tokens."""
        if self._process is not None:
            raise CornhillError("the exchange is already running: kill it first")
        command = [sys.executable, "-P", "-m", "cornhill.testing.server", "serve"]
        command += [f"{self._folder}/venue.toml", f"--data={self._folder}", f"--port={self._port}"]
        with (self._folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                command,
                env=_environment(),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # so that its workers can be killed with it
            )
        deadline = time.monotonic() + START_SECONDS
        while not (found := re.search(r"listening on (http://127\.0\.0\.1:(\d+))", self.log)):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise CornhillError(f"the exchange did not start: {self.log.strip()}")
            time.sleep(0.005)
        self.url, self._port = found[1], int(found[2])

    def kill(self) -> None:
        """End it as `kill -9` does."""
        process, self._process = self._process, None
        if process is not None:
            with process, suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    @property
    def log(self) -> str:
        """What the server has logged since its last start."""
        return (self._folder / "log").read_text(errors="replace")


def _environment() -> dict[str, str]:
    """Without the settings of a real deployment, whose database a test must never reach."""
    return {
        name: text
        for name, text in os.environ.items()
        if not name.startswith("CORNHILL_") or name == MASTER_KEY_VARIABLE  # we sign with that
    }
