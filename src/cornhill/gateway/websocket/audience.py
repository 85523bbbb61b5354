"""One subject's subscribers. Each message is encoded once, however many they are."""

from abc import ABC, abstractmethod
from functools import partial

from cornhill.gateway.websocket.sockets import Outbox, Socket, frame, write_in_turn
from cornhill.venue.venue import Venue


class Audience(ABC):
    def __init__(self, venue: Venue, symbol: str | None) -> None:
        self.symbol = symbol
        """Whose policy applies, if any market's does."""
        self.outbox = Outbox(venue.committer, self._deliver)
        self._turns = venue.turns
        self.members: set[Socket] = set()
        self._ready: set[Socket] = set()  # those that have been sent their opening

    @abstractmethod
    def opening(self) -> list[object]:
        """The messages that bring a new subscriber up to date."""

    def join(self, socket: Socket) -> None:
        """Joining again sends a new opening, for a client that has lost its place."""
        opening = self.opening()
        self.members.add(socket)
        self.outbox.then(partial(self._start, socket, frame(*opening), len(opening)))

    def leave(self, socket: Socket) -> None:
        self.members.discard(socket)
        self._ready.discard(socket)

    def _start(self, socket: Socket, frames: bytes, count: int) -> None:
        if socket in self.members:
            socket.write(frames, count)
            self._ready.add(socket)

    def _deliver(self, frames: bytes, count: int) -> None:
        write_in_turn(self._ready, frames, count, self._turns)
