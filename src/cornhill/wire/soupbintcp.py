"""SoupBinTCP 3.00: packets in a TCP stream. Messages are numbered by counting from the login."""

from typing import Final, final

from librt.strings import read_u16_be
from mypy_extensions import i64

from cornhill.model.errors import CornhillError

ACCEPTED: Final = 0x41
SERVER_HEARTBEAT: Final = 0x48
REJECTED: Final = 0x4A
LOGIN: Final = 0x4C
CLIENT_HEARTBEAT: Final = 0x52
SEQUENCED: Final = 0x53
END_OF_SESSION: Final = 0x5A
_TYPES: Final = b"+AHJLORSUZ"

USER_BYTES: Final = 6
PASSWORD_BYTES: Final = 10
SESSION_BYTES: Final = 10


@final
class Decoder:
    """Holds no more than one unfinished packet, which is under 64 KiB."""

    def __init__(self) -> None:
        self._rest = b""

    def runs(self, chunk: bytes) -> list[tuple[int, list[bytes]]]:
        """The payloads of the packets now whole, with those of one type in a row together.

        Raises `CornhillError` on garbage, after which the stream cannot be read.
        """
        data = self._rest + chunk
        size: i64 = len(data)
        at: i64 = 0
        runs: list[tuple[int, list[bytes]]] = []
        payloads: list[bytes] = []
        kind = -1
        while at + 3 <= size:
            end = at + 2 + i64(read_u16_be(data, at))
            is_new_run = data[at + 2] != kind
            if end == at + 2 or (is_new_run and data[at + 2] not in _TYPES):
                raise CornhillError("the stream is not SoupBinTCP")
            if end > size:
                break
            if is_new_run:
                kind, payloads = data[at + 2], []
                runs.append((kind, payloads))
            payloads.append(data[at + 3 : end])
            at = end
        self._rest = data[at:]
        return runs


def packet(kind: int, payload: bytes = b"") -> bytes:
    return (len(payload) + 1).to_bytes(2, "big") + bytes([kind]) + payload


def login(user: str, password: str, session: str, first: int) -> bytes:
    """An empty session is the current one."""
    credentials = user.ljust(USER_BYTES) + password.ljust(PASSWORD_BYTES)
    return packet(LOGIN, credentials.encode() + _position(session, first))


def accepted(session: str, first: int) -> bytes:
    return packet(ACCEPTED, _position(session, first))


def read_position(payload: bytes) -> tuple[str, int]:
    """The session and the number with which a login, or its acceptance, ends."""
    session, number = payload[-30:-20].strip(), payload[-20:].strip()
    if len(payload) < 30 or not number.isdigit() or not session.isascii():
        raise CornhillError("a SoupBinTCP login gives no session and sequence number")
    return session.decode(), int(number)


def _position(session: str, first: int) -> bytes:
    return (session.rjust(SESSION_BYTES) + str(first).rjust(20)).encode()
