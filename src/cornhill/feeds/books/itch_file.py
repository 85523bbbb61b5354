"""An ITCH day file, cut into whole frames for the books. Damage is named by its byte."""

from typing import Final, final

from mypy_extensions import i64

from cornhill.feeds.books.itch import ItchBooks
from cornhill.feeds.events import Sink
from cornhill.model.errors import CornhillError
from cornhill.wire import itch

PACE_NS: Final = 10_000_000
"""A day file is heard in pieces that span no more of the venue's time than this."""


@final
class DayFile:
    """Feeds the books from a day file, in chunks that may end anywhere."""

    def __init__(self, books: ItchBooks, sink: Sink) -> None:
        self._books = books
        self._sink = sink
        self._rest = b""
        self._offset = 0

    def feed(self, chunk: bytes, received_ns: int = 0) -> None:
        """Without `received_ns`, messages are heard at the venue's own time of day."""
        data = self._rest + chunk
        at: i64 = 0
        while True:
            end, count = itch.scan(data, at, PACE_NS)
            if not count:
                break
            self._sink.heard(count, received_ns or int(itch.time_of_day_ns(data, at + 2)))
            self._books.apply_frames(data, at, end)
            at = end
        self._rest = data[at:]
        self._offset += int(at)
        if len(self._rest) >= 3 and not itch.is_frame(self._rest, 0):
            raise self._damaged()

    def finish(self) -> None:
        """Nasdaq's own files may end with a frame of no length."""
        if not self._offset and len(self._rest) < 3:
            raise self._damaged()
        if self._rest not in (b"", b"\0\0"):
            raise CornhillError(
                f"the file is truncated in the ITCH message at byte {self._offset}: copy it again"
            )

    def _damaged(self) -> CornhillError:
        if not self._offset:
            return CornhillError("the file is not an ITCH 5.0 day file: check the adapter")
        return CornhillError(
            f"the file is damaged: no ITCH message begins at byte {self._offset}; copy it again"
        )
