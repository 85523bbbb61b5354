"""Those who hear one market's or one account's messages."""

from collections.abc import Callable
from typing import final

Listener = Callable[[object], None]


@final
class Listeners:
    """The list is replaced, never changed, since one may come or go while they are being told."""

    def __init__(self) -> None:
        self._all: list[Listener] = []

    def __bool__(self) -> bool:
        return len(self._all) > 0

    def add(self, listener: Listener) -> None:
        if listener not in self._all:
            self._all = [*self._all, listener]

    def remove(self, listener: Listener) -> None:
        self._all = [each for each in self._all if each != listener]

    def tell(self, message: object) -> None:
        for listener in self._all:
            listener(message)
