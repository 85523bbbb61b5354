"""A WebSocket that a task keeps open, until it is closed or the exchange refuses it for good."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any, Self

import msgspec

from cornhill.client.caller import FIRST_PAUSE_SECONDS, Caller, Effect, is_passing
from cornhill.client.errors import Unreachable
from cornhill.model.errors import CornhillError
from cornhill.model.refusals import Refusal

if TYPE_CHECKING:
    from cornhill.client.network import Socket

PINGS_IN_A_TIMEOUT = 10


class Stream(ABC):
    def __init__(self, caller: Caller, messages: Any) -> None:
        """`messages` is the union of the types to take. Any other type is passed over."""
        self._caller = caller
        self._decode = msgspec.json.Decoder(messages).decode
        self._ping_seconds = min(caller.timeout / PINGS_IN_A_TIMEOUT, 1)
        self._changed = asyncio.Event()
        self._has_opened = False
        self._confirmed_at = 0.0
        """Everything that the exchange sent before this time has been taken."""
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(lambda _: self._changed.set())

    @property
    def has_ended(self) -> bool:
        return self._task.done()

    async def close(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def opened(self) -> Self:
        try:
            await self._until(lambda: self._has_opened)
        except BaseException:
            await self.close()
            raise
        return self

    @abstractmethod
    def _path(self) -> str: ...

    @abstractmethod
    async def _begin(self, socket: "Socket") -> None: ...

    @abstractmethod
    async def _take(self, message: Any) -> bool:
        """False has the socket opened again."""

    @abstractmethod
    def _lose(self) -> None: ...

    async def _until(self, holds: Callable[[], bool], seconds: float | None = None) -> bool:
        """False if the time ran out. Raises whatever has ended the stream."""
        if holds():
            return True
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not holds() and not self._task.done():
                    self._changed.clear()
                    await self._changed.wait()
        if not holds():
            self._raise_if_ended()
        return holds()

    def _raise_if_ended(self) -> None:
        if self._task.cancelled():
            raise CornhillError("this stream has been closed: open another")
        if self._task.done():
            self._task.result()

    async def _run(self) -> None:
        """The first connection has the client's patience. Later ones are tried for ever."""
        from cornhill.client.network import Socket

        caller = self._caller
        deadline = time.monotonic() + caller.patience
        while True:
            try:
                async with aclosing(Socket(caller.timeout, caller.tls)) as socket:
                    call = caller.prepare("GET", self._path(), None, Effect.NONE)
                    await caller.run(call, socket.connect)
                    await self._listen(socket)
                    if not self._has_opened and time.monotonic() >= deadline:
                        raise Unreachable(
                            f"{call.path} connects, but sends nothing that can be used"
                        )
            except (Unreachable, Refusal) as error:
                is_final = isinstance(error, Refusal) and not is_passing(error.problem)
                if is_final or not self._has_opened:
                    raise
            await asyncio.sleep(FIRST_PAUSE_SECONDS)

    async def _listen(self, socket: "Socket") -> None:
        pinging = asyncio.create_task(self._ping(socket))
        try:
            self._confirmed_at = time.monotonic()
            await self._begin(socket)
            async for heard in socket.messages():
                if isinstance(heard, float):
                    self._confirmed_at = heard
                elif (message := self._read(heard)) is not None and not await self._take(message):
                    break
                self._changed.set()
        finally:
            self._lose()
            pinging.cancel()

    async def _ping(self, socket: "Socket") -> None:
        while True:
            await asyncio.sleep(self._ping_seconds)
            await socket.ping()

    def _read(self, text: str) -> Any:
        try:
            return self._decode(text)
        except msgspec.DecodeError as error:
            if str(error).endswith("at `$.type`"):
                return None
            raise CornhillError(
                f"a message cannot be read ({error}): use a client of the exchange's release"
            ) from None
